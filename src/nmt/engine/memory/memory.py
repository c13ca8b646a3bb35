"""Translation memories: a model's own, and those that the user adds."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from nmt.engine.formats.base.ledger import Entry
from nmt.engine.formats.base.pairs import Approved, Chunk, Pair, chunks_of, entries_in
from nmt.engine.formats.corpora.corrections import CORRECTIONS
from nmt.engine.formats.reading import read_file
from nmt.engine.memory.ledgers import Ledger
from nmt.engine.memory.memory_table import MemoryTable, pair_hash
from nmt.engine.text.access_keys import take_access_key
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.masking import Masked, mask, mask_pair
from nmt.engine.text.plurals import CATEGORIES
from nmt.engine.text.segment import Parts
from nmt.engine.text.typography import Typography
from nmt.engine.text.units import Unit

MIN_MATCH = 0.5
_FORM = re.compile(rf"[._/](?:{'|'.join(CATEGORIES)})$")


@dataclass(frozen=True)
class NearMatch:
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


def entries_of(chunks: Iterable[Chunk], preparation: Preparation) -> MemoryTable:
    """Of equal entries, the last one stays."""
    tables, hashes = [], []
    for chunk in chunks:
        rows = []
        for row in (dict(zip(chunk, cells, strict=True)) for cells in zip(*chunk.values(), strict=True)):
            pair = pair_hash(row["source"], row["target"])
            for entry in entries_in(row):
                rows.append((preparation.key(entry.source, entry.is_xml), *entry, pair))
                hashes.append(hash(entry))
        tables.append(MemoryTable.of(rows))
    return MemoryTable.joined(tables).taken(sorted({each: row for row, each in enumerate(hashes)}.values()))


@dataclass(frozen=True)
class Memory:
    """Several tables, of which a later one outranks an earlier one."""

    preparation: Preparation
    tables: tuple[MemoryTable, ...] = ()
    hidden: dict[MemoryTable, np.ndarray] = field(default_factory=dict)

    def with_entries(self, table: MemoryTable) -> Self:
        return replace(self, tables=(*self.tables, table)) if len(table) else self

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
        entries = [
            Approved(each.key, each.value, context=each.scope.context, form=each.scope.form)
            for each in corrections.values()
            if each.value
        ]
        known = MemoryTable.joined(earlier.tables[len(self.tables) :] if earlier else ())
        parsed = {
            (source, target): (key, pair) for source, target, key, pair in known.rows("source", "target", "key", "pair")
        }
        rows = []
        for entry in entries:
            key, pair = parsed.get(entry[:2]) or (self.preparation.key(entry.source), pair_hash(*entry[:2]))
            rows.append((key, *entry, pair))
        table = replace(MemoryTable.of(rows), are_corrections=True)
        outdated = {each: each.corrections_of(corrections) | each.replaced_by(table) for each in self.tables}
        hidden = {each: rows | self.hidden.get(each, False) for each, rows in outdated.items()}
        return replace(self, hidden=hidden).with_entries(table)

    def entries(self) -> MemoryTable:
        """All that can be found, as one table."""
        return MemoryTable.joined(
            each.taken(np.flatnonzero(~self.hidden[each])) if each in self.hidden else each for each in self.tables
        )

    def hiding(self, pairs: Iterable[tuple[str, str]]) -> Self:
        """The same memory without these pairs, for scoring them."""
        hashes = np.array([pair_hash(*pair) for pair in pairs], np.uint64)
        hidden = {each: np.isin(each.columns["pair"].to_numpy(), hashes) for each in self.tables}
        return replace(self, hidden={each: rows | self.hidden.get(each, False) for each, rows in hidden.items()})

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

    def has(self, texts: list[str]) -> list[bool]:
        keys = [self.preparation.key(text.strip()) for text in texts]
        return list(map(bool, self._look_up("key", keys, [Unit([text]) for text in texts], [[] for _ in texts])))

    def _look_up(self, index: str, texts: list[str], units: list[Unit], codes: list[list[str]]) -> list[Hit | None]:
        candidates: list[list[tuple[int, Approved]]] = [[] for _ in texts]
        for rank, table in enumerate(self.tables if texts else ()):
            hidden = self.hidden.get(table)
            for own, unit, rows in zip(candidates, units, table.rows_with(index, texts, units), strict=True):
                visible = (row for row in sorted(rows) if hidden is None or not hidden[row])
                own += [(rank, table.entry(row)) for row in visible if table.holds_for(row, unit)]
                own[:] = [each for each in own if _may_serve(each[1], unit)]
        return [_best(*each) if each[0] else None for each in zip(candidates, units, codes, strict=True)]

    def near(self, texts: list[str]) -> list[NearMatch | None]:
        best: list[tuple[MemoryTable, int, float] | None] = [None] * len(texts)
        for table in self.tables if texts else ():
            hidden = table.confined | self.hidden.get(table, False)
            for place, found in enumerate(table.index.best(texts, MIN_MATCH, hidden)):
                if found and found[1] >= (before[2] if (before := best[place]) else 0):
                    best[place] = table, *found
        return [self._match(each[0].entry(each[1]), each[2]) if each else None for each in best]

    def _match(self, entry: Approved, similarity: float) -> NearMatch:
        return NearMatch(*self.preparation.pair(entry.source, entry.target, entry.is_xml), similarity)


def _may_serve(entry: Approved, unit: Unit) -> bool:
    """In an app's strings, a plural form is written for its own key's sentence, and a lone sign for its key's use."""
    if not unit.syntax.platform or (entry.name and _FORM.sub("", entry.name) == _FORM.sub("", unit.key)):
        return True
    is_form = bool(entry.name) and (entry.form is not None or bool(_FORM.search(entry.name)))
    is_same_message = entry.name == unit.key and entry.context == unit.context  # in gettext, the source is the key
    return not is_form and (is_same_message or any(map(str.isalnum, entry.source)))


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
