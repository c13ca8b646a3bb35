"""The lines of a ledger: a key, a tab and its value, of which the latest for each key counts.

A line that nmt wrote has a third cell with the format's version and the time, and backslash escapes in the other two.
A line that a person wrote needs neither. An empty value withdraws the key. After the time stand the checksums of the
lines without a time that were replaced, since git may bring those back.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

from nmt.formats.decoding import TextFile
from nmt.system.errors import NmtError

VERSION = 2
STAMP = re.compile(r"v(\d+) (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z)((?: [0-9a-f]{8})*)")
_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}


@dataclass(frozen=True)
class Entry:
    key: str
    value: str
    time: str
    """In UTC. Empty for a line that a person wrote."""
    line: str
    replaces: frozenset[str] = frozenset()

    @classmethod
    def at(cls, time: datetime, key: str, value: str, earlier: Iterable["Entry"] = ()) -> Self:
        written = time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        replaces = frozenset().union(*(each.replaces if each.time else {each.checksum} for each in earlier))
        stamp = " ".join([f"v{VERSION}", written, *sorted(replaces)])
        return cls(key, value, written, f"{_escaped(key)}\t{_escaped(value)}\t{stamp}", replaces)

    @property
    def checksum(self) -> str:
        return f"{zlib.crc32(self.value.encode()):08x}"

    def outranks(self, later: "Entry") -> bool:
        """Whether it counts before a later line with its key. A merge may have put an older line after it."""
        return self.time > later.time if later.time else later.checksum in self.replaces

    @cached_property
    def identity(self) -> str:
        return identity(self.key)


def identity(key: str) -> str:
    """Keys that differ only in their white space, or in how accents are composed, are one key."""
    return " ".join(unicodedata.normalize("NFC", key).split())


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
    return Entry(
        _unescaped(key), _unescaped(value) if value.strip() else "", stamp[2], line, frozenset(stamp[3].split())
    )


def _escaped(text: str) -> str:
    return re.sub(r"[\\\x00-\x1f\x85\u2028\u2029\ufeff]", lambda c: _ESCAPES.get(c[0], f"\\u{ord(c[0]):04x}"), text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\[\\tnr]|\\u((?!d[89a-f])[0-9a-f]{4})", lambda e: _UNESCAPES.get(e[0]) or chr(int(e[1], 16)), text)
