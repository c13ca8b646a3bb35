"""translate.lock: each string's source, and what was written for it.

After its version it has a JSON list a line, sorted, so that git can merge it by lines.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from nmt.system.errors import NmtError
from nmt.system.storage import write_text

LOCK = "translate.lock"
VERSION = 1
PERSON, MEMORY, RETIRED = "person", "memory", "retired"
_PENDING = "pending "
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")


class Record(NamedTuple):
    key: str
    source: str
    text: str
    by: str
    """A model's version, or one of the words above. `RETIRED` is a person's text for a source that has gone."""
    layout: str = ""
    """In a file without keys, a checksum of what stands between this source and the one before it."""


Slot = tuple[str, str]  # a language, and a source file


def checksum(content: bytes | None) -> str:
    return "" if content is None else f"{zlib.crc32(content):08x}"


class Lock:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.records: dict[Slot, list[Record]] = defaultdict(list)
        self._pending: dict[Slot, tuple[str, list[Record]]] = {}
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
                except (ValueError, TypeError, KeyError):
                    raise NmtError(f"{self.path}:{number}: this line is damaged. Get it back from git.") from None

    def _take(self, row: dict[str, int] | list[str]) -> None:
        if isinstance(row, dict):
            if row["version"] > VERSION:
                raise NmtError(f"{self.path} was written by a newer nmt (format {row['version']}). Upgrade nmt.")
        elif "".join(row).startswith(_PENDING):
            mark, language, source, *fields = row
            self._pending.setdefault((language, source), (mark.removeprefix(_PENDING), []))[1].append(Record(*fields))
        else:
            language, source, *fields = row
            self.records[language, source].append(Record(*fields))

    @property
    def is_interrupted(self) -> bool:
        return bool(self._pending)

    def of(self, slot: Slot, target: bytes | None) -> list[Record]:
        """After a kill, the pending records count if the file was written."""
        if pending := self._pending.pop(slot, None):
            self.has_changed = True
            if pending[0] != checksum(target):
                self.records[slot] = pending[1]
        return self.records.get(slot, [])

    def put(self, slot: Slot, records: Iterable[Record]) -> None:
        self.has_changed |= self._pending.pop(slot, None) is not None
        if (new := sorted(set(records))) != self.records.get(slot, []):
            self.records[slot], self.has_changed = new, True

    def announce(self, slot: Slot, records: Iterable[Record], target: bytes | None) -> None:
        """These will count once the file no longer has that content."""
        self._pending[slot], self.has_changed = (checksum(target), sorted(set(records))), True

    def save(self) -> None:
        if not self.has_changed:
            return
        rows = [_row(slot, each) for slot in sorted(self.records) for each in sorted(set(self.records[slot]))]
        rows += [_row((_PENDING + mark, *slot), each) for slot, (mark, own) in self._pending.items() for each in own]
        write_text(self.path.resolve(), "\n".join([json.dumps({"version": VERSION}), *rows, ""]))
        self.has_changed = False


def _row(start: tuple[str, ...], record: Record) -> str:
    return json.dumps([*start, *(record if record.layout else record[:-1])], ensure_ascii=False)
