"""A run's curves: its steps taken ten at a time, and the files that `dvc plots` draws."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nmt.pipeline.telemetry.records import Evaluation, StepRecord
from nmt.system.storage import atomic_folder, write_lines

STEPS_PER_POINT = 10


@dataclass(frozen=True)
class Point:
    """The steps up to `step`, taken together."""

    step: int
    loss: float
    learning_rate: float
    steps_per_second: float
    target_tokens_per_second: float

    @classmethod
    def of(cls, step: int, records: list[StepRecord]) -> "Point":
        seconds = sum(record.seconds for record in records)
        tokens = sum(record.target_tokens for record in records)
        loss = sum(record.loss * record.target_tokens for record in records) / tokens
        return cls(step, loss, records[-1].learning_rate, len(records) / seconds, tokens / seconds)


def points(history: list[StepRecord], steps: int = STEPS_PER_POINT) -> Iterator[Point]:
    for start in range(0, len(history), steps):
        records = history[start : start + steps]
        yield Point.of(start + len(records), records)


def write_curves(folder: Path, history: list[StepRecord], evaluations: list[Evaluation]) -> None:
    sets = evaluations[-1].by_set
    tables = {
        "train": [vars(point) for point in points(history)],
        "dev": [
            each.model_dump(exclude={"by_set"}) | {f"dev_bleu_{name}": each.by_set.get(name, math.nan) for name in sets}
            for each in evaluations
        ],
    }
    with atomic_folder(folder) as scratch:
        for name, rows in tables.items():
            lines = [",".join(f"{value:.7g}" for value in row.values()) for row in rows]
            write_lines(scratch / f"{name}.csv", [",".join(rows[0]), *lines])
