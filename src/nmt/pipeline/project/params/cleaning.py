"""The section `clean`. Each filter is defined here, with its parameter and its name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from nmt.system.secrets import redact_all
from nmt.system.settings import Section, as_list

if TYPE_CHECKING:  # translating reads params.yaml too, and has no Polars
    import polars as pl

    from nmt.pipeline.frames.measures import MeasuredPairs

SIMILARITY_MODEL = "sentence-transformers/LaBSE"
OWN_RULE = "filter "
LOW_SIMILARITY = "low similarity"


@dataclass(frozen=True)
class Filter:
    """Annotates a parameter. Unless that is null, 0 or false, `drops` gets its value and marks the pairs to drop."""

    name: str
    drops: Callable[["MeasuredPairs", Any], "pl.Series"]


_TOO_SHORT = Filter("too short", lambda pairs, least: pairs.either(lambda side: side["words"] < least))
_TOO_LONG = Filter("too long", lambda pairs, most: pairs.either(lambda side: side["words"] > most))
_LENGTH_RATIO = Filter("length ratio", lambda pairs, ratio: pairs.have_unequal_lengths(ratio))
_LONG_WORD = Filter("long word", lambda pairs, limit: pairs.have_long_word(limit))
_FEW_LETTERS = Filter("few letters", lambda pairs, share: pairs.have_few_letters(share))
_COPY = Filter("copy", lambda pairs, _: pairs.source["folded"] == pairs.target["folded"])
_WRONG_LANGUAGE = Filter("wrong language", lambda pairs, _: pairs.have_other_language())
_UNLIKE = Filter(LOW_SIMILARITY, lambda pairs, limit: pairs.are_unlike(limit))


class HeldOut(Section):
    """Shares of the training corpora to hold out, chosen by a hash of the source text."""

    dev: float = Field(0.03, gt=0, le=0.3)
    """Used where `data.dev` is empty."""
    test: float = Field(0.03, gt=0, le=0.3)
    """Used where `data.test` is empty."""
    gate: float = Field(0.03, ge=0, le=0.3)
    """Kept for the gate, which compares a retrained model with production. At 0, only retraining holds out 0.03."""
    side: Literal["source", "target"] = "source"
    """Whose text is hashed. With `target`, a project holds out the same pairs as its opposite."""


class Command(Section):
    """A filter of your own. A string is short for `command`."""

    command: str = Field(min_length=1)
    """A shell command. It reads a pair a line, with a tab between the sides, and answers each with 1 or 0."""
    name: str = ""
    """Its name in the counts. By default, the command."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"command": given} if isinstance(given, str) else given

    @property
    def rule(self) -> str:
        return OWN_RULE + (self.name or redact_all(self.command))


class Rules(Section):
    """The part of `clean` that a corpus can override."""

    min_words: Annotated[int, _TOO_SHORT] = Field(1, ge=1)
    """Drop a pair with fewer words on either side."""
    max_words: Annotated[int, _TOO_LONG] = Field(80, ge=1)
    """Drop a pair with more words on either side."""
    max_ratio: Annotated[Annotated[float, Field(ge=1)] | None, _LENGTH_RATIO] = 9.0
    """Drop a pair if one side has more than this many times the words of the other."""
    max_word_length: Annotated[Annotated[int, Field(ge=1, le=1000)] | None, _LONG_WORD] = 60
    """Drop a pair with a word of more characters."""
    min_letter_share: Annotated[float, _FEW_LETTERS] = Field(0.3, ge=0, le=1)
    """Drop a pair if letters are a smaller share of either side's characters, spaces aside."""
    drop_copies: Annotated[bool, _COPY] = True
    """Drop a pair whose sides are the same, case and punctuation aside."""
    drop_wrong_language: Annotated[bool, _WRONG_LANGUAGE] = True
    """Drop a pair if a side is reliably identified as another language."""
    min_similarity: Annotated[Annotated[float, Field(gt=0, lt=1)] | None, _UNLIKE] = None
    """Drop a pair whose sides a sentence encoder finds less alike in meaning. It needs the extra `similarity`."""
    filters: Annotated[list[Command], BeforeValidator(as_list)] = []
    """Commands that keep or drop each pair."""

    def failures(self, pairs: "MeasuredPairs") -> dict[str, "pl.Series"]:
        """Which pairs fail each built-in filter that is on, in the order in which the filters apply."""
        failed = {each.name: each.drops(pairs, value) for key, each in FILTERS.items() if (value := getattr(self, key))}
        return {EMPTY: pairs.either(lambda side: side["text"] == "")} | failed


class Clean(Rules):
    similarity_model: str = SIMILARITY_MODEL
    """The sentence encoder: a name on Hugging Face, or a folder."""
    normalize: bool = True
    """Decode HTML entities, remove control characters and collapse white space."""
    drop_duplicates: bool = True
    """Keep only the first of equal pairs, across all corpora."""
    held_out: HeldOut = HeldOut()


EMPTY = "empty"
FILTERS = {
    key: each for key, field in Clean.model_fields.items() for each in field.metadata if isinstance(each, Filter)
}
