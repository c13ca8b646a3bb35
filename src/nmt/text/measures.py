"""Counting words in any script."""

import numpy as np
import polars as pl

from nmt.text.folding import fold, joined_bytes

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


def has_long_word(side: pl.DataFrame, limit: int) -> pl.Series:
    suspects = side["longest"] > limit
    places = suspects.arg_true()
    return suspects.scatter(places, _spaced(side["text"].gather(places)).str.contains(f"[^ ]{{{limit + 1}}}"))
