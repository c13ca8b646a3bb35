"""Translation memories: the one in a model's folder, and those that the user adds."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from nmt.formats.reading import read_file
from nmt.text import folding
from nmt.text.access_keys import take_access_key
from nmt.text.markup import Format, Syntax
from nmt.text.masking import Masked, mask, mask_pair
from nmt.text.segment import Parts
from nmt.translation.corrections import options_for
from nmt.translation.index import Index

MEMORY = "memory.parquet"
MIN_MATCH = 0.5
_SCHEMA = {"key": pl.String, "source": pl.String, "target": pl.String, "is_xml": pl.Boolean, "pair": pl.UInt64}


@dataclass(frozen=True)
class Match:
    source: Masked
    target: Masked
    similarity: float


@dataclass(frozen=True)
class Preparation:
    """How a model's text is prepared, in training as in translation."""

    normalize: bool = True
    patterns: tuple[str, ...] = ()

    def parts(self, text: str, is_xml: bool = False) -> Parts:
        return take_access_key(Syntax(Format.XML if is_xml else Format.TEXT, self.patterns).parse(text))[0]

    def pair(self, source: str, target: str, is_xml: bool = False) -> tuple[Masked, Masked]:
        return mask_pair(self.parts(source, is_xml), self.parts(target, is_xml), self.normalize)


def pair_hashes(pairs: pl.DataFrame) -> pl.Series:
    """Equal for pairs that differ only in case and punctuation."""
    source, target = (
        folding.checksums(folding.keys(pairs[side], folding.fold(pairs[side]))) for side in ("source", "target")
    )
    return pl.Series(source.astype(np.uint64) << np.uint64(32) | target)


def entries_of(chunks: Iterable[pl.DataFrame], preparation: Preparation) -> pl.DataFrame:
    """A memory's table. A chunk may have the columns `source_xml` and `target_xml`, for pairs with inline codes."""
    tables = [pl.DataFrame(schema=_SCHEMA)]
    for chunk in chunks:
        chunk = chunk.filter((pl.col("source") != "") & (pl.col("target") != ""))
        rows = []
        for row in chunk.iter_rows(named=True):
            is_xml = bool(row.get("source_xml") or row.get("target_xml"))
            source, target = (
                row.get(f"{side}_xml") or (html.escape(row[side], False) if is_xml else row[side])
                for side in ("source", "target")
            )
            rows.append((mask(preparation.parts(source, is_xml), preparation.normalize).text, source, target, is_xml))
        if rows:
            tables.append(
                pl.DataFrame(rows, dict(list(_SCHEMA.items())[:4]), orient="row").with_columns(pair=pair_hashes(chunk))
            )
    return pl.concat(tables).unique(["source", "target"], keep="last", maintain_order=True)


@dataclass(frozen=True, eq=False)
class MemoryTable:
    """One table of entries, the newest last."""

    entries: pl.DataFrame

    @cached_property
    def index(self) -> Index:
        return Index(self.entries["key"])

    @cached_property
    def _by_key(self) -> tuple[np.ndarray, np.ndarray]:
        hashes = self.entries["key"].hash().to_numpy()
        order = np.argsort(hashes, kind="stable")
        return hashes[order], order

    def rows_with(self, keys: list[str]) -> list[np.ndarray]:
        hashes, order = self._by_key
        wanted = pl.Series(keys, dtype=pl.String).hash().to_numpy()
        return [
            order[start:end]
            for start, end in zip(
                np.searchsorted(hashes, wanted), np.searchsorted(hashes, wanted, "right"), strict=True
            )
        ]


@dataclass(frozen=True)
class Memory:
    """Several tables, of which a later one outranks an earlier one."""

    preparation: Preparation
    tables: tuple[MemoryTable, ...] = ()
    hidden: dict[MemoryTable, np.ndarray] = field(default_factory=dict)

    def with_entries(self, entries: pl.DataFrame) -> Self:
        return type(self)(self.preparation, (*self.tables, *[MemoryTable(entries)] * bool(len(entries))), self.hidden)

    def with_pairs(self, pairs: Sequence[tuple[str, str]]) -> Self:
        table = pl.DataFrame(pairs, {"source": pl.String, "target": pl.String}, orient="row")
        return self.with_entries(entries_of([table], self.preparation))

    def with_file(self, path: Path, languages: tuple[str, str]) -> Self:
        return self.with_entries(entries_of(read_file(path, languages, options_for(path)), self.preparation))

    def hiding(self, pairs: pl.DataFrame) -> Self:
        """The same memory without these pairs, for scoring them."""
        hashes = pair_hashes(pairs).implode()
        return type(self)(
            self.preparation,
            self.tables,
            {table: table.entries["pair"].is_in(hashes).to_numpy() for table in self.tables},
        )

    def exact(self, sources: list[Masked]) -> list[Match | None]:
        found: list[Match | None] = [None] * len(sources)
        for table in reversed(self.tables if sources else ()):
            for place, rows in enumerate(table.rows_with([source.text for source in sources])):
                rows = rows[~self.hidden[table][rows]] if table in self.hidden else rows
                if len(rows) and not found[place]:
                    found[place] = self._match(table, int(rows[-1]), 1.0)
        return found

    def near(self, texts: list[str], not_equal: bool = False) -> list[Match | None]:
        best: list[tuple[MemoryTable, int, float] | None] = [None] * len(texts)
        for table in self.tables if texts else ():
            for place, found in enumerate(table.index.best(texts, MIN_MATCH, self.hidden.get(table), not_equal)):
                if found and found[1] >= (before[2] if (before := best[place]) else 0):
                    best[place] = table, *found
        return [self._match(*each) if each else None for each in best]

    def _match(self, table: MemoryTable, row: int, similarity: float) -> Match:
        _, source, target, is_xml, _ = table.entries.row(row)
        return Match(*self.preparation.pair(source, target, is_xml), similarity)
