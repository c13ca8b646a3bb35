"""A source file beside one of its translations, and what each string needs."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from nmt.formats.document import Document, Translations
from nmt.formats.repository.lock import MEMORY, PERSON, Record
from nmt.text.units import State, Unit


class Status(StrEnum):
    CURRENT = "current"
    MISSING = "missing"
    STALE = "stale"
    REMOVED = "removed"


@dataclass(slots=True, eq=False)
class String:
    key: str
    source: str | None
    """None if only the translation has it."""
    text: str | None
    """None if the translation lacks it."""
    record: Record | None
    position: int = 0
    """In the translation, or in the source if it is missing."""
    state: State | None = None
    """As a bilingual file marks it."""
    stated_source: str | None = None
    """The source that such a file has beside the text."""
    layout: str = ""
    is_aligned: bool = True
    """Whether its text is known to translate just its source."""

    @property
    def written_for(self) -> str | None:
        return self.record.source if self.record else self.stated_source or self.source

    @property
    def status(self) -> Status:
        if self.source is None:
            return Status.REMOVED
        if self.text is None:
            return Status.MISSING
        return Status.CURRENT if self.written_for == self.source else Status.STALE

    @property
    def is_persons(self) -> bool:
        """A person wrote it, changed it, or marked the machine's text as finished."""
        if self.text is None or not (record := self.record):
            return self.text is not None
        is_confirmed = self.state is State.DONE and record.by != MEMORY
        return record.by == PERSON or self.text != record.text or is_confirmed

    @property
    def is_reviewed(self) -> bool:
        """A draft that was there before the first run may be another machine's."""
        is_old_draft = self.state is State.DRAFT and (
            not self.record or (self.record.by, self.record.text) == (PERSON, self.text)
        )
        return self.is_persons and self.is_aligned and not is_old_draft


class Bundle:
    source: Document
    target: Document | None
    strings: list[String]
    is_laid_out: bool = True
    """Whether the translation has all that the source has beside its strings."""
    is_untouched: bool = True
    """Whether people have added nothing to the translation beside its strings."""

    def position(self, string: String) -> int:
        return string.position

    def pair(self, key: str, source: str, text: str) -> Unit | None:
        """With its target, if the two make a pair."""
        raise NotImplementedError

    def units(self, string: String) -> list[Unit]:
        raise NotImplementedError

    def rewritten(self, strings: Collection[String], translations: Translations) -> tuple[Document, dict[str, str]]:
        """The translation with new texts for these strings, and every key's text in it."""
        raise NotImplementedError


def with_records(strings: list[String], records: list[Record], shifted: tuple[str, ...] = ()) -> list[String]:
    """Each with the record of its key, or of its former key. Keys that start as in `shifted` tell nothing."""
    by_key: dict[str, list[Record]] = defaultdict(list)
    for record in (each for each in records if not each.key.startswith(shifted)):
        by_key[record.key].append(record)
    unsettled = []
    for string in strings:
        own = by_key.pop(string.key, [])
        string.record = own[0] if own else None
        if own[1:]:  # after a merge
            string.record = max(own, key=lambda each: (each.text == string.text, each.source == string.source))
        if string.source is not None and string.text and (not own or string.status is Status.STALE):
            unsettled.append(string)
    if unsettled:
        by_texts = {(each.source, each.text): each for each in records}
        renamed = {each.text: each for own in by_key.values() for each in own if each.by != PERSON}
        for string in unsettled:
            moved = by_texts.get((string.source or "", string.text or ""))
            string.record = moved or string.record or renamed.get(string.text or "")
    return strings
