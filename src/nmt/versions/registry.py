"""The list of all candidates, and which of them is in production. It lives in git, under tags.

Each change makes a tag `nmt/registry-N` with a higher number, and the highest counts. No tag ever moves, so
pushing needs no force. The tag `nmt/vN` names a commit with a version's params.yaml and dvc.lock.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from nmt import layout
from nmt.errors import NmtError
from nmt.locks import locked
from nmt.storage import Record
from nmt.versions.git import ask, commit_files, git, read_file, tags

FILE = "registry.json"
TAG = "nmt/registry-"
DVC_CONFIG = ".dvc/config"


class GateSet(BaseModel):
    """BLEU on one held-out set."""

    name: str
    pairs: int
    candidate: float
    production: float | None = None
    p_value: float | None = None


class Speed(BaseModel):
    """On the dev set, on the CPU."""

    bleu: float
    sentences_per_second: float
    model_bytes: int


class Version(BaseModel):
    name: str
    date: str
    verdict: Literal["promoted", "refused"]
    reasons: list[str]
    gate: list[GateSet]
    against: str | None
    started_from: str | None
    dev_bleu: float
    test: dict[str, dict[str, float]]
    steps: int
    pairs: dict[str, int]
    """What cleaning kept of each training corpus."""
    fingerprint: str
    """Of its data and parameters."""
    commit: str
    speeds: dict[str, Speed] = {}
    kept: bool = True
    """Whether its data and weights are still stored."""

    @property
    def tag(self) -> str:
        return f"nmt/{self.name}"

    @property
    def folder(self) -> Path:
        return layout.VERSIONS / self.name


class Switch(BaseModel):
    date: str
    to: str
    by: Literal["gate", "promote", "rollback"]


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _revisions() -> list[int]:
    return sorted(int(number) for tag in tags(f"{TAG}*") if (number := tag.removeprefix(TAG)).isdecimal())


class Registry(Record):
    versions: list[Version] = []
    switches: list[Switch] = []

    @classmethod
    def read(cls) -> Self:
        if not (revisions := _revisions()):
            return cls()
        tag = f"{TAG}{revisions[-1]}"
        return cls.parse(read_file(f"refs/tags/{tag}", FILE), f"The tag {tag}", "Delete it, and fetch it again.")

    def write(self, message: str) -> None:
        revisions = _revisions()
        # With DVC's settings in it, the commit is one that `dvc push --all-tags` can look into.
        files = {FILE: self.model_dump_json(indent=2).encode(), DVC_CONFIG: Path(DVC_CONFIG).read_bytes()}
        commit = commit_files(
            files, message, ask("rev-parse", f"refs/tags/{TAG}{revisions[-1]}") if revisions else None
        )
        git("update-ref", f"refs/tags/{TAG}{max(revisions, default=0) + 1}", commit, "")
        for revision in revisions:
            git("update-ref", "-d", f"refs/tags/{TAG}{revision}")

    def named(self, name: str) -> Version:
        for version in self.versions:
            if version.name == f"v{name.removeprefix('nmt/').removeprefix('v')}":
                return version
        raise NmtError(f"There is no version {name}. `nmt models` lists them.")

    def line(self) -> list[Version]:
        """The production model last, and before it those that roll-backs would return to."""
        names: list[str] = []
        for switch in self.switches:
            names = names[:-1] if switch.by == "rollback" else [*names, switch.to]
        return list(map(self.named, names))

    def production(self) -> Version | None:
        return next(reversed(self.line()), None)

    def expire(self, keep: int) -> list[Version]:
        needed = {version.name for version in self.versions[-keep:] + self.line()[-2:]}
        expired = [version for version in self.versions if version.kept and version.name not in needed]
        for version in expired:
            version.kept = False
        return expired


@contextmanager
def held_registry() -> Iterator[Registry]:
    """The registry, which nothing else changes meanwhile."""
    with locked(layout.WORK / "registry", "change of versions"):
        yield Registry.read()
