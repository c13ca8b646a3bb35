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


@dataclass(frozen=True)
class Layout:
    """Which of PyTorch's tensors make up each of a stack's weights. Importing and exporting both follow it."""

    names: dict[str, list[list[str]]]
    """For each layer or norm, the tensors that stand side by side. PyTorch has a matrix as [out, in]."""

    def stacked(self, tensors: Weights) -> Weights:
        return {
            weight: np.stack([np.concatenate([tensors[name] for name in parts]).T for parts in layers])
            for weight, layers in self.names.items()
        }

    def unstacked(self, weights: Weights) -> Weights:
        return {
            name: part
            for weight, layers in self.names.items()
            for parts, array in zip(layers, weights[weight], strict=True)
            for name, part in zip(parts, np.split(array.T, len(parts)), strict=True)
        }


def by_layer(pattern: str, layers: int, parts: list[str]) -> list[list[str]]:
    return [[pattern.format(layer=layer, part=part) for part in parts] for layer in range(layers)]
