"""The tokenized corpus on disk: token ids in memory-mapped arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import numpy.typing as npt

from nmt.model.card import TextLimits
from nmt.system.storage import MANIFEST, Record, read_lines

Integers = npt.NDArray[np.int64]
START = "start.safetensors"  # the first weights of a warm start
SIDES = ("source", "target")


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


def dev_texts(folder: Path) -> tuple[list[str], list[str]]:
    """The dev set's sources and references, as they were read."""
    return read_lines(folder / "dev.source.txt"), read_lines(folder / "dev.target.txt")
