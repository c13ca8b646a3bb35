"""Noticing where the two sides of a corpus slip against each other, from the lengths of their lines alone."""

from dataclasses import dataclass

import numpy as np

WINDOW = 32
MAX_SHIFT = 20
# A shift has to explain the lengths better by this much in all, beyond a small allowance for each line.
MIN_EVIDENCE, ALLOWANCE = 6.0, 0.06
SUSPICIOUS_MISFIT = 0.22


@dataclass(frozen=True)
class Slip:
    line: int
    """From 0."""
    shift: int
    """How many lines later the target has the translation of a source line."""


def find_slip(source_lengths: np.ndarray, target_lengths: np.ndarray) -> Slip | None:
    count = len(source_lengths) // WINDOW * WINDOW
    if count < 2 * WINDOW:
        return None
    source, target = (np.log(lengths.astype(np.float32) + 5) for lengths in (source_lengths, target_lengths))
    target -= target.mean() - source.mean()
    misfit = np.minimum(np.abs(source - target), 1)
    if misfit[:count].reshape(-1, WINDOW).mean(1).max() < SUSPICIOUS_MISFIT:
        return None
    found = []
    for shift in (*range(-MAX_SHIFT, 0), *range(1, MAX_SHIFT + 1)):
        gains = np.cumsum(np.append(0, misfit - np.minimum(np.abs(source - np.roll(target, -shift)), 1) - ALLOWANCE))
        if (convinced := np.flatnonzero(gains - np.minimum.accumulate(gains) > MIN_EVIDENCE)).size:
            found.append((int(convinced[0]), Slip(int(gains[: convinced[0]].argmin()), shift)))
    return min(found, key=lambda each: each[0])[1] if found else None
