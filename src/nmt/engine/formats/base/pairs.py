"""Chunks of pairs. Beside `source` and `target`, a chunk has columns for what the translation memory needs too.

`source_xml` and `target_xml` have a pair's inline codes, as <g>, <x/> and <br/>. `approved` has, as JSON, the entries
of the memory that the pair stands for, exactly as they were written. They are null where the text says it all.
"""

import html
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from nmt.engine.formats.base.decoding import check_lengths
from nmt.engine.text.normalize import BREAKS, SPACES
from nmt.engine.text.segment import Code, Parts, plain, text_of
from nmt.engine.text.units import Unit

CHUNK_CHARACTERS = 2**23
APPROVED, LINE = "approved", "line"
Chunk = dict[str, list[Any]]  # by column
_BREAK = re.compile(BREAKS)


@dataclass
class Position:
    """Where a reader is in its file. One that cannot tell leaves it at 0."""

    line: int = 0


class Pair(NamedTuple):
    """A pair that units stand behind. A table's row is a plain tuple."""

    source: str
    target: str
    units: list[Unit]

    @classmethod
    def of(cls, unit: Unit) -> "Pair":
        return cls(_for_training(unit.source), _for_training(unit.target or []), [unit])

    def swapped(self) -> "Pair":
        units = [
            replace(each, source=each.target or [], target=each.source, markup=each.markup[::-1]) for each in self.units
        ]
        return Pair(self.target, self.source, units)


Pairs = Iterator[tuple[str, str] | Pair]


class Approved(NamedTuple):
    """An entry of a memory."""

    source: str
    target: str
    is_xml: bool = False
    context: str = ""
    name: str = ""
    """The unit's key."""
    form: int | None = None
    flag: str = ""
    source_markup: str = ""
    target_markup: str = ""

    @classmethod
    def of(cls, unit: Unit) -> "Approved":
        sides = unit.source, unit.target or []
        is_xml = any(isinstance(part, Code) for side in sides for part in side)
        source, target = map(as_xml if is_xml else text_of, sides)
        return cls(source, target, is_xml, unit.context, unit.key, unit.form, unit.syntax.flag, *unit.markup)

    def swapped(self) -> "Approved":
        return self._replace(
            source=self.target, target=self.source, source_markup=self.target_markup, target_markup=self.source_markup
        )


def _for_training(parts: Parts) -> str:
    return plain(parts) if len(parts) == 1 else re.sub(" {2,}", " ", plain(parts))


def as_xml(parts: Parts) -> str:
    return "".join(
        part.text if isinstance(part, Code) and part.is_tag else html.escape(text_of([part]), quote=False)
        for part in parts
    )


def chunk_of(pairs: Sequence[tuple[str, str]]) -> Chunk:
    return {"source": [source for source, _ in pairs], "target": [target for _, target in pairs]}


def chunks_of(pairs: Pairs, name: str, position: Position | None = None) -> Iterator[Chunk]:
    before = 0
    while True:
        sources: list[str] = []
        targets, entries, size = [], {}, 0
        lines = []
        for pair in pairs:
            if isinstance(pair, Pair) and not _says_all(*pair[:2], own := list(map(Approved.of, pair.units))):
                entries[len(sources)] = own
            elif _BREAK.search(pair[0].strip(SPACES) + pair[1].strip(SPACES)):  # which reading takes out
                entries[len(sources)] = [Approved(*pair[:2])]
            sources.append(pair[0])
            if position and position.line:
                lines.append(position.line)
            targets.append(pair[1])
            size += len(pair[0]) + len(pair[1]) + 32
            if size > CHUNK_CHARACTERS:
                break
        if not sources:
            return
        for side in (sources, targets):
            check_lengths(side, f"{name}, pair", before)
        before += len(sources)
        yield (
            {"source": sources, "target": targets}
            | _entry_columns(entries, len(sources))
            | ({LINE: lines} if lines else {})
        )


def _says_all(source: str, target: str, entries: list[Approved]) -> bool:
    is_tidy = all(side == unicodedata.normalize("NFC", side.strip()) for side in (source, target))
    return is_tidy and entries == [Approved(source, target)]


def _entry_columns(entries: dict[int, list[Approved]], rows: int) -> Chunk:
    in_xml = {row: own[0] for row, own in entries.items() if own and own[0].is_xml}
    columns = {
        "source_xml": {row: entry.source for row, entry in in_xml.items() if "<" in entry.source},
        "target_xml": {row: entry.target for row, entry in in_xml.items() if "<" in entry.target},
        APPROVED: {row: json.dumps(own, ensure_ascii=False) for row, own in entries.items() if own},
    }
    if not (columns["source_xml"] or columns["target_xml"]):
        columns = {APPROVED: columns[APPROVED]} if columns[APPROVED] else {}
    return {name: list(map(own.get, range(rows))) for name, own in columns.items()}


def entries_in(row: dict[str, str | None]) -> list[Approved]:
    if stored := row.get(APPROVED):
        return [Approved(*entry) for entry in json.loads(stored)]
    source, target = row["source"] or "", row["target"] or ""
    if row.get("source_xml") or row.get("target_xml"):  # raw data of format 2
        escaped = (row.get(f"{side}_xml") or html.escape(row[side] or "", quote=False) for side in ("source", "target"))
        return [Approved(next(escaped), next(escaped), is_xml=True)]
    return [Approved(source, target)] if source and target else []


def swapped(chunk: Chunk) -> Chunk:
    names = {"source": "target", "target": "source", "source_xml": "target_xml", "target_xml": "source_xml"}
    chunk = {name: chunk[names.get(name, name)] for name in chunk}
    if APPROVED not in chunk:
        return chunk
    stored = [text and json.dumps([Approved(*each).swapped() for each in json.loads(text)]) for text in chunk[APPROVED]]
    return chunk | {APPROVED: stored}
