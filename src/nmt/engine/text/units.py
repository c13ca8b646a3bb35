"""What a file holds for translation, and what the engine makes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Literal

from nmt.engine.text.app_codes import unknown_construct
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.segment import Parts, text_of

Origin = Literal["memory", "match", "model", "pivot"]


class State(Enum):
    MISSING = auto()
    STALE = auto()
    """Its target was written for another source."""
    DRAFT = auto()
    """Nobody has accepted its target yet."""
    DONE = auto()
    """It needs nothing: its target is accepted, or it is locked."""
    OBSOLETE = auto()


@dataclass(eq=False)
class Unit:
    """One source. A message with plural forms has a unit for each."""

    source: Parts
    """Its text, and the file's own inline codes. The engine finds the codes inside the text."""
    target: Parts | None = None
    state: State = State.MISSING
    syntax: Syntax = field(default_factory=Syntax)
    key: str = ""
    context: str = ""
    note: str = ""
    form: int | None = None
    """Which plural form it is."""
    plural: str = ""
    """The source of its message's plural, whose arguments every form gets."""
    numbers: int = 0
    """How many of the numbers below 200 its plural form serves."""
    general: Parts | None = None
    """What the model translates in its place, if the form serves several numbers and the source names only one."""
    unknown: str = ""
    """A construct of its file that nmt cannot translate."""
    is_branch: bool = False
    """Whether it is only a branch of a message, which is checked as a whole."""
    is_own_shape: bool = False
    """Whether its translation has other forms than it has, so that the two are no pair."""
    max_length: int | None = None
    rank: int = 0
    """Which of the model's hypotheses is wanted, from 0 for the best."""
    markup: tuple[str, str] = ("", "")
    """The source and the target as the file spells them, where that differs from their text."""
    is_xml: bool = False
    """Whether that markup is XML."""
    place: Any = None
    """Whatever its format needs to write it."""

    @classmethod
    def of(cls, line: str, syntax: Syntax, place: Any = None) -> "Unit":
        parts = syntax.split(line)
        return cls(
            parts,
            syntax=syntax,
            markup=("" if parts == [line] else line, ""),
            is_xml=syntax.format is Format.XML,
            place=place,
        )

    def with_patterns(self, patterns: Sequence[str]) -> "Unit":
        """A copy in which these regular expressions find placeholders too."""
        return replace(self, syntax=replace(self.syntax, patterns=(*self.syntax.patterns, *patterns)))

    def unknown_construct(self) -> str | None:
        """With one, the string is left alone."""
        if self.unknown or not self.syntax.platform or self.syntax.grammar or "{" not in text_of(self.source):
            return self.unknown or None
        return unknown_construct(self.syntax.refine(self.source))

    @property
    def is_open(self) -> bool:
        return self.state in (State.MISSING, State.STALE)


@dataclass(frozen=True)
class Outcome:
    parts: Parts
    origin: Origin = "model"
    match: float | None = None
    confidence: float = 1.0
    warnings: list[str] = field(default_factory=list)
    is_approved: bool = False
    """Whether a person wrote this very text for this very source, so that it needs no review."""
    is_source: bool = False
    """Whether there was nothing to translate."""
    untranslated: float = 0.0
    """The share of its source that it only repeats: the model copied it, or wrote nothing that could be used."""
    features: list[list[float]] = field(default_factory=list)
    """What the confidence of each of its sentences was estimated from."""

    @property
    def notes(self) -> list[str]:
        """For the file's reviewer: where the text came from, and what to check."""
        origins = {
            "memory": "adapted from the translation memory",
            "match": f"machine translation with a {self.match or 0:.0%} match",
            "model": "machine translation",
            "pivot": "machine translation through a third language",
        }
        notes = self.warnings if self.is_approved or self.is_source else [origins[self.origin], *self.warnings]
        return [" ".join(note.split()) for note in notes]


Translate = Callable[[list[Unit]], list[Outcome]]
