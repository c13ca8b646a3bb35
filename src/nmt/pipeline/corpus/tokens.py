"""The tokenized corpus on disk: token ids in memory-mapped arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import numpy.typing as npt

from nmt.engine.model.card import Skills, TextLimits
from nmt.system.settings import rare
from nmt.system.storage import MANIFEST, Record, read_lines

Integers = npt.NDArray[np.int64]
SIDES = ("source", "target")
FINAL_REPEATS = "train.final"  # where corpora have final weights: for each pair, that weight over its usual one


class TokenManifest(Record):
    limits: TextLimits
    vocab_size: int
    pairs: int
    too_long: int
    source_tokens: int
    target_tokens: int
    source_stretch: float = rare(1.0)
    """How much wider a row of sources is than its row of targets. Near matches make sources long."""
    new_pieces: int = rare(0)
    """How many of the last of these pieces the starting model lacks."""
    trained_parameters: int = rare(0)
    """Of a warm start."""
    dev_sets: dict[str, int] = rare({})
    """Where there are several, their sizes, in the order in which they stand in dev."""
    has_few_matches: bool = rare(False)
    """Whether near matches were wanted, but the approved text has too few to teach them."""

    def skills(self, wanted: Skills) -> Skills:
        return wanted.model_copy(update={"matches": False}) if self.has_few_matches else wanted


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
    source_stretch: float = 1.0

    def __len__(self) -> int:
        return len(self.source.lengths)

    @classmethod
    def open(cls, folder: Path, split: str) -> Self:
        manifest = TokenManifest.load(folder / MANIFEST)
        dtype = id_type(manifest.vocab_size)
        source, target = (
            Side.of(
                np.asarray(np.memmap(folder / f"{split}.{side}.ids", dtype, "r")),
                np.fromfile(folder / f"{split}.{side}.lengths", "<u2"),
            )
            for side in ("source", "target")
        )
        return cls(source, target, manifest.source_stretch)


def evenly_spaced(total: int, count: int | None) -> Integers:
    return np.arange(total) if count is None or count >= total else np.arange(count) * total // count


def dev_texts(folder: Path, count: int | None = None) -> tuple[list[str], list[str]]:
    """The sources and references of the dev set, or of `count` of its pairs, as they were read."""
    sources, references = (read_lines(folder / f"dev.{side}.txt") for side in SIDES)
    lines = evenly_spaced(len(sources), count)
    return [sources[line] for line in lines], [references[line] for line in lines]
