"""translate.lock: each string's source and its translation as the last run saw them, and who wrote that.

After its version it has a JSON list a line, sorted, so that git can merge it by lines.
"""

import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from nmt.system.errors import FileError, NmtError
from nmt.system.storage import write_text

LOCK = "translate.lock"
VERSION = 2
# Beside a model's version, a text may be by one of these.
PERSON, MEMORY = "person", "memory"
UNCONFIRMED = "unconfirmed"  # a person's, and not known to be for its source
RETIRED = "retired"  # a person's, and no longer in the file
FORMER = "former "  # starts the author of a machine's text that is no longer in the file. Only digests are kept
END = "~"  # the key of what stands outside a file's strings
WHOLE = "*"  # the key of a file that is one unit. Its source and its text are digests
_PENDING = "pending "
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")


class LockEntry(NamedTuple):
    key: str
    source: str
    text: str
    by: str
    layout: str = ""
    """A checksum of what the source has around the string: its comments, or all since the paragraph before."""
    wrote: str = ""
    """The same for what nmt wrote in the translation, where that differs."""
    draft: str = ""
    """What a model had written for this source, before a person changed or approved it."""
    model: str = ""
    is_aligned: bool = True
    """Whether the text is known to translate just this source."""
    is_pair: bool = True
    """Whether it may be trained on, if it is a person's."""
    is_accepted: bool = False
    """Whether `--accept` has overruled a finding about it."""

    @property
    def is_live(self) -> bool:
        """Whether it describes the file as the last run left it."""
        return self.by != RETIRED and not self.by.startswith(FORMER)

    @property
    def is_models(self) -> bool:
        return self.is_live and not self.is_persons and self.by != MEMORY

    @property
    def is_persons(self) -> bool:
        return self.by in (PERSON, UNCONFIRMED, RETIRED)


Slot = tuple[str, str]  # a language, and a source file


def checksum(content: bytes | None) -> str:
    return "" if content is None else f"{zlib.crc32(content):08x}"


def layout_of(text: str) -> str:
    return checksum(text.replace("\r", "").encode())


def digest(content: str | bytes) -> str:
    return hashlib.blake2b(content.encode() if isinstance(content, str) else content, digest_size=8).hexdigest()


def with_line_feeds(text: str) -> str:
    """A checkout may have other line ends than the one that was synced."""
    return text.replace("\r\n", "\n")


class Lock:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.records: dict[Slot, list[LockEntry]] = defaultdict(list)
        self._pending: dict[Slot, tuple[str, list[LockEntry]]] = {}
        self.has_changed = False
        if path.exists():
            self._read(path.read_bytes().decode("utf-8-sig", "replace").split("\n"))

    def _read(self, lines: list[str]) -> None:
        for number, line in enumerate(lines, 1):
            if line.startswith(_CONFLICT_MARKS):  # both sides count
                self.has_changed = True
            elif line.strip():
                try:
                    self._take(json.loads(line))
                except (ValueError, TypeError, KeyError, AttributeError):
                    raise FileError(self.path, number, "this line is damaged. Get it back from git.") from None

    def _take(self, row: dict[str, int] | list[Any]) -> None:
        if isinstance(row, dict):
            if row["version"] > VERSION:
                raise NmtError(f"{self.path} was written by a newer nmt (format {row['version']}). Upgrade nmt.")
        elif row and row[0].startswith(_PENDING):
            mark, language, source, *fields = row
            self._pending.setdefault((language, source), (mark.removeprefix(_PENDING), []))[1].append(_record(*fields))
        else:
            language, source, *fields = row
            self.records[language, source].append(_record(*fields))

    @property
    def is_interrupted(self) -> bool:
        return bool(self._pending)

    def all_of(self, language: str) -> list[tuple[str, LockEntry]]:
        """Each with its file. Those that are pending show an author too, whether or not they came to count."""
        lists = [*self.records.items(), *((slot, records) for slot, (_, records) in self._pending.items())]
        return [(file, record) for (own, file), records in lists if own == language for record in records]

    def of(self, slot: Slot, target: bytes | None) -> list[LockEntry]:
        """After a kill, the pending records count if the file was written."""
        if pending := self._pending.pop(slot, None):
            self.has_changed = True
            if pending[0] != checksum(target):
                self.records[slot] = pending[1]
        return self.records.get(slot, [])

    def put(self, slot: Slot, records: Iterable[LockEntry]) -> None:
        self.has_changed |= self._pending.pop(slot, None) is not None
        if (new := sorted(set(records))) != self.records.get(slot, []):
            self.records[slot], self.has_changed = new, True

    def announce(self, slot: Slot, records: Iterable[LockEntry], target: bytes | None) -> None:
        """These will count once the file no longer has that content."""
        self._pending[slot], self.has_changed = (checksum(target), sorted(set(records))), True

    def save(self) -> None:
        if not self.has_changed:
            return
        rows = [_row(slot, each) for slot in sorted(self.records) for each in sorted(set(self.records[slot]))]
        rows += [_row((_PENDING + mark, *slot), each) for slot, (mark, own) in self._pending.items() for each in own]
        write_text(self.path.resolve(), "\n".join([json.dumps({"version": VERSION}), *rows, ""]))
        self.has_changed = False


def _record(key: str, source: str, text: str, by: str, more: str | dict[str, Any] = "") -> LockEntry:
    """After its author, a line has its layout, or an object with that and any other fields."""
    fields = {"layout": more} if isinstance(more, str) else more
    return LockEntry(key, with_line_feeds(source), with_line_feeds(text), by, **fields)


def _row(start: tuple[str, ...], record: LockEntry) -> str:
    more = {
        name: value for name, usual in LockEntry._field_defaults.items() if (value := getattr(record, name)) != usual
    }
    last = [record.layout] if more.keys() == {"layout"} else [more] if more else []
    return json.dumps([*start, *record[:4], *last], ensure_ascii=False)
