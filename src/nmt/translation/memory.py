"""Translation memories: the one in a model's folder, and those that the user adds."""

import html
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from nmt.formats.ledger import Entry, identity
from nmt.formats.readers.corrections import CORRECTIONS
from nmt.formats.reading import read_file
from nmt.text import folding
from nmt.text.access_keys import take_access_key
from nmt.text.markup import Format, Syntax
from nmt.text.masking import Masked, mask, mask_pair
from nmt.text.normalize import tidy
from nmt.text.segment import Parts
from nmt.translation.index import Index
from nmt.translation.ledgers import Ledger

MIN_MATCH = 0.5
IS_CORRECTION = "is_correction"  # a further column of a model's memory
_SCHEMA = {"key": pl.String, "source": pl.String, "target": pl.String, "is_xml": pl.Boolean, "pair": pl.UInt64}


@dataclass(frozen=True)
class Match:
    source: Masked
    target: Masked
    similarity: float
    written: tuple[str, str] | None = None
    """The pair as it is stored, if that is plain text."""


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
    sides = (tidy(pairs[side]) for side in ("source", "target"))  # a correction may have several lines
    source, target = (folding.checksums(folding.keys(side, folding.fold(side))) for side in sides)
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
    is_shipped: bool = False
    """Whether it is the model's own."""

    @cached_property
    def index(self) -> Index:
        return Index(self.entries["key"])

    @cached_property
    def _by_key(self) -> tuple[np.ndarray, np.ndarray]:
        hashes = self.entries["key"].hash().to_numpy()
        order = np.argsort(hashes, kind="stable")
        return hashes[order], order

    def corrections_of(self, sources: Container[str]) -> np.ndarray:
        """Marks the rows that training took from the project's corrections of these sources."""
        marked, column = np.zeros(len(self.entries), bool), self.entries["source"]
        if IS_CORRECTION in self.entries:
            rows = self.entries[IS_CORRECTION].arg_true()
            marked[rows] = [identity(source) in sources for source in column.gather(rows)]
        else:  # a memory of format 2 has its corrections at the end
            marked[list(takewhile(lambda row: identity(column[row]) in sources, reversed(range(len(column)))))] = True
        return marked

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

    def with_entries(self, entries: pl.DataFrame, is_shipped: bool = False) -> Self:
        if not len(entries):
            return self
        return type(self)(self.preparation, (*self.tables, MemoryTable(entries, is_shipped)), self.hidden)

    def with_pairs(self, pairs: Sequence[tuple[str, str]]) -> Self:
        table = pl.DataFrame(pairs, {"source": pl.String, "target": pl.String}, orient="row")
        return self.with_entries(entries_of([table], self.preparation))

    def with_file(self, path: Path, languages: tuple[str, str]) -> Self:
        if path.name == CORRECTIONS and path.is_file():
            return self.corrected(Ledger(path, languages).read())
        return self.with_entries(entries_of(read_file(path, languages), self.preparation))

    def corrected(self, corrections: Mapping[str, Entry], earlier: "Memory | None" = None) -> Self:
        """With today's corrections in place of those that the model was trained with.

        `earlier` is what an earlier call gave. Its corrections need not be parsed again.
        """
        live = [(each.key, each.value) for each in corrections.values() if each.value]
        pairs = pl.DataFrame(live, {"source": pl.String, "target": pl.String}, orient="row")
        tables = earlier.tables[len(self.tables) :] if earlier else ()
        known = pl.concat([pl.DataFrame(schema=_SCHEMA), *(table.entries for table in tables)])
        new = entries_of([pairs.join(known, pairs.columns, "anti")], self.preparation)
        entries = pairs.join(pl.concat([known, new]), pairs.columns, maintain_order="left").select(*_SCHEMA)
        outdated = {table: table.corrections_of(corrections) for table in self.tables if table.is_shipped}
        return type(self)(self.preparation, self.tables, self.hidden | outdated).with_entries(entries)

    def entries(self) -> pl.DataFrame:
        """All that can be found, as one table."""
        shown = (
            each.entries.filter(~self.hidden[each]) if each in self.hidden else each.entries for each in self.tables
        )
        return pl.concat([pl.DataFrame(schema=_SCHEMA), *shown], how="diagonal").select(*_SCHEMA)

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
        _, source, target, is_xml, *_ = table.entries.row(row)
        return Match(*self.preparation.pair(source, target, is_xml), similarity, None if is_xml else (source, target))
