"""The section `clean`. Each filter is defined here, with its parameter, its name and its condition."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import BeforeValidator, Field

from nmt.system.secrets import redact_all
from nmt.system.settings import Section, as_list
from nmt.text import identify, measures

SIMILARITY_MODEL = "sentence-transformers/LaBSE"
OWN_RULE = "filter "
LOW_SIMILARITY = "low similarity"


@dataclass(frozen=True)
class MeasuredPairs:
    """A chunk of pairs. Each side has the columns of `measures.measure`."""

    source: pl.DataFrame
    target: pl.DataFrame
    languages: tuple[str, str]
    similarity: pl.Series | None = None

    def either(self, condition: pl.Expr) -> pl.Series:
        return self.source.select(condition).to_series() | self.target.select(condition).to_series()


@dataclass(frozen=True)
class Filter:
    """Annotates a parameter. Unless that is null, 0 or false, `drops` gets its value and marks the pairs to drop."""

    name: str
    drops: Callable[[MeasuredPairs, Any], pl.Series]


def _unequal_lengths(pairs: MeasuredPairs, ratio: float) -> pl.Series:
    source, target = pairs.source["words"], pairs.target["words"]
    return (source > target * ratio) | (target > source * ratio)


def _long_word(pairs: MeasuredPairs, limit: int) -> pl.Series:
    return measures.has_long_word(pairs.source, limit) | measures.has_long_word(pairs.target, limit)


def _few_letters(pairs: MeasuredPairs, share: float) -> pl.Series:
    folded, text = pl.col("folded").str, pl.col("text").str
    characters = text.len_chars() - text.count_matches(" ", literal=True)
    return pairs.either(folded.len_chars() - folded.count_matches(r"\d") < characters * share)


def _copy(pairs: MeasuredPairs, _: bool) -> pl.Series:
    return pairs.source["folded"] == pairs.target["folded"]


def _wrong_language(pairs: MeasuredPairs, _: bool) -> pl.Series:
    source, target = map(identify.is_other_language, (pairs.source["text"], pairs.target["text"]), pairs.languages)
    return source | target


def _unlike(pairs: MeasuredPairs, limit: float) -> pl.Series:
    return pl.repeat(False, len(pairs.source), eager=True) if pairs.similarity is None else pairs.similarity < limit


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

    def words(self) -> list[str]:
        return [word.strip("\"'") for word in re.findall(r"""(?:"[^"]*")|'[^']*'|[^\s"'=|<>;&]+""", self.command)]

    @property
    def rule(self) -> str:
        return OWN_RULE + (self.name or redact_all(self.command))


class Rules(Section):
    """The part of `clean` that a corpus can override."""

    min_words: Annotated[int, Filter("too short", lambda pairs, n: pairs.either(pl.col("words") < n))] = Field(1, ge=1)
    """Drop a pair with fewer words on either side."""
    max_words: Annotated[int, Filter("too long", lambda pairs, n: pairs.either(pl.col("words") > n))] = Field(80, ge=1)
    """Drop a pair with more words on either side."""
    max_ratio: Annotated[Annotated[float, Field(ge=1)] | None, Filter("length ratio", _unequal_lengths)] = 9.0
    """Drop a pair if one side has more than this many times the words of the other."""
    max_word_length: Annotated[Annotated[int, Field(ge=1, le=1000)] | None, Filter("long word", _long_word)] = 60
    """Drop a pair with a word of more characters."""
    min_letter_share: Annotated[float, Filter("few letters", _few_letters)] = Field(0.3, ge=0, le=1)
    """Drop a pair if letters are a smaller share of either side's characters, spaces aside."""
    drop_copies: Annotated[bool, Filter("copy", _copy)] = True
    """Drop a pair whose sides are the same, case and punctuation aside."""
    drop_wrong_language: Annotated[bool, Filter("wrong language", _wrong_language)] = True
    """Drop a pair if a side is reliably identified as another language."""
    min_similarity: Annotated[Annotated[float, Field(gt=0, lt=1)] | None, Filter(LOW_SIMILARITY, _unlike)] = None
    """Drop a pair whose sides a sentence encoder finds less alike in meaning. It needs the extra `similarity`."""
    filters: Annotated[list[Command], BeforeValidator(as_list)] = []
    """Commands that keep or drop each pair."""

    def failures(self, pairs: MeasuredPairs) -> dict[str, pl.Series]:
        """Which pairs fail each built-in filter that is on, in the order in which the filters apply."""
        failed = {each.name: each.drops(pairs, value) for key, each in FILTERS.items() if (value := getattr(self, key))}
        return {EMPTY: pairs.either(pl.col("text") == "")} | failed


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
