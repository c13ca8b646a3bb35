"""Files that have each translation beside its source: PO, XLIFF and Xcode's catalogs."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from nmt.formats.document import Bilingual, Document, Translations, edited
from nmt.formats.markup import escaped
from nmt.formats.repository.lock import PERSON, Record
from nmt.formats.repository.strings import Bundle, String, with_records
from nmt.text.markup import Format, Syntax
from nmt.text.segment import Parts, spelt, text_of
from nmt.text.units import Outcome, State, Unit


class SideBySide(Bundle):
    source: Bilingual
    target: Bilingual | None

    def __init__(self, source: Bilingual, target: Bilingual | None, records: list[Record]) -> None:
        self.source, self.target = source.template() if source.text else source, target
        self._merged = self.source.merged_into(target) if source.text else source
        present = _by_key(target) if target and target.text else {}
        self._present = dict(present)
        self._units = present if self._merged is target else _by_key(self._merged)
        strings = []
        for key, unit in self._units.items():
            theirs = present.get(key)
            if theirs and not theirs.is_open:
                strings.append(_string(key, _text(unit, unit.source), theirs))
            elif unit.is_open:
                strings.append(String(key, _text(unit, unit.source), None, None))
        strings += [_string(key, None, unit) for key, unit in present.items() if key not in self._units]
        self.strings = with_records(strings, records)
        self.strings += with_records(list(self._obsolete(records)), records)

    def _obsolete(self, records: list[Record]) -> Iterator[String]:
        """People's texts that the file's own tools have set aside or removed, while nmt still needs them."""
        known, missing = {each.key: each for each in records}, {each.key for each in self.strings if each.text is None}
        for unit in (each for each in (self.target.units if self.target else ()) if each.state is State.OBSOLETE):
            key = self.source.key_of(unit)
            if (key in missing or (key in known and key not in self._present)) and text_of(unit.target or []):
                self._present[key] = unit
                yield _string(key, None, unit)
        for record in (each for each in records if self.source.has_all_languages and each.by == PERSON):
            if record.key not in self._present:
                yield String(record.key, None, record.text, record)

    @cached_property
    def _source_units(self) -> dict[str, Unit]:
        return {key.partition(" [")[0]: unit for key, unit in _by_key(self.source).items()}

    def _limit(self, key: str, unit: Unit) -> int | None:
        """The programmer sets it in the source, and an entry that is there does not get it."""
        return self._source_units.get(key.partition(" [")[0], unit).max_length or unit.max_length

    def position(self, string: String) -> int:
        if self.target and string.text is not None and string.key in self._present:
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
        for string in (each for each in self.strings if each.source is not None and each not in strings):
            if (unit := self._units[string.key]).is_open:  # its entry was replaced for another plural form's sake
                parts = self.pair(string.key, string.source or "", string.text or "").target or []
                translations = translations | {unit: Outcome(parts, is_approved=string.state is State.DONE)}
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
