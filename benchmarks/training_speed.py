"""Training speed against OpenNMT-tf 2.32, in turn on the same cores: python benchmarks/training_speed.py

Both get the same model, token ids, batch size, float32 and Adam. Tokens are real ones, end marks included.
The first steps, in which both trace and compile, are left out. The rate is the median over equal stretches of the
rest, since a later batch of a new shape compiles too, and that is no cost of a long run.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import CHECKOUT, hardware, make_project, measure, peer_environment, real_pool

from nmt.corpus.tokens import SIDES, Tokens
from nmt.model.architecture import weight_shapes
from nmt.project.layout import Project
from nmt.project.params.loading import load_params
from nmt.project.params.rendering import render
from nmt.project.params.schema import Params, Train
from nmt.system import machine
from nmt.telemetry.curves import points
from nmt.training.checkpoints import checkpoints_in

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


CASES = {
    "tiny": Case("multi30k", 2048, 40, 120, 40, tuple(PEER_SETTINGS)),
    # The peer's other settings were slower at this size too, and each takes minutes.
    "base": Case("wmt14-base", 4096, 2, 7, 1, ("default threads",)),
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


def write_peer_data(project: Path, vocab_size: int) -> None:
    tokens = Tokens.open(Project(project).tokenized, "train")
    for name in SIDES:
        side = getattr(tokens, name)
        lines = (" ".join(map(str, ids.tolist())) for ids in np.split(side.ids, side.starts[1:]))
        (project / f"peer.{name}").write_text("".join(f"{line}\n" for line in lines))
    words = ["<blank>", "<s>", "</s>", *map(str, range(4, vocab_size))]  # it adds one for unknown words
    (project / "peer.vocabulary").write_text("".join(f"{word}\n" for word in words))


def run_peer(project: Path, params: Params, case: Case, settings: dict[str, int | bool]) -> tuple[float, int]:
    requirements = ["OpenNMT-tf==2.32.0", "tensorflow-cpu==2.13.1", "setuptools<80"]
    python = peer_environment("opennmt", requirements) / "python"
    job = {
        "model": params.model.model_dump(),
        "batch_tokens": case.batch_tokens,
        "steps": case.skipped_steps + case.timed_steps,
        "steps_per_line": case.stretch,
    }
    (project / "peer.json").write_text(json.dumps(job | settings))
    shutil.rmtree(project / "peer-model", ignore_errors=True)
    run = measure(
        python, CHECKOUT / "benchmarks/opennmt_peer.py", "peer.json", cwd=project, env={"TF_ENABLE_ONEDNN_OPTS": "1"}
    )
    rates = [float(rate) for rate in re.findall(r"source, (\d+) target", run.output)]
    return statistics.median(rates[-(case.timed_steps // case.stretch) :]), run.peak_bytes


def run_ours(project: Path, params: Params, case: Case, precision: str) -> tuple[float, int, float]:
    steps = case.skipped_steps + case.timed_steps
    train = Train(precision=precision, max_steps=steps, batch_tokens=case.batch_tokens, learning_rate=0.0002)
    (Project(project).params_file).write_text(render(params.model_copy(update={"train": train}), ""))
    run = measure("nmt", "stage", "train", cwd=project)
    records = checkpoints_in(Project(project).checkpoints)[-1].history()[case.skipped_steps :]
    tokens = sum(record.target_tokens for record in records)
    flops = flops_per_target_token(params, sum(record.source_tokens for record in records) / tokens)
    rates = [point.target_tokens_per_second for point in points(records, case.stretch)]
    return statistics.median(rates), run.peak_bytes, flops


def compare(name: str, case: Case) -> None:
    project = make_project(name, case.preset, data=real_pool() if name == "base" else {})
    measure("dvc", "repro", "tokenize", cwd=project)
    # Only the training steps are timed, so the closing evaluation gets a single sentence to translate.
    for side in SIDES:
        (Project(project).tokenized / f"dev.{side}.txt").write_text("A\n")
        os.truncate(Project(project).tokenized / f"dev.{side}.lengths", 2)
    params = load_params(Project(project).params_file)
    write_peer_data(project, params.subwords.vocab_size)
    print(f"\n{name}: {params.subwords.vocab_size:,} subwords, batches of {case.batch_tokens:,} tokens")
    best = 0.0
    for label in case.peer_settings:
        rate, memory = run_peer(project, params, case, PEER_SETTINGS[label])
        best = max(best, rate)
        print(f"  {f'OpenNMT-tf, {label}':<32} {rate:7,.0f} tokens/s  {memory / 1e9:4.1f} GB", flush=True)
    for precision in ["float32"] + ["bfloat16"] * machine.cpu_has_bfloat16():
        rate, memory, flops = run_ours(project, params, case, precision)
        peak = matmul_peak(precision)
        print(
            f"  {f'nmt, {precision}':<32} {rate:7,.0f} tokens/s  {memory / 1e9:4.1f} GB  {rate / best:.2f} times the "
            f"peer's best, {rate * flops / peak:.0%} of the matmul peak ({peak / 1e9:.0f} GFLOPS)",
            flush=True,
        )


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
