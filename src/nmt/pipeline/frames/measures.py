"""What the cleaning filters measure of pairs, such as their words in any script."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from nmt.pipeline.frames.folding import fold, joined_bytes
from nmt.pipeline.frames.identify import is_other_language

# Scripts written without spaces, and how many of their characters make a word.
_IDEOGRAPHS, _IDEOGRAPHS_PER_WORD = r"\p{Han}\p{Hiragana}\p{Katakana}ー、。", 2
_SYLLABICS, _SYLLABICS_PER_WORD = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}", 5
_UNSPACED = f"[{_IDEOGRAPHS}{_SYLLABICS}]"
_UNSPACED_FIRST_BYTES = (0xE0, 0xE1, *range(0xE3, 0xEA), 0xEF, 0xF0)  # in UTF-8


def measure(texts: pl.Series, spaces_collapsed: bool) -> pl.DataFrame:
    """For one side: its text, its folded text, its number of words, and a bound on its longest word."""
    joined = joined_bytes(texts)
    content = np.frombuffer(joined + b"\n", np.uint8)
    word_ends = np.flatnonzero(content <= ord(" "))
    last_words = np.flatnonzero(content[word_ends] == ord("\n"))
    counts = np.diff(last_words, prepend=-1)
    longest_bytes = np.maximum.reduceat(np.diff(word_ends, prepend=-1) - 1, last_words - counts + 1)
    words = pl.Series(counts) if spaces_collapsed else texts.str.count_matches(r"\S+").cast(pl.Int64)
    if any(byte in joined for byte in _UNSPACED_FIRST_BYTES):
        places = texts.str.contains(_UNSPACED).arg_true()
        found = texts.gather(places)
        words.scatter(
            places,
            _spaced(found).str.count_matches(r"\S*\w\S*")
            + (found.str.count_matches(f"[{_IDEOGRAPHS}]") / _IDEOGRAPHS_PER_WORD).ceil().cast(pl.Int64)
            + (found.str.count_matches(f"[{_SYLLABICS}]") / _SYLLABICS_PER_WORD).ceil().cast(pl.Int64),
        )
    columns = {"text": texts, "folded": fold(texts, joined), "words": words * (texts != ""), "longest": longest_bytes}
    return pl.DataFrame(columns)


def _spaced(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(f"{_UNSPACED}+", " ")


@dataclass(frozen=True)
class MeasuredPairs:
    """A chunk of pairs. Each side has the columns of `measure`."""

    source: pl.DataFrame
    target: pl.DataFrame
    languages: tuple[str, str]
    similarity: pl.Series | None = None

    def either(self, condition: Callable[[pl.DataFrame], pl.Series]) -> pl.Series:
        return condition(self.source) | condition(self.target)

    def have_unequal_lengths(self, ratio: float) -> pl.Series:
        source, target = self.source["words"], self.target["words"]
        return (source > target * ratio) | (target > source * ratio)

    def have_long_word(self, limit: int) -> pl.Series:
        def has_one(side: pl.DataFrame) -> pl.Series:
            places = (suspects := side["longest"] > limit).arg_true()
            return suspects.scatter(places, _spaced(side["text"].gather(places)).str.contains(f"[^ ]{{{limit + 1}}}"))

        return self.either(has_one)

    def have_few_letters(self, share: float) -> pl.Series:
        folded, text = pl.col("folded").str, pl.col("text").str
        letters = folded.len_chars() - folded.count_matches(r"\d")
        characters = text.len_chars() - text.count_matches(" ", literal=True)
        return self.either(lambda side: side.select(letters < characters * share).to_series())

    def have_other_language(self) -> pl.Series:
        source, target = map(is_other_language, (self.source["text"], self.target["text"]), self.languages)
        return source | target

    def are_unlike(self, limit: float) -> pl.Series:
        return pl.repeat(False, len(self.source), eager=True) if self.similarity is None else self.similarity < limit
