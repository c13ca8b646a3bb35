"""Training speed against OpenNMT-tf 2.32, in turn on the same cores.

Both get the same model, token ids, batch size, float32 and Adam. Tokens are real ones, end marks included.
The first steps, in which both trace and compile, are left out. The rate is the median over equal stretches of the
rest, since a later batch of a new shape compiles too, and that is no cost of a long run.

The peer gets the best of its thread settings, from one trial of each. Then the two alternate. The time to the first
step is that of a whole run of one step.
"""

import argparse
import json
import re
import shutil
import statistics
import sys
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import (
    CHECKOUT,
    Measured,
    hardware,
    in_turn,
    make_project,
    measure,
    median_rate,
    peer_environment,
    real_pool,
    spread,
    tokenize_for_timing,
    train_anew,
)

from nmt.engine.model.architecture import weight_shapes
from nmt.engine.model.settings import Model
from nmt.pipeline.corpus.tokens import SIDES, Side, Tokens
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.loading import load_params
from nmt.pipeline.project.params.rendering import render
from nmt.pipeline.project.params.schema import Params, Train
from nmt.system import machine
from nmt.system.storage import write_lines

CORES = machine.core_count()
PEER_SETTINGS = {
    "a thread a core": {"intra_threads": CORES, "inter_threads": 1, "xla": False},
    "default threads": {"intra_threads": 0, "inter_threads": 0, "xla": False},
    "an operation a core": {"intra_threads": 1, "inter_threads": CORES, "xla": False},
}


@dataclass(frozen=True)
class Case:
    preset: str
    batch_tokens: int
    skipped_steps: int
    timed_steps: int
    stretch: int
    peer_settings: tuple[str, ...]
    other_pass_tokens: tuple[int, ...] = ()


# The peer has only the published Transformer.
AS_THE_PEERS = {"model": Model(dropout=0.1).model_dump(), "subwords": {"case_marks": False}}
CASES = {
    "tiny": Case("multi30k", 2048, 40, 120, 40, tuple(PEER_SETTINGS)),
    # The peer's other settings were slower at this size too, and each takes minutes.
    "base": Case("wmt14-base", 4096, 2, 7, 1, ("default threads",), (768,)),
}


def matmul_peak(precision: str) -> float:
    """FLOP/s of a large matrix product on all cores, at its best."""
    command = sys.executable, __file__, "--peak", precision
    return float(measure(*command, cwd=CHECKOUT, env={"TF_ENABLE_ONEDNN_OPTS": "1"}).output.split()[-1])


def time_matmul(precision: str) -> float:
    import tensorflow as tf

    matrix, times = tf.cast(tf.random.normal([2048, 2048]), precision), []
    for _ in range(12):
        started = time.perf_counter()
        tf.matmul(matrix, matrix)
        times.append(time.perf_counter() - started)
    return 2 * 2048**3 / min(times)


def flops_per_target_token(params: Params, source_per_target: float) -> float:
    """Of the products with weights, forward and backward."""
    shapes = weight_shapes(params.model, params.subwords.vocab_size)
    return sum(
        6 * int(np.prod(shape)) * (source_per_target if name.startswith("encoder") or "memory" in name else 1)
        for name, shape in shapes.items()
        if len(shape) == 3 or name == "embedding"
    )


def sentences(side: Side) -> list[np.ndarray]:
    return np.split(side.ids, side.starts[1:])


def write_ids(path: Path, side: Side) -> None:
    write_lines(path, [" ".join(map(str, ids.tolist())) for ids in sentences(side)])


def write_peer_data(project: Path, vocab_size: int) -> None:
    tokens = Tokens.open(Project(project).tokenized, "train")
    for name in SIDES:
        write_ids(project / f"peer.{name}", getattr(tokens, name))
    words = ["<blank>", "<s>", "</s>", *map(str, range(4, vocab_size))]  # it adds one for unknown words
    write_lines(project / "peer.vocabulary", words)


class Run(NamedTuple):
    rate: float
    command: Measured


def run_peer(project: Path, params: Params, label: str, case: Case, **more: Any) -> Run:
    requirements = ["OpenNMT-tf==2.32.0", "tensorflow-cpu==2.13.1", "setuptools<80"]
    python = peer_environment("opennmt", requirements) / "python"
    job = {
        "model": params.model.model_dump(),
        "batch_tokens": case.batch_tokens,
        "steps": case.skipped_steps + case.timed_steps,
        "steps_per_line": case.stretch,
    }
    (project / "peer.json").write_text(json.dumps(job | PEER_SETTINGS[label] | more))
    shutil.rmtree(project / "peer-model", ignore_errors=True)
    run = measure(
        python,
        CHECKOUT / "benchmarks/peers/opennmt_peer.py",
        "peer.json",
        cwd=project,
        env={"TF_ENABLE_ONEDNN_OPTS": "1"},
    )
    rates = [float(rate) for rate in re.findall(r"source, (\d+) target", run.output)]
    return Run(statistics.median(rates[-(case.timed_steps // case.stretch) :]), run)


def run_ours(project: Path, params: Params, precision: str, case: Case, pass_tokens: int | str = "auto") -> Run:
    train = Train(
        precision=precision,
        max_steps=case.skipped_steps + case.timed_steps,
        batch_tokens=case.batch_tokens,
        pass_tokens=pass_tokens,
        learning_rate=0.0002,
    )
    Project(project).params_file.write_text(render(params.model_copy(update={"train": train}), ""))
    run, steps = train_anew(project)
    return Run(median_rate(steps[case.skipped_steps :], case.stretch), run)


def compare(name: str, case: Case) -> None:
    project = make_project(name, case.preset, **({"data": real_pool()} if name == "base" else AS_THE_PEERS))
    tokenize_for_timing(project)
    params = load_params(Project(project).params_file)
    write_peer_data(project, params.subwords.vocab_size)
    best, *others = case.peer_settings
    if others:
        best = max(case.peer_settings, key=lambda label: run_peer(project, params, label, case).rate)
    print(f"\n{name}: {params.subwords.vocab_size:,} subwords, batches of {case.batch_tokens:,} tokens", flush=True)
    peer, precisions = f"OpenNMT-tf, {best}", ["float32"] + ["bfloat16"] * machine.cpu_has_bfloat16()
    trainers = {peer: partial(run_peer, project, params, best)}
    trainers |= {f"nmt, {each}": partial(run_ours, project, params, each) for each in precisions}
    for size in case.other_pass_tokens:
        trainers[f"nmt, float32, passes of {size}"] = partial(run_ours, project, params, "float32", pass_tokens=size)
    rounds = in_turn({label: partial(train, case) for label, train in trainers.items()})
    for label, runs in rounds.items():
        first = trainers[label](replace(case, skipped_steps=0, timed_steps=1, stretch=1)).command.seconds
        ratios = (ours.rate / theirs.rate for ours, theirs in zip(runs, rounds[peer], strict=True))
        print(
            f"  {label:<32} {spread((run.rate for run in runs), ',.0f')} tokens/s, {spread(ratios, '.2f')} times the "
            f"peer's; {spread((run.command.peak_bytes / 1e9 for run in runs), '.1f')} GB; first step in {first:.0f} s",
            flush=True,
        )
    tokens = Tokens.open(Project(project).tokenized, "train")
    source, target = (int((getattr(tokens, side).lengths + 1).sum()) for side in SIDES)
    for precision in precisions:
        rate, peak = statistics.median(run.rate for run in rounds[f"nmt, {precision}"]), matmul_peak(precision)
        share = rate * flops_per_target_token(params, source / target) / peak
        print(f"  In {precision}, nmt reaches {share:.0%} of the matmul peak ({peak / 1e9:.0f} GFLOPS).")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"of {', '.join(CASES)}; by default both")
    parser.add_argument("--peak", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peak:
        print(time_matmul(arguments.peak))
        sys.exit()
    print(hardware())
    for name in arguments.cases:
        compare(name, CASES[name])
