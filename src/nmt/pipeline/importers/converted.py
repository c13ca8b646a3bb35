"""What the importer of each family gives."""

from dataclasses import dataclass

import numpy as np
from sentencepiece import SentencePieceProcessor

from nmt.engine.model.architecture import Weights
from nmt.engine.model.settings import Model


@dataclass(frozen=True)
class Converted:
    model: Model
    weights: Weights
    source: SentencePieceProcessor
    target: SentencePieceProcessor
    pieces: list[str]
    special_ids: tuple[int, int, int]
    """Of the unknown piece, of the one that the decoder starts from, and of the end mark."""
    prefix: list[str]


def stacked(tensors: Weights, pattern: str, layers: int, parts: list[str]) -> np.ndarray:
    """[layers, in, out] from PyTorch's [out, in] of each layer, with `parts` side by side. Biases are [layers, out]."""
    return np.stack(
        [
            np.concatenate([tensors[pattern.format(layer=layer, part=part)] for part in parts]).T
            for layer in range(layers)
        ]
    )
