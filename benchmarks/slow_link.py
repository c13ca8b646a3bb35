"""The projection of `nmt scale`, and overlap, on a rate-limited link.

It needs root, iproute2 and sshd, to make two hosts in network namespaces.
"""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import CHECKOUT, change, hardware, in_turn, make_project, measure, spread, tokenize_for_timing, train_anew

from nmt.pipeline.cluster.scaling import Costs
from nmt.pipeline.report.scaling import Study

sys.path.append(str(CHECKOUT / "tests"))
from network import Network

MEGABITS = 1000
SKIPPED_STEPS, TIMED_STEPS = 10, 30


def step_and_transfer(project: Path, network: Network, overlap: bool) -> tuple[float, float]:
    """Median seconds."""
    change(project, {"cluster.overlap": overlap})
    steps = train_anew(project, *network.inside("hub"))[1][SKIPPED_STEPS:]
    return statistics.median(each.seconds for each in steps), statistics.median(each.transfer for each in steps)


if __name__ == "__main__":
    project = make_project("slow-link", "multi30k", train={"max_steps": SKIPPED_STEPS + TIMED_STEPS})
    tokenize_for_timing(project)
    with tempfile.TemporaryDirectory() as folder, Network(Path(folder)).up(hidden=project) as network:
        change(project, network.settings | {"cluster.hosts": "a:1,b:1"})
        # Both hosts see this machine's cores, so each is given one.
        for core, name in enumerate("ab"):
            measure("taskset", "-pc", str(core), str(network.servers[name].pid), cwd=project)
        scale = "nmt", "scale", "--strategy", "horovod", "--models", "tiny,small", "--steps", "10"
        measure(*network.inside("hub", *scale), cwd=project)
        network.limit(MEGABITS)
        rounds = in_turn({str(on): partial(step_and_transfer, project, network, on) for on in (False, True)})
    study = Study.load(project / "reports/scale/scale.json")
    free = next(run for run in study.measured if run.workers == 2)
    projected = Costs.fit(study.measured).transfer(free.gradient_bytes, 2, MEGABITS / 1000)
    print(hardware())
    print(f"The tiny model's all-reduce between two hosts takes {free.transfer * 1000:.0f} ms without a limit.")
    print(f"At {MEGABITS} Mbit/s it is projected to take {projected * 1000:.0f} ms.")
    for overlap, runs in rounds.items():
        steps, transfers = (spread((1000 * each for each in part), ".0f") for part in zip(*runs, strict=True))
        print(f"  overlap {overlap:<5}  step {steps} ms, of which transfer {transfers} ms")
    saved = [(step - hidden) / transfer for (step, transfer), (hidden, _) in zip(*rounds.values(), strict=True)]
    print(f"Overlap shortens the step by {spread(saved, '.0%')} of the transfer.")
