"""The only two changes made to text. Training and translation share them."""

import html
import re
import unicodedata
from collections.abc import Iterable
from html.entities import html5

from nmt.system.errors import NmtError

# These patterns mean the same to Python and to Polars.
# Everything that some tool takes for the end of a line or of a cell.
BREAKS = r"[\t\n\x0b\x0c\r\x1c-\x1e\x85\u2028\u2029]"
ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
# Controls, the soft hyphen, the zero-width space and byte-order marks. Joiners and direction marks stay:
# Persian, Indic scripts and emoji need them.
INVISIBLE = r"[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]"
# Unicode's white space. Python's own also has four control characters.
SPACES = " \t\n\x0b\x0c\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_BREAKS, _INVISIBLE, _SPACES = re.compile(f"{BREAKS}+"), re.compile(INVISIBLE), re.compile(f"[{SPACES}]+")


def tidy(text: str) -> str:
    """What reading does to every segment: one line, no space around it, and composed accents (NFC)."""
    return unicodedata.normalize("NFC", _BREAKS.sub(" ", text)).strip(SPACES)


def normalized(text: str) -> str:
    """What `clean.normalize` adds: entities decoded, invisible characters removed, white space collapsed."""
    while (decoded := unescape(text)) != text:  # web text is often escaped twice
        text = decoded
    return tidy(_SPACES.sub(" ", _INVISIBLE.sub("", text)))


def unescape(text: str) -> str:
    """html.unescape alone also reads `&copy=1` in a URL, and `&notit;`, as entities."""

    def decode(match: re.Match[str]) -> str:
        return html.unescape(match[0]) if match[0][1] == "#" else html5.get(match[0][1:], match[0])

    return re.sub(ENTITY, decode, text)


def prepare_lines(lines: Iterable[str], normalize: bool) -> list[str]:
    return [normalized(tidy(line)) if normalize else tidy(line) for line in lines]


def check_texts(texts: Iterable[object]) -> None:
    """For what a program passes in: each item must be a string that Unicode can encode."""
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise NmtError(f"Line {number} is {text!r:.40}, not a string. Give an empty string for a missing text.")
        if re.search("[\ud800-\udfff]", text):
            raise NmtError(f"Line {number} has a broken character, such as half of an emoji. Fix or remove it.")
