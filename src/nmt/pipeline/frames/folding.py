"""The form in which two texts count as the same, and its checksums."""

import string
import zlib

import numpy as np
import numpy.typing as npt
import polars as pl

from nmt.pipeline.frames.columns import change_where

_ASCII_NOISE = bytes(byte for byte in range(128) if not chr(byte).isalnum() and byte != ord("\n"))
_ASCII_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())


def joined_bytes(texts: pl.Series) -> bytes:
    return texts.str.join("\n").cast(pl.Binary).item()


def fold(texts: pl.Series, joined: bytes | None = None) -> pl.Series:
    """Letters and digits only, in lower case: the form in which two texts count as the same."""
    if not len(texts):
        return texts
    # Most of the work is on ASCII, which bytes.translate does many times faster than a pattern.
    joined = (joined or joined_bytes(texts)).translate(_ASCII_LOWER, _ASCII_NOISE)
    folded = pl.Series(texts.name, [joined]).cast(pl.String).str.split("\n").explode(empty_as_null=False)
    folded = change_where(
        folded,
        r"[^\p{Ll}\p{Lo}\p{N}\p{M}]",
        lambda rest: rest.str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}\p{M}]+", ""),
    )
    return change_where(folded, "ß|ς", lambda rest: rest.str.replace_many(["ß", "ς"], ["ss", "σ"]))


def keys(texts: pl.Series, folded: pl.Series) -> pl.Series:
    """A text with no letter or digit folds to nothing, and so stands for itself."""
    return folded.zip_with(folded != "", texts)


def checksums(texts: pl.Series) -> npt.NDArray[np.uint32]:
    """Unlike Polars' hashes, these are the same in every release."""
    return np.fromiter(map(zlib.crc32, texts.cast(pl.Binary).to_list()), np.uint32, len(texts))
