"""The only two changes made to text. Training and translation share them."""

import html
import re
from collections.abc import Callable, Iterable
from html.entities import html5

import polars as pl

from nmt.system.errors import NmtError

# Everything that some tool takes for the end of a line or of a cell.
BREAKS = r"[\t\n\x0b\x0c\r\x1c-\x1e\x85\u2028\u2029]"
# Every character that NFC can change, and some more: all but the commonest precomposed ranges.
_MAYBE_DECOMPOSED = r"[^\x00-\u02ff\u0400-\u0482\u2002-\u206f]"
_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
# Controls, the soft hyphen, the zero-width space and byte-order marks. Joiners and direction marks stay:
# Persian, Indic scripts and emoji need them.
_INVISIBLE = r"[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]"
_ODD_SPACE = r"[\s&&[^ ]]"


def change_where(texts: pl.Series, sign: str, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `change` only where the pattern `sign` is found. Most text needs nothing, and looking is cheap."""
    places = texts.str.contains(sign).arg_true()
    return texts.clone().scatter(places, change(texts.gather(places))) if len(places) else texts


def tidy(texts: pl.Series) -> pl.Series:
    """What reading does to every segment: one line, no space around it, and composed accents (NFC)."""
    return change_where(
        texts,
        f"{BREAKS}|{_MAYBE_DECOMPOSED}",
        lambda found: found.str.replace_all(f"{BREAKS}+", " ").str.normalize("NFC"),
    ).str.strip_chars()


def normalize_texts(texts: pl.Series) -> pl.Series:
    """What `clean.normalize` adds: entities decoded, invisible characters removed, white space collapsed."""

    def change(found: pl.Series) -> pl.Series:
        found = change_where(found, _ENTITY, lambda escaped: pl.Series([_unescape(text) for text in escaped]))
        return tidy(found.str.replace_all(_INVISIBLE, "").str.replace_all(rf"\s\s+|{_ODD_SPACE}", " "))

    return change_where(texts, f"{_ENTITY}|{_INVISIBLE}|{_ODD_SPACE}|  ", change)


def unescape(text: str) -> str:
    """html.unescape alone also reads `&copy=1` in a URL, and `&notit;`, as entities."""

    def decode(match: re.Match[str]) -> str:
        return html.unescape(match[0]) if match[0][1] == "#" else html5.get(match[0][1:], match[0])

    return re.sub(_ENTITY, decode, text)


def _unescape(text: str) -> str:
    while (decoded := unescape(text)) != text:  # web text is often escaped twice
        text = decoded
    return text


def prepare_lines(lines: list[str], normalize: bool) -> list[str]:
    texts = tidy(pl.Series(lines, dtype=pl.String))
    return (normalize_texts(texts) if normalize else texts).to_list()


def normalize_pairs(pairs: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({side.name: normalize_texts(side) for side in pairs.select("source", "target")})


def check_texts(texts: Iterable[object]) -> None:
    """For what a program passes in: each item must be a string that Unicode can encode."""
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise NmtError(f"Line {number} is {text!r:.40}, not a string. Give an empty string for a missing text.")
        if re.search("[\ud800-\udfff]", text):
            raise NmtError(f"Line {number} has a broken character, such as half of an emoji. Fix or remove it.")
