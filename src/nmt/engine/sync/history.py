"""Who wrote a text, and for which source. The lock is asked about the text itself, wherever that lies."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial

from nmt.engine.sync.lock import FORMER, MEMORY, PERSON, RETIRED, UNCONFIRMED, WHOLE, LockEntry, digest
from nmt.engine.sync.strings import Status, String
from nmt.engine.text.units import State

TELLING_WORDS = 3  # a shorter text may be typed again by chance


@dataclass
class Authors:
    """All that the lock knows of one language."""

    records: list[tuple[str, LockEntry]]
    """Each with its file."""

    @cached_property
    def _texts(self) -> list[tuple[str, str, str, str, str]]:
        """The file, the key, the digests of the source and of the text, and the author."""
        texts = []
        for file, record in self.records:
            if record.by.startswith(FORMER):
                texts.append((file, record.key, record.source, record.text, record.by.removeprefix(FORMER)))
            elif record.by != UNCONFIRMED:
                texts.append((file, record.key, digest(record.source), digest(record.text), record.by))
            if record.draft:
                texts.append((file, record.key, digest(record.source), digest(record.draft), record.model))
        return texts

    @cached_property
    def by_pair(self) -> dict[tuple[str, str], str]:
        """Of a text that both a person and a machine have written for one source, the person is the author."""
        authors = {(source, text): by for _, _, source, text, by in self._texts}
        return authors | {(source, text): PERSON for _, _, source, text, by in self._texts if by in (PERSON, RETIRED)}

    @cached_property
    def by_text(self) -> dict[str, str]:
        people = {text: PERSON for (_, text), by in self.by_pair.items() if by == PERSON}
        return {text: by for (_, text), by in self.by_pair.items()} | people

    @cached_property
    def by_place(self) -> dict[tuple[str, str], dict[str, str]]:
        """For a file and a text, who had written that under each key."""
        authors: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for file, key, _, text, by in self._texts:
            authors[file, text][key] = by
        return authors


@dataclass(frozen=True)
class History:
    """Of one translation."""

    authors: Authors
    file: str
    """The source file under which the lock has it."""
    records: list[LockEntry]
    """Those of the last run."""
    has_source: bool = True

    def earlier_author(self, key: str | None, text: str) -> str | None:
        """Who wrote this text here before. A paragraph has no key of its own, and is known by its words."""
        authors = self.authors.by_place.get((self.file, digest(text)), {})
        if key in authors or len(text.split()) < TELLING_WORDS or not _is_paragraph(key):
            return authors.get(key or "")
        return next(iter(authors.values()), None)

    def judge(self, string: String) -> String:
        """Sets its status, its author and the source that it was written for."""
        if string.text is None:
            string.status = Status.MISSING
            return string
        string.by, string.written_for = self._origin(string, string.text)
        self._note_draft(string)
        if string.by == UNCONFIRMED:
            string.by, string.status = PERSON, Status.HELD
        elif string.source is None:
            string.status = Status.OWN if string.written_for is None and string.is_persons else Status.REMOVED
        else:
            string.status = Status.CURRENT if string.written_for == string.source else Status.STALE
        is_outdated = string.status in (Status.STALE, Status.REMOVED)
        if (is_outdated and string.is_fixed and string.is_persons) or (string.drift and not string.is_accepted):
            string.status = Status.HELD
        return string

    def _origin(self, string: String, text: str) -> tuple[str, str | None]:
        """The author and the source. None stands for a source that is not known, and so is not this one."""
        record, source = string.record, string.source
        if record and record.is_models and _is_paragraph(record.key) and _is_reformatted(text, record.text):
            return record.by, record.source
        if record and record.text == text and record.source == source:
            return record.by, source
        if record and record.text == text and record.by == UNCONFIRMED:
            return UNCONFIRMED, None
        if source is not None and (by := self.authors.by_pair.get((digest(source), digest(text)))):
            return by, source
        if record and record.text == text:
            return record.by, record.source
        if (by := self.earlier_author(string.key, text)) and by not in (PERSON, RETIRED):
            return by, None  # git has brought it back
        if by == RETIRED and source is not None and string.stated_source != source:
            return UNCONFIRMED, None
        if not record and source is not None and (by := self._machine_elsewhere(text)):
            return by, None  # it has moved here, and its source has changed
        if not record:
            return PERSON, None if source is None else string.stated_source or source
        if record.source == source or (source is None and not self.has_source and record.by != UNCONFIRMED):
            return PERSON, record.source
        return UNCONFIRMED, None  # the source and the text have both changed

    def _machine_elsewhere(self, text: str) -> str | None:
        by = self.authors.by_text.get(digest(text)) if len(text.split()) >= TELLING_WORDS else None
        return None if by in (PERSON, MEMORY) else by

    def _note_draft(self, string: String) -> None:
        """Clearing the mark for review makes a machine's text a person's."""
        record = string.record
        if string.state is State.DONE and string.by not in (PERSON, UNCONFIRMED, MEMORY):
            string.draft, string.by = (string.text or "", string.by), PERSON
        elif record and string.by == PERSON and record.source == string.written_for and record.key != WHOLE:
            string.draft = (record.text, record.by) if record.is_models else (record.draft, record.model)


def _is_reformatted(text: str, before: str) -> bool:
    """As Prettier respells Markdown's emphasis."""
    return text != before and text.replace("_", "*") == before.replace("_", "*")


def _is_paragraph(key: str | None) -> bool:
    return key is None or (len(key) == 13 and key.replace(".", "", 1).isdecimal())


def with_records(strings: list[String], records: list[LockEntry]) -> list[String]:
    """Give each the record of its key or, for a text under a new key, that of its former key."""
    by_key: dict[str, list[LockEntry]] = defaultdict(list)
    for record in records:
        by_key[record.key].append(record)
    for string in strings:
        if own := by_key.pop(string.key, []):  # several, after a merge
            string.record = max(own, key=partial(_fit, string))
    renamed = {each.text: each for own in by_key.values() for each in own if each.text}
    for string in strings:
        former = renamed.get(string.text or "") if not string.record and string.source is not None else None
        if former and not former.is_persons:
            string.record = former
        elif former and " " in former.text and (former.source != string.source or former.by == UNCONFIRMED):
            string.record = former._replace(by=UNCONFIRMED)  # its key and its source have both changed
    return strings


def _fit(string: String, record: LockEntry) -> tuple[bool, ...]:
    """What one branch has accepted holds for both."""
    return record.text == string.text, record.source == string.source, record.by != UNCONFIRMED, record.is_accepted
