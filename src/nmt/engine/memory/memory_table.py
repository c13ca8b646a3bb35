"""One table of a memory's entries, and its Parquet file. It is kept as Arrow, so that loading touches few of them."""

import json
import zlib
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
import regex
from arro3.core import Array, DataType, RecordBatch, Table
from arro3.io import read_parquet, write_parquet

from nmt.engine.formats.base.ledger import CorrectionScope, identity
from nmt.engine.formats.base.pairs import Approved
from nmt.engine.memory.index import Index, hashed_words
from nmt.engine.text.normalize import SPACES, tidy
from nmt.engine.text.typography import Counts, count_habits
from nmt.engine.text.units import Unit

MAX_CANDIDATES = 50  # of one source, from each index
TYPOGRAPHY_SAMPLE = 20_000
_TYPES = {"is_xml": DataType.bool(), "form": DataType.int8(), "pair": DataType.uint64()}
_COLUMNS = {name: _TYPES.get(name, DataType.large_string()) for name in ("key", *Approved._fields, "pair")}
IS_CORRECTION = "is_correction"  # a further column of a model's memory
# A file has the column of its index and the counts of its habits. Where they are missing, they are worked out.
WORDS, HABITS = "words", "habits"
_NO_LETTER = regex.compile(r"[^\p{L}\p{N}\p{M}]+")


def pair_hash(*sides: str) -> int:
    """Equal for pairs that differ only in case and punctuation, as in frames.folding."""
    folded = (
        _NO_LETTER.sub("", side.lower()).replace("ß", "ss").replace("ς", "σ") or side for side in map(tidy, sides)
    )
    source, target = (zlib.crc32(side.encode()) for side in folded)
    return source << 32 | target


@dataclass(frozen=True, eq=False)
class MemoryTable:
    """The newest entry is the last."""

    columns: RecordBatch
    is_shipped: bool = False
    """Whether it is the model's own."""
    are_corrections: bool = False
    _sorted: dict[tuple[str, int], tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]]) -> Self:
        """Each row has an entry's key, its fields and the hash of its pair."""
        kinds = enumerate(_COLUMNS.items())
        return cls(
            RecordBatch.from_pydict({name: Array([row[place] for row in rows], kind) for place, (name, kind) in kinds})
        )

    @classmethod
    def joined(cls, tables: Iterable["MemoryTable"]) -> Self:
        if not (filled := [each.columns for each in tables if len(each)]):
            return cls.of([])
        batches = [RecordBatch.from_pydict({name: each[name] for name in _COLUMNS}) for each in filled]
        return cls(Table.from_batches(batches).combine_chunks().to_batches()[0])

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = read_parquet(path, batch_size=2**31).read_all()
        if not len(stored):
            return cls.of([])
        arrays: dict[str, Any] = {name: stored[name].combine_chunks() for name in stored.column_names}
        for name, kind in _COLUMNS.items():  # a memory of format 2 has only the first few
            own = arrays[name] if name in arrays else Array([Approved._field_defaults[name]] * len(stored), kind)
            arrays[name] = own.cast(kind)
        return cls(RecordBatch.from_pydict(arrays, metadata=stored.schema.metadata_str), is_shipped=True)

    def write(self, path: Path, corrections: int) -> None:
        """That many of the last entries are the project's corrections."""
        marks = Array([row >= len(self) - corrections for row in range(len(self))], DataType.bool())
        columns = self.columns.append_column(WORDS, Array(self._words(), DataType.large_binary()))
        columns = columns.append_column(IS_CORRECTION, marks)
        schema = columns.schema.with_metadata({HABITS: json.dumps(sorted(self.habits.items()))})
        write_parquet(columns.with_schema(schema), path, compression="zstd(3)", dictionary_enabled=False)

    def __len__(self) -> int:
        return self.columns.num_rows

    def values(self, name: str) -> list[Any]:
        values: Any = self.columns[name].to_pylist()
        return values

    def taken(self, rows: Iterable[int]) -> Self:
        return type(self)(self.columns.take(Array(np.fromiter(rows, np.int64))))

    def _words(self) -> list[bytes]:
        return self.values(WORDS) if WORDS in self.columns.column_names else hashed_words(self.values("key"))

    @cached_property
    def index(self) -> Index:
        keys = self.columns["key"]
        return Index(self._words(), lambda row: keys[row].as_py())

    @cached_property
    def habits(self) -> Counts:
        if stored := self.columns.schema.metadata_str.get(HABITS):
            return Counter({(habit, spelling): count for (habit, spelling), count in json.loads(stored)})
        return count_habits(self.values("target")[:: len(self) // TYPOGRAPHY_SAMPLE + 1])

    @cached_property
    def _fields(self) -> list[Array]:
        return [self.columns[name] for name in Approved._fields]

    def entry(self, row: int) -> Approved:
        return Approved(*[column[row].as_py() for column in self._fields])

    def rows(self, *names: str) -> Iterator[tuple[Any, ...]]:
        return zip(*map(self.values, names), strict=True)

    @cached_property
    def _is_correction(self) -> np.ndarray:
        if IS_CORRECTION in self.columns.column_names:
            return np.asarray(self.columns[IS_CORRECTION].to_numpy())
        return np.full(len(self), self.are_corrections)

    @cached_property
    def confined(self) -> np.ndarray:
        """Marks the corrections that were made for one context. They say nothing about another."""
        marked = self._is_correction.copy()
        rows = np.flatnonzero(marked)
        marked[rows] = [bool(self.columns["context"][row].as_py()) for row in rows.tolist()]
        return marked

    def holds_for(self, row: int, unit: Unit) -> bool:
        return not self.confined[row] or self.entry(row).context == unit.context

    def _identity(self, row: int) -> str:
        entry = self.entry(row)
        return identity(entry.source, CorrectionScope(entry.context, entry.form))

    def corrections_of(self, identities: Container[str]) -> np.ndarray:
        """Marks the rows that training took from the project's corrections of these sources."""

        def is_corrected(row: int) -> bool:
            return self._identity(row) in identities

        marked = np.zeros(len(self), bool)
        if IS_CORRECTION in self.columns.column_names:
            marked[list(filter(is_corrected, np.flatnonzero(self._is_correction).tolist()))] = True
        elif self.is_shipped:  # a memory of format 2 has its corrections at the end
            marked[list(takewhile(is_corrected, reversed(range(len(self)))))] = True
        return marked

    def replaced_by(self, corrections: "MemoryTable") -> np.ndarray:
        """Marks the rows that have a corrected source with its codes spelt otherwise, and would fit better by that."""
        marked = np.zeros(len(self), bool)
        coded = {row: key for row, (source, key) in enumerate(corrections.rows("source", "key")) if source != key}
        units = [Unit([], context=corrections.entry(row).context) for row in coded]
        for row, rivals in zip(coded, self.rows_with("key", list(coded.values()), units) if coded else (), strict=True):
            marked[[rival for rival in rivals if self._identity(rival) == corrections._identity(row)]] = True
        return marked

    def rows_with(self, index: str, texts: list[str], units: list[Unit]) -> list[set[int]]:
        """For each text, its newest rows, and the newest of those that also have its unit's context and key.

        `index` is `key`, or `written` for the source as it was written.
        """
        asked = [texts, [unit.context for unit in units], [unit.key for unit in units]]
        found: list[set[int]] = [set() for _ in texts]
        for depth in (1, 2, 3) if any(unit.context or unit.key for unit in units) else (1,):
            if (index, depth) not in self._sorted:
                first = self.values("key") if index == "key" else self._written()
                hashes = _hashes([first, *map(self.values, ("context", "name")[: depth - 1])])
                self._sorted[index, depth] = np.sort(hashes), np.argsort(hashes, kind="stable")
            (hashes, order), wanted = self._sorted[index, depth], _hashes(asked[:depth])
            starts, ends = (np.searchsorted(hashes, wanted, side) for side in ("left", "right"))
            for place in np.flatnonzero(ends > starts):
                found[place].update(order[max(starts[place], ends[place] - MAX_CANDIDATES) : ends[place]].tolist())
        return found

    def _written(self) -> list[str]:
        sides = zip(self.values("source_markup"), self.values("source"), strict=True)
        return [(markup or source).strip(SPACES) for markup, source in sides]


def _hashes(columns: list[list[str]]) -> np.ndarray:
    return np.fromiter(map(hash, zip(*columns, strict=True)), np.int64, len(columns[0]))
