"""The cleaning rules that judge a pair by itself."""

import string
import zlib

import numpy as np
import numpy.typing as npt
import polars as pl

from nmt.corpus.normalize import mend
from nmt.params.data import Clean

# Scripts written without spaces, and how many of their characters make a word.
_IDEOGRAPHS, _IDEOGRAPHS_PER_WORD = r"\p{Han}\p{Hiragana}\p{Katakana}ー、。", 2
_SYLLABICS, _SYLLABICS_PER_WORD = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}", 5
_UNSPACED = f"[{_IDEOGRAPHS}{_SYLLABICS}]"
_UNSPACED_FIRST_BYTES = (0xE0, 0xE1, *range(0xE3, 0xEA), 0xEF, 0xF0)  # in UTF-8
_ASCII_NOISE = bytes(byte for byte in range(128) if not chr(byte).isalnum() and byte != ord("\n"))
_ASCII_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())


def _joined(texts: pl.Series) -> bytes:
    return texts.str.join("\n").cast(pl.Binary).item()


def fold(texts: pl.Series, joined: bytes | None = None) -> pl.Series:
    """Letters and digits only, in lower case: the form in which two texts count as the same."""
    if not len(texts):
        return texts
    # Most of the work is on ASCII, which bytes.translate does many times faster than a pattern.
    joined = (joined or _joined(texts)).translate(_ASCII_LOWER, _ASCII_NOISE)
    folded = pl.Series(texts.name, [joined]).cast(pl.String).str.split("\n").explode(empty_as_null=False)
    folded = mend(
        folded,
        r"[^\p{Ll}\p{Lo}\p{N}\p{M}]",
        lambda rest: rest.str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}\p{M}]+", ""),
    )
    return mend(folded, "ß|ς", lambda rest: rest.str.replace_many(["ß", "ς"], ["ss", "σ"]))


def keys(texts: pl.Series, folded: pl.Series) -> pl.Series:
    """A text with no letter or digit folds to nothing, and so stands for itself."""
    return folded.zip_with(folded != "", texts)


def checksums(texts: pl.Series) -> npt.NDArray[np.uint32]:
    """Unlike Polars' hashes, these are the same in every release."""
    return np.fromiter(map(zlib.crc32, texts.cast(pl.Binary).to_list()), np.uint32, len(texts))


def measure(texts: pl.Series, spaces_collapsed: bool) -> pl.DataFrame:
    """For one side: its text, its folded text, its number of words, and a bound on its longest word."""
    joined = _joined(texts)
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


def _has_long_word(side: pl.DataFrame, limit: int) -> pl.Series:
    suspects = side["longest"] > limit
    places = suspects.arg_true()
    return suspects.scatter(places, _spaced(side["text"].gather(places)).str.contains(f"[^ ]{{{limit + 1}}}"))


def failures(source: pl.DataFrame, target: pl.DataFrame, clean: Clean) -> dict[str, pl.Series]:
    """Which pairs fail each rule. A pair is counted under the first that it fails."""

    def either(condition: pl.Expr) -> pl.Series:
        return source.select(condition).to_series() | target.select(condition).to_series()

    words, folded, text = pl.col("words"), pl.col("folded"), pl.col("text")
    failed = {
        "empty": either(text == ""),
        "too short": either(words < clean.min_words),
        "too long": either(words > clean.max_words),
    }
    if clean.max_ratio:
        ours, theirs = source["words"], target["words"]
        failed["length ratio"] = (ours > theirs * clean.max_ratio) | (theirs > ours * clean.max_ratio)
    if clean.max_word_length:
        failed["long word"] = _has_long_word(source, clean.max_word_length) | _has_long_word(
            target, clean.max_word_length
        )
    if clean.min_letter_share:
        letters = folded.str.len_chars() - folded.str.count_matches(r"\d")
        characters = text.str.len_chars() - text.str.count_matches(" ", literal=True)
        failed["few letters"] = either(letters < characters * clean.min_letter_share)
    if clean.drop_copies:
        failed["copy"] = source["folded"] == target["folded"]
    return failed
