"""Files whose strings have keys. A translation is edited in place, so its own comments and order stay."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from nmt.formats.document import Bilingual, Document, Translations, edited
from nmt.formats.markup import escaped
from nmt.formats.repository.lock import Record
from nmt.formats.repository.strings import Bundle, Status, String
from nmt.formats.resource import Resource
from nmt.formats.tree import Node
from nmt.system.errors import NmtError
from nmt.text import languages
from nmt.text.markup import Format, Syntax
from nmt.text.segment import Parts, spelt, text_of
from nmt.text.units import State, Unit


def _with_records(strings: list[String], records: list[Record]) -> list[String]:
    """A merge may leave several for one key. In a list, a string may have moved together with its source."""
    by_key: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_key[record.key].append(record)
    by_texts = None
    for string in strings:
        own = by_key.get(string.key, [])
        string.record = own[0] if own else None
        if own[1:]:
            string.record = max(own, key=lambda each: (each.text == string.text, each.source == string.source))
        if string.status is Status.STALE or (records and not own):
            by_texts = by_texts or {(each.source, each.text): each for each in records}
            string.record = by_texts.get((string.source or "", string.text or ""), string.record)
    return strings


class Monolingual(Bundle):
    source: Resource
    target: Resource | None

    def __init__(self, source: Resource, target: Resource | None, records: list[Record]) -> None:
        self.source, self.target, self._own = source, target, source.skeleton
        self._units: dict[String, Unit] = {}
        wanted, present = self._own.leaves, target.leaves if target else {}
        if target and not records:
            present = self._adopted(target)
        strings = []
        for key, node in wanted.items():
            theirs = present.get(key)
            if theirs and (theirs.text or not node.text):
                strings.append(String(key, node.text, theirs.text, None, theirs.value[0]))
            else:
                strings.append(String(key, node.text, None, None, source.span(Unit([], key=key))[0]))
        if present.keys() - wanted.keys():
            kept = self._merged.leaves if wanted else {}
            strings += [
                String(key, None, node.text, None, node.value[0]) for key, node in present.items() if key not in kept
            ]
        self.strings = _with_records(strings, records)
        if target:
            self.is_laid_out = self._own.nodes.keys() <= target.nodes.keys() or self._merged.text == target.text

    def _adopted(self, target: Resource) -> dict[str, Node]:
        if uneven := self._own.uneven_lists(target):
            line = target.line_of(target.nodes[uneven[0]].end - 1)
            raise NmtError(
                f"{target.name}:{line}: the list {uneven[0]} has another length than its source, so its items cannot "
                "be matched. Add or remove one, or delete the list."
            )
        texts = [
            (node.text, self.source.leaves[key].text)
            for key, node in target.leaves.items()
            if key in self.source.leaves
        ]
        is_copy = len(texts) > 1 and all(text == source for text, source in texts)
        return (
            {}
            if is_copy and languages.base(self.source.source_lang) != languages.base(self.source.target_lang)
            else target.leaves
        )

    @cached_property
    def _merged(self) -> Resource:
        return self.source.merged_into(self.target)

    def pair(self, key: str, source: str, text: str) -> Unit:
        return replace(self._own.unit(key, source, self._own.leaves.get(key)), target=self._own.parts(text))

    def units(self, string: String) -> list[Unit]:
        if string not in self._units:
            self._units[string] = self._own.unit(string.key, string.source or "", self._own.leaves[string.key])
        return [self._units[string]]

    def rewritten(self, strings: Collection[String], translations: Translations) -> tuple[Document, dict[str, str]]:
        merged = self._merged
        values: dict[str, tuple[Parts, Unit]] = {
            unit.key: (outcome.parts, unit) for unit, outcome in translations.items()
        }
        for string in self.strings:  # those of a list that was replaced whole
            if string.source is not None and string.key not in values and merged.leaves[string.key].text != string.text:
                values[string.key] = merged.parts(string.text or ""), self.units(string)[0]
        done = merged.with_text(merged.filled({merged.leaves[key]: value for key, value in values.items()}))
        return done, {key: node.text or "" for key, node in done.leaves.items()}


class SideBySide(Bundle):
    source: Bilingual
    target: Bilingual | None

    def __init__(self, source: Bilingual, target: Bilingual | None, records: list[Record]) -> None:
        self.source, self.target = source.template() if source.text else source, target
        self._merged = self.source.merged_into(target) if source.text else source
        self._present = present = _by_key(target) if target and target.text else {}
        self._units = present if self._merged is target else _by_key(self._merged)
        strings = []
        for key, unit in self._units.items():
            theirs = present.get(key)
            if theirs and not theirs.is_open:
                strings.append(_string(key, _text(unit, unit.source), theirs))
            elif unit.is_open:
                strings.append(String(key, _text(unit, unit.source), None, None))
        strings += [_string(key, None, unit) for key, unit in present.items() if key not in self._units]
        self.strings = _with_records(strings, records)

    @cached_property
    def _source_units(self) -> dict[str, Unit]:
        return {key.partition(" [")[0]: unit for key, unit in _by_key(self.source).items()}

    def _limit(self, key: str, unit: Unit) -> int | None:
        """The programmer sets it in the source, and an entry that is there does not get it."""
        return self._source_units.get(key.partition(" [")[0], unit).max_length or unit.max_length

    def position(self, string: String) -> int:
        if self.target and string.text is not None:
            return self.target.span(self._present[string.key])[0]
        return self.source.span(unit)[0] if (unit := self._source_units.get(string.key.partition(" [")[0])) else 0

    def pair(self, key: str, source: str, text: str) -> Unit:
        own = self._units.get(key) or Unit([], is_xml=any(unit.is_xml for unit in self._units.values()))
        limit = self._limit(key, own)
        if own.target and (_text(own, own.source), _text(own, own.target)) == (source, text):
            return replace(own, max_length=limit)
        sides: list[Parts] = [Syntax(Format.XML).split(each) if own.is_xml else [each] for each in (source, text)]
        return replace(own, source=sides[0], target=sides[1], markup=("", ""), max_length=limit)

    def units(self, string: String) -> list[Unit]:
        unit = self._units[string.key]
        unit.max_length = self._limit(string.key, unit)
        return [unit]

    def rewritten(self, strings: Collection[String], translations: Translations) -> tuple[Document, dict[str, str]]:
        order = {unit: place for place, unit in enumerate(self._merged.units)}
        edits = self._merged.edits(dict(sorted(translations.items(), key=lambda each: order[each[0]])))
        done = replace(self._merged, text=edited(self._merged.text, edits))
        return done, {key: _text(unit, unit.target or []) for key, unit in _by_key(done).items()}


def _by_key(document: Bilingual) -> dict[str, Unit]:
    return {document.key_of(unit): unit for unit in document.units if unit.state is not State.OBSOLETE}


def _text(unit: Unit, parts: Parts) -> str:
    return spelt(parts, escaped) if unit.is_xml else text_of(parts)


def _string(key: str, source: str | None, unit: Unit) -> String:
    text = None if unit.is_open else _text(unit, unit.target or [])
    return String(key, source, text, None, 0, unit.state, _text(unit, unit.source))
