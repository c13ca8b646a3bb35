"""Knowing that a language needs no work, without parsing its files.

The note of that lies in the user's cache. In the lock, it would conflict in every merge.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nmt import __version__
from nmt.formats.repository.files import Job, Repository
from nmt.formats.repository.lock import Record
from nmt.system.storage import user_cache, write_text

State = tuple[Job, bytes | None, bytes | None, list[Record]]  # with its source, its translation and its records


@dataclass(frozen=True)
class Settled:
    repository: Repository
    language: str

    def holds(self, jobs: list[Job]) -> bool:
        root, lock = self.repository.root, self.repository.lock
        with suppress(OSError):
            states = (
                (job, _read(root / job.source), _read(root / job.target), lock.records.get(job.slot, []))
                for job in jobs
            )
            return not lock.is_interrupted and self._path.read_text() == _digest(states)
        return False

    def note(self, states: Iterable[State]) -> None:
        """They are as a run has read and written them, so that an edit during that run still shows."""
        with suppress(OSError):
            write_text(self._path, _digest(states))

    @property
    def _path(self) -> Path:
        name = f"{self.repository.root.resolve()} {self.repository.settings.source_lang} {self.language}"
        return user_cache() / "sync" / hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _digest(states: Iterable[State]) -> str:
    digest = hashlib.sha256(__version__.encode())
    for job, source, target, records in states:
        files = [None if each is None else hashlib.sha256(each).hexdigest() for each in (source or None, target)]
        digest.update(json.dumps([job.source, job.target, files, sorted(set(records))]).encode())
    return digest.hexdigest()
