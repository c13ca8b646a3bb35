"""Which text a model and its ancestors have seen, as sorted 32-bit hashes. It travels in the model's folder.

A warm start tells new pairs from old ones by it, and the gate leaves out what production was trained on.
About one new pair in a thousand is taken for old at WMT's size, which harms neither.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import numpy.typing as npt
import polars as pl
import safetensors.numpy

from nmt.engine.model.card import SEEN
from nmt.pipeline.corpus.tokens import SIDES
from nmt.pipeline.frames import folding
from nmt.pipeline.frames.columns import normalize_pairs
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel

Hashes = npt.NDArray[np.uint32]
Mask = npt.NDArray[np.bool_]


def _hashes(pairs: pl.DataFrame) -> Hashes:
    """[source, target or both; pair], with case and punctuation set aside."""
    normalized = normalize_pairs(pairs.select(SIDES))
    source, target = (folding.checksums(folding.keys(side, folding.fold(side))) for side in normalized)
    return np.stack([source, target, source * np.uint32(0x9E3779B1) + target])


def _joined(parts: Iterable[Hashes]) -> Hashes:
    merged = np.sort(np.concatenate([np.zeros(0, np.uint32), *(part.ravel() for part in parts)]))
    return np.concatenate([merged[:1], merged[1:][merged[1:] != merged[:-1]]])


def _among(hashes: Hashes, known: Hashes) -> Mask:
    return np.searchsorted(known, hashes, "right") > np.searchsorted(known, hashes, "left")


@dataclass(frozen=True)
class Seen:
    texts: Hashes
    """The sources and targets that were trained on."""
    pairs: Hashes
    """The pairs that were trained on or held out for the gate."""

    @classmethod
    def of(cls, trained: Iterable[pl.DataFrame], gate: Iterable[pl.DataFrame] = (), before: Self | None = None) -> Self:
        own, held = list(in_parallel(_hashes, trained)), list(map(_hashes, gate))
        return cls(
            _joined([part[:2] for part in own] + ([before.texts] if before else [])),
            _joined([part[2] for part in own + held] + ([before.pairs] if before else [])),
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            arrays = safetensors.numpy.load((folder / SEEN).read_bytes())
        except (OSError, safetensors.SafetensorError):
            raise NmtError(f"{folder / SEEN} is missing or damaged. Copy the whole model folder again.") from None
        return cls(arrays["texts"], arrays["pairs"])

    def save(self, folder: Path) -> None:
        (folder / SEEN).write_bytes(safetensors.numpy.save(vars(self)))

    def has_pair(self, pairs: pl.DataFrame) -> Mask:
        return _among(_hashes(pairs)[2], self.pairs)

    def has_either_side(self, pairs: pl.DataFrame) -> Mask:
        return np.asarray(_among(_hashes(pairs)[:2], self.texts).any(axis=0))
