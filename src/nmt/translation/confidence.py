"""How good a translation probably is: an estimate of its chrF against a human translation, from 0 to 1."""

import math
from collections.abc import Sequence

import numpy as np

# For a model that was not calibrated, and what calibration starts from.
DEFAULT_WEIGHTS = [0.0, 0.8, 0.0, 0.1, 0.1, -0.15]
OF_THE_MEMORY = 0.95


def features(log_probability: float, words: int, match: float, closeness: float, faults: int) -> list[float]:
    """`closeness` is that of the translation to the match's translation."""
    return [1.0, math.exp(log_probability), 1 / math.sqrt(words + 1), match, match * closeness, min(faults, 2)]


def confidence(own: Sequence[float], weights: Sequence[float]) -> float:
    return min(1.0, max(0.0, float(np.dot(own, weights or DEFAULT_WEIGHTS))))


def calibrate(rows: Sequence[Sequence[float]], scores: Sequence[float]) -> list[float]:
    """Ridge regression, so that a small dev set leaves the weights near their defaults."""
    x, prior = np.array(rows, float).reshape(-1, len(DEFAULT_WEIGHTS)), np.array(DEFAULT_WEIGHTS)
    change = np.linalg.solve(x.T @ x + 0.3 * np.eye(len(prior)), x.T @ (np.array(scores) - x @ prior))
    return np.round(prior + change, 4).tolist()
