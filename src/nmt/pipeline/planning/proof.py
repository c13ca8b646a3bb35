"""Showing in a minute that this machine's GPUs train, sum and decode as its CPU does."""

import io
import os
import random
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from nmt.engine.model.settings import Decode, Model
from nmt.engine.translation.translator import Translator
from nmt.pipeline.cluster.launcher import trial
from nmt.pipeline.cluster.workers import LOCAL, Slots
from nmt.pipeline.corpus.tokens import dev_texts
from nmt.pipeline.planning.pace import tokenize_sample
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Precision, Train
from nmt.pipeline.project.presets import load_preset
from nmt.pipeline.project.presets.sizing import Survey
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.strategies.horovod import has_horovod
from nmt.system import cuda
from nmt.system.errors import NmtError

STEPS = 5
# How far a step's loss may lie from the CPU's in float32. A GPU rounds float32's products to 10 bits, too.
TOLERANCES: dict[Precision, float] = {"float32": 0.002, "bfloat16": 0.02, "float16": 0.005}
WORDS = (
    "zero one two three four five six seven eight nine".split(),
    "null eins zwei drei vier fünf sechs sieben acht neun".split(),
)


class Check(NamedTuple):
    topic: str
    passed: bool
    text: str


def prove() -> Iterator[Check]:
    gpus = cuda.training_gpus("auto")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # the ranks and the decoder need room too
    cuda.prepare_tensorflow()
    from nmt.pipeline.training.devices import gpu_capability
    from nmt.pipeline.training.trial import try_steps

    if gpus and not gpu_capability():
        yield Check("GPUs", False, "TensorFlow finds none. TF_CPP_MIN_LOG_LEVEL=0 makes it name the missing library")
        return
    device, name = ("/GPU:0", "GPU") if gpus else ("/CPU:0", "CPU")
    with tempfile.TemporaryDirectory() as root:
        project, params = Project(Path(root)), load_preset("sample")[0]
        with redirect_stderr(io.StringIO()):
            manifest = tokenize_sample(project, params, Survey.of([_counting()]), None)
        job = Job(
            model=Model(encoder_layers=1, decoder_layers=1, width=64, feed_forward=128, heads=2, dropout=0),
            train=Train(
                batch_tokens=2 * manifest.target_tokens,
                max_steps=STEPS,
                warmup_steps=1,
                precision="float32",
                learning_rate=0.05,
                adam_epsilon=0.5,  # so that an update grows with the gradient, and a sum that lacks a rank shows
            ),
            tokenize="13a",
            data=project.tokenized,
            checkpoints=project.runs,
            cluster=params.cluster.model_copy(update={"hosts": LOCAL, "shard_optimizer": False}),  # as on GPUs
        )
        reference = try_steps(job, "/CPU:0", "float32", whole_pass=False)
        for precision, tolerance in TOLERANCES.items():
            if precision == "bfloat16" and (gpu_capability() or (8, 0)) < (8, 0):
                continue  # such a GPU lacks it, and `auto` never takes it there
            tried = try_steps(job, device, precision, whole_pass=True)
            check = _compared(precision, f"{STEPS} steps on the {name}", tried.losses, reference.losses, tolerance)
            speed = f"{tried.tokens_per_second:,.0f} tokens/s, against the CPU's {reference.tokens_per_second:,.0f}"
            yield check._replace(text=f"{check.text}; {speed}")
        if has_horovod():
            yield _summed(project, job, max(2, gpus), reference.losses)

        (folder := project.root / "model").mkdir()
        job.export(folder, reference.weights, Decode())
        sources = dev_texts(job.data)[0]
        ours, wanted = (
            Translator(folder, device=each).translate(sources) for each in ("cuda" if gpus else "auto", "cpu")
        )
        same = sum(map(str.__eq__, ours, wanted))
        yield Check(
            "decoding", same >= 0.8 * len(sources), f"{same} of {len(sources)} translations on the {name} are the CPU's"
        )


def _counting() -> pl.DataFrame:
    choose = random.Random(0).choices
    numbers = [choose(range(10), k=8) for _ in range(200)]
    sides = [[" ".join(words[digit] for digit in number) for number in numbers] for words in WORDS]
    return pl.DataFrame(sides, ["source", "target"], orient="col")


def _compared(topic: str, what: str, losses: list[float], wanted: list[float], tolerance: float) -> Check:
    error = float(np.abs(np.divide(losses, wanted) - 1).max())
    return Check(
        topic, error <= tolerance, f"{what}: the loss is within {error:.3%} of the CPU's (limit {tolerance:.1%})"
    )


def _summed(project: Project, job: Job, ranks: int, wanted: list[float]) -> Check:
    """Each rank sees only its share of the batch, so the losses agree only if the sums are right."""
    try:
        with trial(project, job, [Slots(LOCAL, ranks, ranks)]) as group:
            losses = [record.loss for record in group.steps()]
    except NmtError as error:
        return Check("all-reduce", False, str(error).partition(" Its output is in")[0])
    return _compared("all-reduce", f"{STEPS} steps on {ranks} ranks", losses, wanted, TOLERANCES["float32"])
