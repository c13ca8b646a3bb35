"""Knowing that a language needs no work, without parsing its files.

The note of that lies in the user's cache. In the lock, it would conflict in every merge.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from nmt import __version__
from nmt.engine.sync.findings import Finding, FindingKind
from nmt.engine.sync.lock import VERSION, LockEntry
from nmt.engine.sync.repository import FilePair, Repository
from nmt.system.storage import user_cache, write_text

State = tuple[FilePair, bytes | None, bytes | None, list[LockEntry]]  # with its source, its translation and its records


@dataclass(frozen=True)
class Settled:
    repository: Repository
    language: str

    def findings(self, jobs: list[FilePair]) -> list[Finding] | None:
        """What the last run left to people. None unless all is as that run left it."""
        root, lock = self.repository.root, self.repository.lock
        if lock.is_interrupted or self.repository.vanished(self.language):
            return None
        with suppress(OSError, ValueError, TypeError):
            states = [
                (job, _read(root / job.source), _read(root / job.target), lock.records.get(job.slot, []))
                for job in jobs
            ]
            digest, rows = json.loads(self._path.read_bytes())
            if digest == self._digest(states):
                return [Finding(**row | {"kind": FindingKind(row["kind"])}) for row in rows]
        return None

    def note(self, states: Iterable[State], findings: list[Finding]) -> None:
        """They are as a run has read and written them, so that an edit during that run still shows."""
        with suppress(OSError):
            write_text(self._path, json.dumps([self._digest(states), list(map(asdict, findings))]))

    def _digest(self, states: Iterable[State]) -> str:
        digest = hashlib.sha256(f"{__version__} {VERSION} {self.repository.settings.model_dump_json()}".encode())
        for job, source, target, records in states:
            files = [None if each is None else hashlib.sha256(each).hexdigest() for each in (source or None, target)]
            digest.update(json.dumps([job.source, job.target, files, sorted(set(records))]).encode())
        return digest.hexdigest()

    @property
    def _path(self) -> Path:
        name = f"{self.repository.root.resolve()} {self.repository.settings.source_lang} {self.language}"
        return user_cache() / "sync" / hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
