"""How good a translation probably is: an estimate of its chrF against a human translation, from 0 to 1."""

import math
from collections.abc import Sequence

import numpy as np

from nmt.engine.decode.sentences import Sentence, likeness

# For a model that was not calibrated, and what calibration starts from. Fitted on the dev set of LibreOffice's help.
DEFAULT_WEIGHTS = [-0.1, 0.95, 0.06, 0.07, 0.0, -0.11, 0.33, -0.15]
OF_THE_MEMORY = 0.95
RIDGE = 3.0
MAX_LIKENESS = 0.6  # shared names and numbers are mostly right, but a copy of the source earns no more for them


def features(sentence: Sentence) -> list[float]:
    draft, match, source = sentence.best, sentence.match, sentence.source.text
    return [
        1.0,
        math.exp(draft.hypothesis.log_probability),
        1 / math.sqrt(len(source.split()) + 1),
        match.similarity if match else 0,
        match.similarity * likeness(draft.text, match.target.text) if match else 0,
        min(len(draft.warnings), 2),
        min(likeness(draft.text, source), MAX_LIKENESS),
        sentence.disagreement,
    ]


def of_the_memory(warnings: Sequence[str]) -> float:
    return OF_THE_MEMORY - 0.2 * bool(warnings)


def confidence(own: Sequence[float], weights: Sequence[float]) -> float:
    return min(1.0, max(0.0, float(np.dot(own, weights or DEFAULT_WEIGHTS))))


def calibrate(rows: Sequence[Sequence[float]], scores: Sequence[float]) -> list[float]:
    """Ridge regression, so that a small dev set shifts and scales the default estimate, but hardly reorders it."""
    x, prior = np.array(rows, float).reshape(-1, len(DEFAULT_WEIGHTS)), np.array(DEFAULT_WEIGHTS)
    estimate = x @ prior
    x, penalty = np.column_stack([x, estimate]), np.diag([0.01, *[RIDGE] * (len(prior) - 1), 0.1])
    *change, scale = np.linalg.solve(x.T @ x + penalty, x.T @ (np.array(scores) - estimate))
    return np.round(prior * (1 + scale) + change, 4).tolist()
