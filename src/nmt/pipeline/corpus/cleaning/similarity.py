"""How alike the two sides of a pair are in meaning. Each pair is scored once, and the score is kept."""

import hashlib
import importlib.util
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from nmt.engine.decode.checks import changed_numbers
from nmt.pipeline.corpus.sources.hub import download_model, is_hub_name
from nmt.pipeline.importers.encoders import FILES, SentenceEncoder, check_encoder, import_encoder
from nmt.pipeline.importers.tensors import weight_file
from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError
from nmt.system.locks import locked
from nmt.system.progress import Progress, say
from nmt.system.storage import atomic_folder, atomic_path, sha256

PAIRS_AT_ONCE = 2000
NUMBER_PENALTY = 0.15  # to an encoder, two prices or two dates mean nearly the same


@dataclass(frozen=True)
class FoundEncoder:
    name: str
    published: Path
    identity: str
    """Its commit on the hub, or the checksum of a folder's weights."""


def find_encoder(project: Project, name: str) -> FoundEncoder:
    if not importlib.util.find_spec("tokenizers"):
        raise NmtError(
            'Similarity needs the extra `similarity`. Install it with: pip install "nmt[similarity] @ git+URL"'
        )
    if is_hub_name(project, name):
        return FoundEncoder(name, *download_model(name, None, FILES, check_encoder))
    check_encoder((folder := project.users_path(name)) / "config.json", name)
    return FoundEncoder(name, folder, sha256(weight_file(folder)))


def sides_with_own_numbers(pairs: pl.DataFrame) -> pl.Series:
    return pl.Series(
        [
            bool(changed_numbers(source, target)) + bool(changed_numbers(target, source))
            for source, target in pairs.select("source", "target").iter_rows()
        ],
        dtype=pl.Float32,
    )


class Similarity:
    def __init__(self, found: FoundEncoder, cache: Path, device: str = "auto") -> None:
        self._found, self._folder, self._device = found, cache / found.identity[:16], device
        self._lock = threading.Lock()
        parts = [pl.read_parquet(path, glob=False) for path in sorted(self._folder.glob("*.parquet"))]
        self._known = pl.concat([pl.DataFrame(schema={"pair": pl.UInt64, "similarity": pl.Float32}), *parts]).unique(
            "pair", keep="first"
        )

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        with locked(self._folder, "import of a model"):
            if not (self._folder / "model").exists():
                say(f"Importing {self._found.name}.")
                with atomic_folder(self._folder / "model") as scratch:
                    import_encoder(self._found.published, self._found.name, scratch)
        return SentenceEncoder(self._folder / "model", self._device)

    def of(self, pairs: pl.DataFrame) -> pl.Series:
        """The cosine of the two sides' embeddings, less a penalty for each side with a number that the other lacks."""
        return (self._cosines(pairs) - NUMBER_PENALTY * sides_with_own_numbers(pairs)).cast(pl.Float32).round(4)

    def _cosines(self, pairs: pl.DataFrame) -> pl.Series:
        digests = b"".join(
            hashlib.blake2b(f"{source}\n{target}".encode(), digest_size=8).digest()
            for source, target in pairs.select("source", "target").iter_rows()
        )
        pairs = pairs.select("source", "target", pair=pl.Series(np.frombuffer(digests, "<u8")))
        with self._lock:  # the encoder uses all cores by itself
            new = pairs.join(self._known, "pair", "anti", maintain_order="left").unique("pair", maintain_order=True)
            with Progress("comparing meanings", len(new)) as progress:
                for part in new.iter_slices(PAIRS_AT_ONCE):
                    source, target = (self._encoder.embed(part[side].to_list()) for side in ("source", "target"))
                    scored = part.select(
                        "pair", similarity=pl.Series((source * target).sum(1).round(4), dtype=pl.Float32)
                    )
                    with atomic_path(self._folder / f"{part['pair'][0]:016x}-{len(part)}.parquet") as scratch:
                        scored.write_parquet(scratch)
                    self._known = pl.concat([self._known, scored])
                    progress.advance(len(part))
            return pairs.join(self._known, "pair", "left", maintain_order="left")["similarity"]
