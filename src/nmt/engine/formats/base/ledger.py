"""The lines of a ledger: a key, a tab and its value, of which the latest for each key counts.

A line that nmt wrote has a third cell with the format's version and the time, and backslash escapes in the other two.
A line that a person wrote needs neither. An empty value withdraws the key. After the time stand the checksums of the
lines without a time that were replaced, since git may bring those back. A correction that holds only for one context
or one plural form is of version 3, and has those in two further cells.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

from nmt.engine.formats.base.decoding import TextFile
from nmt.engine.text.grammars import ESCAPES
from nmt.engine.text.markup import Syntax
from nmt.engine.text.placeholders import ADDRESS
from nmt.engine.text.segment import Code, Kind, codes_of, pairs_of
from nmt.system.errors import NmtError

VERSION = 3
STAMP = re.compile(r"v(\d+) (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z)((?: [0-9a-f]{8})*)")
_MAY_HAVE_CODES = re.compile(r"[<{%$]")
_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}


class CorrectionScope(NamedTuple):
    """Where a correction holds, if not wherever its source occurs."""

    context: str = ""
    form: int | None = None


EVERYWHERE = CorrectionScope()


@dataclass(frozen=True)
class Entry:
    key: str
    value: str
    time: str
    """In UTC. Empty for a line that a person wrote."""
    line: str
    replaces: frozenset[str] = frozenset()
    scope: CorrectionScope = EVERYWHERE

    @classmethod
    def at(
        cls, time: datetime, key: str, value: str, earlier: Iterable["Entry"] = (), scope: CorrectionScope = EVERYWHERE
    ) -> Self:
        written = time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        replaces = frozenset().union(*(each.replaces if each.time else {each.checksum} for each in earlier))
        version = 2 if scope == EVERYWHERE else VERSION  # so that a colleague's older nmt reads all that it can
        cells = [_escaped(key), _escaped(value), " ".join([f"v{version}", written, *sorted(replaces)])]
        if scope != EVERYWHERE:
            cells += [_escaped(scope.context), "" if scope.form is None else str(scope.form)]
        return cls(key, value, written, "\t".join(cells), replaces, scope)

    @property
    def checksum(self) -> str:
        return f"{zlib.crc32(self.value.encode()):08x}"

    def outranks(self, later: "Entry") -> bool:
        """Whether it counts before a later line with its key. A merge may have put an older line after it."""
        return self.time > later.time if later.time else later.checksum in self.replaces

    @cached_property
    def identity(self) -> str:
        return identity(self.key, self.scope)


def identity(key: str, scope: CorrectionScope = EVERYWHERE) -> str:
    """Keys are one if they differ only in white space, in how accents are composed, or in how their codes are spelt."""
    text = unicodedata.normalize("NFC", key)
    text = " ".join((_with_unnamed_codes(text) if _MAY_HAVE_CODES.search(text) else text).split())
    return text if scope == EVERYWHERE else f"{text}\x04{scope.context}\x04{scope.form}"


@lru_cache(maxsize=100_000)
def _with_unnamed_codes(text: str) -> str:
    """Each tag and placeholder as its kind. Addresses, ICU messages and words such as <Enter> are text."""
    try:
        parts = Syntax().parse(text)
        opening = pairs_of(codes_of(parts))
    except NmtError:  # nested too deep
        return text

    def spelt(code: Code) -> str:
        if code.inner or code.name == ADDRESS or code.text in (*ESCAPES, "&&"):
            return code.text
        if code.kind is Kind.OPEN and code not in opening:
            return code.text
        return f"\0{code.kind.name}\0" if code.is_tag or code.kind is Kind.PLACEHOLDER else code.text

    return "".join(part if isinstance(part, str) else spelt(part) for part in parts)


def latest(entries: Iterable[Entry]) -> dict[str, Entry]:
    """By identity, the newest last. Mostly the later line wins."""
    found: dict[str, Entry] = {}
    for entry in entries:
        earlier = found.get(entry.identity)
        if not (earlier and earlier.outranks(entry)):
            found.pop(entry.identity, None)
            found[entry.identity] = entry
    return found


def read_entries(text: TextFile) -> list[Entry]:
    lines = (line.lstrip("\ufeff") for line in re.split(r"\r\n|[\r\n]", "".join(text.blocks())))
    return [_entry(line, f"{text.file.name}:{number}") for number, line in enumerate(lines, 1) if line.strip()]


def _entry(line: str, place: str) -> Entry:
    if "\t" not in line:
        raise NmtError(f"{place}: this line has no tab. Write a source, a tab and its translation, or delete the line.")
    key, value, *rest = line.split("\t")
    if not (stamp := rest and STAMP.fullmatch(rest[0].strip())):
        return Entry(key.strip(), value.strip(), "", line)
    if int(stamp[1]) > VERSION:
        raise NmtError(f"{place} was written by a newer nmt (format {stamp[1]}). Upgrade nmt.")
    context, form, *_ = [*rest[1:], "", ""] if int(stamp[1]) >= 3 else ["", ""]
    scope = CorrectionScope(_unescaped(context), int(form) if form.strip().isdecimal() else None)
    translation = _unescaped(value) if value.strip() else ""
    return Entry(_unescaped(key), translation, stamp[2], line, frozenset(stamp[3].split()), scope)


def _escaped(text: str) -> str:
    return re.sub(r"[\\\x00-\x1f\x85\u2028\u2029\ufeff]", lambda c: _ESCAPES.get(c[0], f"\\u{ord(c[0]):04x}"), text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\[\\tnr]|\\u((?!d[89a-f])[0-9a-f]{4})", lambda e: _UNESCAPES.get(e[0]) or chr(int(e[1], 16)), text)
