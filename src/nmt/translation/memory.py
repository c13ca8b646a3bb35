"""Translation memories: a model's own, and those that the user adds."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from nmt.formats.kinds.corrections import CORRECTIONS
from nmt.formats.ledger import Entry, identity
from nmt.formats.pairs import Approved, Pair, chunks_of, entries_in
from nmt.formats.reading import read_file
from nmt.text import folding
from nmt.text.access_keys import take_access_key
from nmt.text.markup import Format, Syntax
from nmt.text.masking import Masked, mask, mask_pair
from nmt.text.normalize import tidy
from nmt.text.segment import Parts
from nmt.text.typography import Counts, Typography, count_habits
from nmt.text.units import Unit
from nmt.translation.index import Index
from nmt.translation.ledgers import Ledger

MIN_MATCH = 0.5
MAX_CANDIDATES = 50  # of one source, from each index
TYPOGRAPHY_SAMPLE = 20_000
IS_CORRECTION = "is_correction"  # a further column of a model's memory
_TYPES = {"is_xml": pl.Boolean, "form": pl.Int8}
_ENTRY = {"key": pl.String} | {name: _TYPES.get(name, pl.String) for name in Approved._fields}
_SCHEMA = _ENTRY | {"pair": pl.UInt64}
_WRITTEN = pl.when(pl.col("source_markup") != "").then("source_markup").otherwise("source").str.strip_chars()
_INDEXED = {"key": pl.col("key"), "written": _WRITTEN}


@dataclass(frozen=True)
class Match:
    source: Masked
    target: Masked
    similarity: float


@dataclass(frozen=True)
class Hit:
    """The entry that suits a unit best, of those that have its source."""

    entry: Approved
    doubts: list[str]


@dataclass(frozen=True)
class Preparation:
    """How a model's text is prepared, in training as in translation."""

    normalize: bool = True
    patterns: tuple[str, ...] = ()

    def parts(self, text: str, is_xml: bool = False) -> Parts:
        return Syntax(Format.XML if is_xml else Format.TEXT, self.patterns).parse(text)

    def key(self, text: str, is_xml: bool = False) -> str:
        return mask(take_access_key(self.parts(text, is_xml))[0], self.normalize).text

    def pair(self, source: str, target: str, is_xml: bool = False) -> tuple[Masked, Masked]:
        parts, key = take_access_key(self.parts(source, is_xml))
        return mask_pair(parts, take_access_key(self.parts(target, is_xml), key)[0], self.normalize)


def pair_hashes(pairs: pl.DataFrame) -> pl.Series:
    """Equal for pairs that differ only in case and punctuation."""
    sides = (tidy(pairs[side]) for side in ("source", "target"))  # a correction may have several lines
    source, target = (folding.checksums(folding.keys(side, folding.fold(side))) for side in sides)
    return pl.Series(source.astype(np.uint64) << np.uint64(32) | target)


def entries_of(chunks: Iterable[pl.DataFrame], preparation: Preparation) -> pl.DataFrame:
    """A memory's table."""
    tables = [pl.DataFrame(schema=_SCHEMA)]
    for chunk in chunks:
        rows = [
            (preparation.key(entry.source, entry.is_xml), *entry, pair)
            for row, pair in zip(chunk.iter_rows(named=True), pair_hashes(chunk), strict=True)
            for entry in entries_in(row)
        ]
        tables.append(pl.DataFrame(rows, _SCHEMA, orient="row"))
    return pl.concat(tables).unique(Approved._fields, keep="last", maintain_order=True)


@dataclass(frozen=True, eq=False)
class MemoryTable:
    """One table of entries, the newest last."""

    entries: pl.DataFrame
    is_shipped: bool = False
    """Whether it is the model's own."""
    _sorted: dict[tuple[str, int], tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @cached_property
    def index(self) -> Index:
        return Index(self.entries["key"])

    @cached_property
    def habits(self) -> Counts:
        return count_habits(self.entries["target"].gather_every(len(self.entries) // TYPOGRAPHY_SAMPLE + 1))

    def entry(self, row: int) -> Approved:
        return Approved(*self.entries.row(row)[1 : len(_ENTRY)])

    def corrections_of(self, sources: Container[str]) -> np.ndarray:
        """Marks the rows that training took from the project's corrections of these sources."""
        marked, column = np.zeros(len(self.entries), bool), self.entries["source"]
        if IS_CORRECTION in self.entries:
            rows = self.entries[IS_CORRECTION].arg_true()
            marked[rows] = [identity(source) in sources for source in column.gather(rows)]
        else:  # a memory of format 2 has its corrections at the end
            marked[list(takewhile(lambda row: identity(column[row]) in sources, reversed(range(len(column)))))] = True
        return marked

    def rows_with(self, index: str, texts: list[str], units: list[Unit]) -> list[set[int]]:
        """For each text, its newest rows, and the newest of those that also have its unit's context and key."""
        asked = pl.DataFrame([texts, [unit.context for unit in units], [unit.key for unit in units]], orient="col")
        found: list[set[int]] = [set() for _ in texts]
        for depth in (1, 2, 3) if any(unit.context or unit.key for unit in units) else (1,):
            if (index, depth) not in self._sorted:
                hashes = _hashes(self.entries.select(_INDEXED[index], "context", "name"), depth)
                self._sorted[index, depth] = np.sort(hashes), np.argsort(hashes, kind="stable")
            (hashes, order), wanted = self._sorted[index, depth], _hashes(asked, depth)
            starts, ends = (np.searchsorted(hashes, wanted, side) for side in ("left", "right"))
            for place in np.flatnonzero(ends > starts):
                found[place].update(order[max(starts[place], ends[place] - MAX_CANDIDATES) : ends[place]].tolist())
        return found


def _hashes(table: pl.DataFrame, columns: int) -> np.ndarray:
    return table.select(pl.concat_str(table.columns[:columns], separator="\0").hash()).to_series().to_numpy()


@dataclass(frozen=True)
class Memory:
    """Several tables, of which a later one outranks an earlier one."""

    preparation: Preparation
    tables: tuple[MemoryTable, ...] = ()
    hidden: dict[MemoryTable, np.ndarray] = field(default_factory=dict)

    def with_entries(self, entries: pl.DataFrame, is_shipped: bool = False) -> Self:
        if not len(entries):
            return self
        # A memory of format 2 has only the first few columns.
        defaults = {name: pl.lit(value, _SCHEMA[name]) for name, value in Approved._field_defaults.items()}
        entries = entries.with_columns(**{name: value for name, value in defaults.items() if name not in entries})
        table = MemoryTable(entries.select(*_SCHEMA, pl.exclude(_SCHEMA)), is_shipped)
        return replace(self, tables=(*self.tables, table))

    def with_units(self, units: Iterable[Unit]) -> Self:
        return self.with_entries(entries_of(chunks_of(map(Pair.of, units), "the translations"), self.preparation))

    def with_file(self, path: Path, languages: tuple[str, str], is_shared: bool = False) -> Self:
        if path.name == CORRECTIONS and path.is_file():
            return self.corrected(Ledger(path, languages).read())
        return self.with_entries(entries_of(read_file(path, languages, is_shared=is_shared), self.preparation))

    def corrected(self, corrections: Mapping[str, Entry], earlier: "Memory | None" = None) -> Self:
        """With today's corrections in place of those that the model was trained with.

        `earlier` is what an earlier call gave. Its corrections need not be parsed again.
        """
        pairs = _chunk([(each.key, each.value) for each in corrections.values() if each.value])
        tables = earlier.tables[len(self.tables) :] if earlier else ()
        known = pl.concat([pl.DataFrame(schema=_SCHEMA), *(table.entries for table in tables)])
        new = entries_of([pairs.join(known, pairs.columns, "anti")], self.preparation)
        entries = pairs.join(pl.concat([known, new]), pairs.columns, maintain_order="left")
        outdated = {table: table.corrections_of(corrections) for table in self.tables if table.is_shipped}
        return replace(self, hidden=self.hidden | outdated).with_entries(entries)

    def entries(self) -> pl.DataFrame:
        """All that can be found, as one table."""
        shown = (
            each.entries.filter(~self.hidden[each]) if each in self.hidden else each.entries for each in self.tables
        )
        return pl.concat([pl.DataFrame(schema=_SCHEMA), *shown], how="diagonal").select(*_SCHEMA)

    def hiding(self, pairs: pl.DataFrame) -> Self:
        """The same memory without these pairs, for scoring them."""
        hashes = pair_hashes(pairs).implode()
        return replace(self, hidden={table: table.entries["pair"].is_in(hashes).to_numpy() for table in self.tables})

    @cached_property
    def typography(self) -> Typography:
        return Typography.of(sum((table.habits for table in self.tables), Counter()))

    def written(self, texts: list[str], units: list[Unit]) -> list[Hit | None]:
        """The entries whose source is written just so."""
        return self._look_up("written", [text.strip() for text in texts], units, [[] for _ in texts])

    def exact(self, sources: list[Masked], units: list[Unit]) -> list[Hit | None]:
        """The entries whose source has these words, whatever its codes are."""
        codes = [[code.text for code in (*source.placeholders, *source.tag_codes)] for source in sources]
        return self._look_up("key", [source.text for source in sources], units, codes)

    def _look_up(self, index: str, texts: list[str], units: list[Unit], codes: list[list[str]]) -> list[Hit | None]:
        candidates: list[list[tuple[int, Approved]]] = [[] for _ in texts]
        for rank, table in enumerate(self.tables if texts else ()):
            hidden = self.hidden.get(table)
            for own, rows in zip(candidates, table.rows_with(index, texts, units), strict=True):
                own += [(rank, table.entry(row)) for row in sorted(rows) if hidden is None or not hidden[row]]
        return [_best(*each) if each[0] else None for each in zip(candidates, units, codes, strict=True)]

    def near(self, texts: list[str], not_equal: bool = False) -> list[Match | None]:
        best: list[tuple[MemoryTable, int, float] | None] = [None] * len(texts)
        for table in self.tables if texts else ():
            for place, found in enumerate(table.index.best(texts, MIN_MATCH, self.hidden.get(table), not_equal)):
                if found and found[1] >= (before[2] if (before := best[place]) else 0):
                    best[place] = table, *found
        return [self._match(each[0].entry(each[1]), each[2]) if each else None for each in best]

    def _match(self, entry: Approved, similarity: float) -> Match:
        return Match(*self.preparation.pair(entry.source, entry.target, entry.is_xml), similarity)


def _chunk(pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
    return pl.DataFrame(pairs, {"source": pl.String, "target": pl.String}, orient="row")


def _best(candidates: list[tuple[int, Approved]], unit: Unit, codes: list[str]) -> Hit:
    """`candidates` are in their order, each with the rank of its table."""

    def fits_form(entry: Approved) -> bool:  # a pair that names no form is a singular or the usual plural
        return unit.form in (None, entry.form) or (entry.form is None and unit.form in (0, 1))

    def merit(table: int, entry: Approved) -> tuple[int, ...]:
        return (
            fits_form(entry),
            bool(unit.context) and entry.context == unit.context,
            sum(code in entry.source for code in codes),
            table,
            entry.context == unit.context,
            entry.form == unit.form,
            entry.name == unit.key,
            [entry.source] == unit.source,
        )

    top = max(merit(*each) for each in candidates)
    *others, best = (entry for table, entry in candidates if merit(table, entry) == top)
    rivals = [each.target for each in others if (each.source, each.form) == (best.source, best.form)]
    known = best.target.split(), best.source.split()  # a copy of the source was only left untranslated
    doubts = [f"the memory also has: {text[:60]}" for text in rivals if text.split() not in known][-1:]
    if not fits_form(best):
        doubts.append("taken from another plural form")
    if unit.context and best.context not in ("", unit.context):
        doubts.append(f"taken from another context: {best.context[:60]}")
    return Hit(best, doubts)
