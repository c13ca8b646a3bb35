"""Check a projection of `nmt scale` against a rate-limited link: python benchmarks/slow_link.py

It needs root, iproute2 and sshd, to make two hosts in network namespaces.
"""

import sys
import tempfile
from pathlib import Path

from harness import CHECKOUT, change, hardware, make_project, measure

from nmt.cluster.scaling import Costs
from nmt.report.scaling import Study

sys.path.append(str(CHECKOUT / "tests"))
from network import Network

MEGABITS = 1000

if __name__ == "__main__":
    project = make_project("slow-link", "multi30k")
    measure("dvc", "repro", "tokenize", cwd=project)
    studies = []
    with tempfile.TemporaryDirectory() as folder, Network(Path(folder)).up(hidden=project) as network:
        change(project, network.settings | {"cluster.hosts": "a:1,b:1"})
        # Both hosts see this machine's cores, so each is given one.
        for core, name in enumerate("ab"):
            measure("taskset", "-pc", str(core), str(network.servers[name].pid), cwd=project)
        for models in ("tiny,small", "tiny"):
            scale = "nmt", "scale", "--strategy", "horovod", "--models", models, "--steps", "10"
            measure(*network.inside("hub", *scale), cwd=project)
            studies.append(Study.load(project / "reports/scale/scale.json"))
            if len(studies) == 1:
                network.limit(MEGABITS)
    free, limited = (next(run for run in study.measured if run.workers == 2) for study in studies)
    projected = Costs.fit(studies[0].measured).transfer(free.gradient_bytes, 2, MEGABITS / 1000)
    print(hardware())
    print(f"The tiny model's all-reduce between two hosts takes {free.transfer * 1000:.0f} ms without a limit.")
    print(f"At {MEGABITS} Mbit/s: projected {projected * 1000:.0f} ms, measured {limited.transfer * 1000:.0f} ms.")
