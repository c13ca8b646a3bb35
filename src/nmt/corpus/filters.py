"""The cleaning rules that judge a pair by itself."""

import string

import polars as pl

from nmt.corpus.normalize import mend
from nmt.params.data import Clean

# Scripts written without spaces, and how many of their characters make a word.
_IDEOGRAPHS, _IDEOGRAPHS_PER_WORD = r"\p{Han}\p{Hiragana}\p{Katakana}ー、。", 2
_SYLLABICS, _SYLLABICS_PER_WORD = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}", 5
_UNSPACED = f"[{_IDEOGRAPHS}{_SYLLABICS}]"
_ASCII_NOISE = bytes(byte for byte in range(128) if not chr(byte).isalnum() and byte != ord("\n"))
_ASCII_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())


def fold(texts: pl.Series) -> pl.Series:
    """Letters and digits only, in lower case: the form in which two texts count as the same."""
    if not len(texts):
        return texts
    # Most of the work is on ASCII, which bytes.translate does many times faster than a pattern.
    joined = texts.str.join("\n").cast(pl.Binary).item().translate(_ASCII_LOWER, _ASCII_NOISE)
    folded = pl.Series(texts.name, [joined]).cast(pl.String).str.split("\n").explode(empty_as_null=False)
    folded = mend(
        folded,
        r"[^\p{Ll}\p{Lo}\p{N}\p{M}]",
        lambda rest: rest.str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}\p{M}]+", ""),
    )
    return mend(folded, "ß|ς", lambda rest: rest.str.replace_many(["ß", "ς"], ["ss", "σ"]))


def measure(texts: pl.Series, spaces_collapsed: bool) -> pl.DataFrame:
    """For one side: its text, folded text, number of words, and text without the unspaced scripts."""
    text = pl.col("text")
    frame = pl.DataFrame({"text": texts, "folded": fold(texts)})
    if texts.str.contains(_UNSPACED).any():
        spaced = text.str.replace_all(f"{_UNSPACED}+", " ")
        words = (
            spaced.str.count_matches(r"\S*\w\S*")
            + (text.str.count_matches(f"[{_IDEOGRAPHS}]") / _IDEOGRAPHS_PER_WORD).ceil()
            + (text.str.count_matches(f"[{_SYLLABICS}]") / _SYLLABICS_PER_WORD).ceil()
        )
        words = pl.when(text.str.contains(_UNSPACED)).then(words).otherwise(text.str.count_matches(r"\S+"))
    elif spaces_collapsed:
        spaced, words = text, text.str.count_matches(" ", literal=True) + (text != "")
    else:
        spaced, words = text, text.str.count_matches(r"\S+")
    return frame.with_columns(spaced=spaced, words=words.cast(pl.Int64))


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
        failed["long word"] = either(pl.col("spaced").str.contains(f"[^ ]{{{clean.max_word_length + 1}}}"))
    if clean.min_letter_share:
        letters = folded.str.len_chars() - folded.str.count_matches(r"\d")
        characters = text.str.len_chars() - text.str.count_matches(" ", literal=True)
        failed["few letters"] = either(letters < characters * clean.min_letter_share)
    if clean.drop_copies:
        failed["copy"] = source["folded"] == target["folded"]
    return failed
