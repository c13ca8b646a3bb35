"""The tokenized corpus on disk: token ids in memory-mapped arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import numpy.typing as npt

from nmt.storage import MANIFEST, Record

Integers = npt.NDArray[np.int64]
SUBWORDS = "subwords.model"
SEEN = "seen.safetensors"
START = "start.safetensors"  # the first weights of a warm start
SIDES = ("source", "target")


class TextLimits(Record):
    """What a model has seen, and so how the text it translates is prepared."""

    source_lang: str
    target_lang: str
    normalize: bool
    longest_source: int
    """Subwords in the longest training source. A longer line is translated in parts."""
    usual_source: int
    """Subwords that 95% of training sources do not exceed: the size of those parts."""
    length_ratio: float
    """A translation stops at this many times its source's subwords, plus a margin."""


class TokenManifest(Record):
    limits: TextLimits
    vocab_size: int
    pairs: int
    too_long: int
    source_tokens: int
    target_tokens: int


def id_type(vocab_size: int) -> str:
    return "<u2" if vocab_size <= 2**16 else "<u4"


@dataclass(frozen=True)
class Side:
    """Sentences end to end, without begin and end marks."""

    ids: npt.NDArray[np.integer]
    starts: Integers
    lengths: Integers

    @classmethod
    def of(cls, ids: npt.NDArray[np.integer], lengths: npt.ArrayLike) -> Self:
        sizes = np.asarray(lengths, np.int64)
        return cls(ids, np.cumsum(sizes) - sizes, sizes)


@dataclass(frozen=True)
class Tokens:
    source: Side
    target: Side

    def __len__(self) -> int:
        return len(self.source.lengths)

    @classmethod
    def open(cls, folder: Path, split: str) -> Self:
        dtype = id_type(TokenManifest.load(folder / MANIFEST).vocab_size)
        source, target = (
            Side.of(
                np.asarray(np.memmap(folder / f"{split}.{side}.ids", dtype, "r")),
                np.fromfile(folder / f"{split}.{side}.lengths", "<u2"),
            )
            for side in ("source", "target")
        )
        return cls(source, target)
