"""A source file beside one of its translations, and what each string needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache

import regex

from nmt.engine.formats.base.document import Document, Translations
from nmt.engine.sync.lock import PERSON, LockEntry, with_line_feeds
from nmt.engine.text import languages
from nmt.engine.text.markup import Syntax
from nmt.engine.text.masking import mask
from nmt.engine.text.units import State, Unit

COPIED = 0.8  # a text with this share of its words in its source is a copy
_PLAIN_WORD = regex.compile(r"(?<![\w./\\-])\p{Ll}++(?![\w/\\-]|\.\w)")  # and no part of a path or a dotted name
_CODE = regex.compile(r"\w\((?!s\))|\w *= *\S")
_WORD = regex.compile(r"\p{L}+")


class Status(StrEnum):
    CURRENT = "current"
    MISSING = "missing"
    STALE = "stale"
    """Its text was written for another source, and can be replaced."""
    REMOVED = "removed"
    """Its source has gone, and it can be removed."""
    HELD = "held"
    """A person's text that may not fit its source. It stays, and is listed until someone confirms it."""
    OWN = "own"
    """The source never had it."""


@dataclass(eq=False)
class String:
    key: str
    source: str | None
    """None if only the translation has it."""
    text: str | None
    """None if the translation lacks it."""
    position: int = 0
    """In the translation, or in the source if it is missing."""
    record: LockEntry | None = None
    state: State | None = None
    """As a bilingual file marks it."""
    stated_source: str | None = None
    """The source that such a file has beside the text."""
    layout: str = ""
    wrote: str = ""
    is_aligned: bool = True
    """Whether its text is known to translate just its source."""
    is_fixed: bool = False
    """Whether the lock cannot keep all of it, so that a person's version of it is never replaced."""
    is_optional: bool = False
    """Whether it goes, and is not translated again, when its source changes."""
    is_tangled: bool = False
    """Whether a person has joined it with a neighbour, or split it, so that it has no text of its own."""
    drift: str = ""
    """Why it cannot be held against its source at all."""
    fault: str = ""
    """Why its platform would refuse its spelling."""

    # What `History.judge` finds.
    status: Status = Status.MISSING
    by: str = PERSON
    written_for: str | None = None
    draft: tuple[str, str] = ("", "")
    """A model's text for this source, and that model, if a person has changed or approved it."""

    def __post_init__(self) -> None:
        self.source, self.text = (each and with_line_feeds(each) for each in (self.source, self.text))

    @property
    def is_persons(self) -> bool:
        return self.text is not None and self.by == PERSON

    @property
    def is_accepted(self) -> bool:
        record = self.record
        return bool(record and record.is_accepted and (record.source, record.text) == (self.source, self.text))

    @property
    def copied_words(self) -> int:
        """How many words it has, if it only repeats its source. Names, which have capitals, are no sign of that."""
        return _copied_words(self.written_for or "", self.text or "")


@lru_cache(maxsize=2**15)  # a run asks for its findings and again for the lock
def _copied_words(source: str, text: str) -> int:
    words = _PLAIN_WORD.findall(text)
    if not words or sum(word in source for word in words) < COPIED * len(words):  # the quick test
        return 0
    of_source = set(_PLAIN_WORD.findall(source))
    if sum(word in of_source for word in words) < COPIED * len(words):
        return 0
    if _CODE.search(prose := mask(Syntax().parse(text)).text):
        return 0
    if text == source:
        return len(_WORD.findall(prose)) if _PLAIN_WORD.search(prose) else 0
    count = len(_PLAIN_WORD.findall(prose))
    return count if count > 3 else 0  # the source has been reworded since


class Bundle:
    source: Document
    target: Document | None
    strings: list[String]
    set_aside: Sequence[String] = ()
    """Texts that the file's own tools have marked as obsolete."""
    has_keys: bool = True
    is_laid_out: bool = True
    """Whether the translation has all that the source has beside its strings."""
    obstacle: tuple[int, str] | None = None
    """Where and why it cannot be brought up to date without losing a person's work."""
    frame: LockEntry | None = None
    """The record of what stands outside its strings."""

    @property
    def is_nmts(self) -> bool:
        """Whether the lock shows that nmt wrote every byte of the translation."""
        raise NotImplementedError

    @cached_property
    def _is_one_language(self) -> bool:
        return languages.base(self.source.source_lang) == languages.base(self.source.target_lang)

    def copied_words(self, string: String) -> int:
        if self._is_one_language or string.is_accepted or not (string.is_persons and string.is_aligned):
            return 0
        return string.copied_words

    def is_pair(self, string: String) -> bool:
        """Whether a person's text translates the source that it was written for. A draft may be a machine's."""
        is_draft = string.state is State.DRAFT and string.draft[0] in ("", string.text)
        is_translation = string.is_aligned and string.status is not Status.HELD and self.copied_words(string) < 2
        return string.is_persons and is_translation and not is_draft

    def position(self, string: String) -> int:
        return string.position

    def pair(self, key: str, source: str, text: str) -> Unit | None:
        """With its target, if the two make a pair."""
        raise NotImplementedError

    def units(self, string: String) -> list[Unit]:
        raise NotImplementedError

    def filled_from(self, string: String) -> String | None:
        """The string whose text a missing one takes as it is."""
        return None

    def rewritten(self, opened: set[String], translations: Translations) -> tuple[bytes, dict[String, str]]:
        """The translation with new texts for these strings, and without the removed ones. Also those texts."""
        raise NotImplementedError

    def encoded(self, document: Document) -> bytes:
        is_same = self.target is not None and document.text == self.target.text
        return self.target.content if self.target and is_same else document.encoded(document.text)


def leaves_the_file(string: String) -> bool:
    return string.status is Status.REMOVED or (string.status is Status.STALE and string.is_optional)
