"""Tidying and normalising a whole column of a corpus. Polars finds the few texts that may change."""

from collections.abc import Callable

import polars as pl

from nmt.engine.text.normalize import BREAKS, ENTITY, INVISIBLE, normalized, tidy

# Every character that NFC can change, and some more: all but the commonest precomposed ranges.
_MAYBE_DECOMPOSED = r"[^\x00-\u02ff\u0400-\u0482\u2002-\u206f]"
_ODD_SPACE = r"[\s&&[^ ]]"


def change_where(texts: pl.Series, sign: str, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `change` only where the pattern `sign` is found. Most text needs nothing, and looking is cheap."""
    places = texts.str.contains(sign).arg_true()
    return texts.clone().scatter(places, change(texts.gather(places))) if len(places) else texts


def _each(change: Callable[[str], str]) -> Callable[[pl.Series], pl.Series]:
    return lambda texts: pl.Series(list(map(change, texts.to_list())))


def tidy_texts(texts: pl.Series) -> pl.Series:
    return change_where(texts, f"{BREAKS}|{_MAYBE_DECOMPOSED}", _each(tidy)).str.strip_chars()


def normalize_texts(texts: pl.Series) -> pl.Series:
    """They have to be tidy."""
    return change_where(texts, f"{ENTITY}|{INVISIBLE}|{_ODD_SPACE}|  ", _each(normalized))


def normalize_pairs(pairs: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({side.name: normalize_texts(side) for side in pairs.select("source", "target")})
