"""What a metric is, and the bootstrap that serves them all. It gives the same figures as sacreBLEU's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

BOOTSTRAP_SAMPLES, SEED = 1000, 12345
Value = Callable[[np.ndarray], float]


class Segments(NamedTuple):
    hypotheses: Sequence[str]
    references: Sequence[Sequence[str]]
    """A list for each reference translation."""
    sources: Sequence[str] = ()


@dataclass(frozen=True)
class Result:
    label: str
    value: float
    interval: float
    """The half-width of a 95% confidence interval."""
    signature: str

    def __str__(self) -> str:
        return f"{self.label} {self.figures}"

    @property
    def digits(self) -> int:
        return digits_of(self.label)

    @property
    def figures(self) -> str:
        return f"{self.value:.{self.digits}f} ± {self.interval:.{self.digits}f}"


def digits_of(label: str) -> int:
    """Many metrics run from 0 to 1."""
    return 2 if label in ("BLEU", "chrF") else 4


class Metric(ABC):
    """Higher is better."""

    label: str

    @abstractmethod
    def statistics(self, segments: Segments) -> np.ndarray:
        """A row for each segment. The rows of a set add up to what `value` takes."""

    @abstractmethod
    def value(self, totals: np.ndarray) -> float: ...

    @abstractmethod
    def signature(self) -> str:
        """What makes two scores comparable."""

    def prepare(self, sets: Iterable[Segments]) -> None:  # noqa: B027
        """Told of all that it will be asked for, a metric that is slow to start does so only once."""

    def score(self, segments: Segments) -> float:
        return self.value(self.statistics(segments).sum(0))

    def result(self, segments: Segments) -> Result:
        rows = self.statistics(segments)
        ranked, tail = np.sort(_resampled(self.value, rows)), BOOTSTRAP_SAMPLES // 40
        return Result(
            self.label, self.value(rows.sum(0)), float(ranked[-1 - tail] - ranked[tail]) / 2, self.signature()
        )

    def p_value(self, first: Segments, second: Segments) -> float:
        return p_value(self.value, self.statistics(first), self.statistics(second))


def p_value(value: Value, first: np.ndarray, second: np.ndarray) -> float:
    """Of the paired bootstrap, for two systems' statistics of the same segments."""
    if not (real := abs(value(first.sum(0)) - value(second.sum(0)))):
        return 1.0
    gaps = np.abs(_resampled(value, first) - _resampled(value, second))
    return (int((gaps - gaps.mean() > real).sum()) + 1) / (BOOTSTRAP_SAMPLES + 1)


def _resampled(value: Value, rows: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(SEED)
    draws = (np.bincount(random.choice(len(rows), len(rows)), minlength=len(rows)) for _ in range(BOOTSTRAP_SAMPLES))
    return np.array([value(times @ rows) for times in draws])
