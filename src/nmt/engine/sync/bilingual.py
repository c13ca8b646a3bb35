"""Files that have each translation beside its source: PO, XLIFF and Xcode's catalogs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from nmt.engine.formats.base.document import Bilingual, Translations, edited
from nmt.engine.formats.base.markup import escaped
from nmt.engine.sync.history import History, with_records
from nmt.engine.sync.keyed import Neighbours
from nmt.engine.sync.lock import END, MEMORY, LockEntry, layout_of, with_line_feeds
from nmt.engine.sync.strings import Bundle, Status, String
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.segment import Parts, spelt, text_of
from nmt.engine.text.units import Outcome, State, Unit


class SideBySide(Bundle):
    source: Bilingual
    target: Bilingual | None

    def __init__(self, source: Bilingual, target: Bilingual | None, history: History, neighbours: Neighbours) -> None:
        self.source, self.target = source.template() if source.text else source, target
        self._merged = self.source.merged_into(target) if source.text else target or source
        self._present = _by_key(target) if target and target.text else {}
        self._units = self._present if self._merged is target else _by_key(self._merged)
        strings = [each for each in self._strings(neighbours) if not neighbours.ignores(each.key)]
        records = [each for each in history.records if each.key != END]
        self.strings = list(map(history.judge, with_records(strings, records)))
        self._clear_shared_marks()
        self.set_aside = list(map(history.judge, with_records(list(self._obsolete(records)), records)))
        self.is_laid_out = all(each.stated_source in (None, each.source) for each in self.strings if each.source)
        frame = self._frame_of(target) if history.records else None
        self.frame = frame if frame in history.records else None

    @cached_property
    def _source_units(self) -> dict[str, Unit]:
        return {self.source.entry_of(unit): unit for unit in self.source.units if unit.state is not State.OBSOLETE}

    def _strings(self, neighbours: Neighbours) -> Iterator[String]:
        for key, unit in self._units.items():
            theirs = self._present.get(key)
            source = _text(unit, unit.source) if self._merged.entry_of(unit) in self._source_units else None
            if theirs and not theirs.is_open:
                yield _string(key, source, theirs)
            elif unit.is_open and source is not None and not neighbours.inherits(key):
                yield String(key, source, None)

    def _clear_shared_marks(self) -> None:
        """A PO entry is marked for review as a whole, though the machine may have written only one of its forms."""
        entries = {each: self._merged.entry_of(self._units[each.key]) for each in self.strings}
        marked = {entries[each] for each in self.strings if each.text is not None and not each.is_persons}
        for string in self.strings:
            if string.is_persons and string.state is State.DRAFT and entries[string] in marked:
                string.state = None

    def _obsolete(self, records: list[LockEntry]) -> Iterator[String]:
        """Those that nmt still needs: the last run saw them in use, or their source is back."""
        known, missing = {each.key for each in records}, {each.key for each in self.strings if each.text is None}
        for unit in (each for each in (self.target.units if self.target else ()) if each.state is State.OBSOLETE):
            key = self.source.key_of(unit)
            if (key in missing or (key in known and key not in self._present)) and text_of(unit.target or []):
                yield _string(key, _text(unit, unit.source), unit)

    @staticmethod
    def _frame_of(document: Bilingual | None) -> LockEntry | None:
        if not document or document.has_all_languages:
            return None
        return LockEntry(END, "", "", MEMORY, layout_of(document.tree().frame()))

    @property
    def is_nmts(self) -> bool:
        assert self.target
        has_notes = any(self.target.remains(node, False) for node in self.target.tree().strings)
        written = sum(not unit.is_open for unit in self._present.values())
        return bool(self.frame) and sum(not each.is_persons for each in self.strings) == written and not has_notes

    def _of_source(self, key: str) -> Unit | None:
        return self._source_units.get(self._merged.entry_of(self._units[key])) if key in self._units else None

    def _limit(self, key: str, unit: Unit) -> int | None:
        """The programmer sets it in the source, and an entry that is there does not get it."""
        return (self._of_source(key) or unit).max_length or unit.max_length

    def position(self, string: String) -> int:
        if self.target and string.text is not None and string.key in self._present:
            return self.target.span(self._present[string.key])[0]
        return self.source.span(unit)[0] if (unit := self._of_source(string.key)) else 0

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

    def rewritten(self, opened: set[String], translations: Translations) -> tuple[bytes, dict[String, str]]:
        for string in (each for each in self.strings if each.text is not None and each not in opened):
            if (unit := self._units[string.key]).is_open:  # its entry was replaced, as it has another source now
                parts = self.pair(string.key, string.source or "", string.text or "").target or []
                is_approved = string.state is State.DONE and string.status is Status.CURRENT
                translations = translations | {unit: Outcome(parts, is_approved=is_approved, is_source=True)}
        order = {unit: place for place, unit in enumerate(self._merged.units)}
        edits = self._merged.edits(dict(sorted(translations.items(), key=lambda each: order[each[0]])))
        done = replace(self._merged, text=edited(self._merged.text, edits))
        units = _by_key(done)
        if leaving := self._leaving_entries():
            done = done.without(unit for unit in units.values() if done.entry_of(unit) in leaving)
        if self.frame or not self.target:
            self.frame = self._frame_of(done)
        texts = {each: _text(units[each.key], units[each.key].target or []) for each in opened if each.key in units}
        return self.encoded(done), texts

    def _leaving_entries(self) -> set[str]:
        """One stays while any of its plural forms does."""
        statuses = defaultdict(set)
        for string in self.strings:
            statuses[self._merged.entry_of(self._units[string.key])].add(string.status)
        return {entry for entry, own in statuses.items() if own == {Status.REMOVED}}


def _by_key(document: Bilingual) -> dict[str, Unit]:
    return {document.key_of(unit): unit for unit in document.units if unit.state is not State.OBSOLETE}


def _text(unit: Unit, parts: Parts) -> str:
    return with_line_feeds(spelt(parts, escaped) if unit.is_xml else text_of(parts))


def _string(key: str, source: str | None, unit: Unit) -> String:
    return String(
        key,
        source,
        _text(unit, unit.target or []),
        state=unit.state,
        stated_source=_text(unit, unit.source),
        is_aligned=not unit.is_own_shape,
        is_fixed=unit.is_own_shape,
    )
