"""data/raw: every corpus as it was read, before any cleaning, in numbered Parquet files."""

import itertools
import operator
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import BaseModel

from nmt.engine.formats.reading import describe_skipped
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import SPLITS, Split
from nmt.pipeline.project.params.loading import no_corpus
from nmt.pipeline.project.params.schema import Params
from nmt.system.parallel import in_parallel
from nmt.system.progress import Progress, say
from nmt.system.storage import MANIFEST, Record, atomic_folder, remove
from nmt.system.units import counted


class RawCorpus(BaseModel):
    split: Split
    name: str
    pairs: int
    skipped: dict[str, int]
    """Entries that were no pair, by reason."""
    real_side: Literal["source", "target"] | None = None
    """For text in one language: its side. A model writes the other."""

    def parts(self, raw: Path) -> list[Path]:
        return sorted((raw / self.split / self.name).glob("*.parquet"))

    def chunks(self, raw: Path) -> Iterator[pl.DataFrame]:
        return (pl.read_parquet(part, glob=False) for part in self.parts(raw))

    def whole(self, raw: Path) -> pl.DataFrame:
        return pl.concat(self.chunks(raw), how="diagonal")


class RawManifest(Record):
    version: int = 4
    """From this one on, the parts have the column `trust`."""
    source_lang: str
    target_lang: str
    corpora: list[RawCorpus]

    def of(self, split: Split) -> list[RawCorpus]:
        return [corpus for corpus in self.corpora if corpus.split == split]


def gather(params: Params, project: Project) -> None:
    from nmt.pipeline.corpus.held_out import OTHERS, foreign_texts
    from nmt.pipeline.corpus.sources.shared import own_parts

    remove(project.scratch)  # what a killed run had unpacked
    data, corpora = params.data, []
    with atomic_folder(project.raw) as scratch:
        # The small sets come first, so that a fault in one is found before a long download.
        for split in reversed(SPLITS):
            for name, part in own_parts(project, params, split).items():
                skipped: Counter[str] = Counter()
                with Progress(f"reading {name}") as progress:
                    chunks = part.read(skipped, with_places=split == "train")
                    side: Literal["source", "target"] | None = None
                    if part.corpus.language:
                        side = "target" if data.side_of(part.corpus) else "source"
                    chunks = map(operator.methodcaller("select", side), chunks) if side else chunks
                    paths = (scratch / split / name / f"{index:06d}.parquet" for index in itertools.count())
                    for pairs in in_parallel(_write_part, zip(chunks, paths, strict=False)):
                        progress.advance(pairs)
                if progress.done:  # a shared download may have nothing for this direction
                    corpora.append(
                        RawCorpus(split=split, name=name, pairs=progress.done, skipped=dict(skipped), real_side=side)
                    )
                say(
                    f"Read {name} for data.{split}: "
                    f"{counted(progress.done, 'line' if side else 'pair')}{describe_skipped(skipped)}"
                )
        manifest = RawManifest(source_lang=data.source_lang, target_lang=data.target_lang, corpora=corpora)
        if not manifest.of("train"):
            raise no_corpus("params.yaml", data.direction)
        if len(others := foreign_texts(project, params)):
            others.write_parquet(scratch / OTHERS)
        manifest.save(scratch / MANIFEST)


def _write_part(part: tuple[pl.DataFrame, Path]) -> int:
    chunk, path = part
    path.parent.mkdir(parents=True, exist_ok=True)
    chunk.rechunk().write_parquet(path, compression="lz4", statistics=False, row_group_size=len(chunk))
    return len(chunk)
