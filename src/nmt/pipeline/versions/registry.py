"""The list of all candidates, and which of them is in production. It lives in git, under tags.

Each change makes a tag `nmt/registry-N` with a higher number, and the highest counts. No tag ever moves, so
pushing needs no force. The tag `nmt/vN` names a commit with a version's params.yaml and dvc.lock. A direction with a
folder has its own tags, as in `nmt/en-fr/v1`.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field

from nmt.engine.metrics.metric import digits_of
from nmt.pipeline.evaluation.figures import EngineFigures
from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions.provenance import Provenance
from nmt.pipeline.versions.tags import Tags
from nmt.system.errors import NmtError
from nmt.system.locks import locked
from nmt.system.secrets import redact_all
from nmt.system.settings import rare
from nmt.system.storage import Record

FILE = "registry.json"
TAG = "registry-"
DVC_CONFIG = ".dvc/config"


class GateSet(BaseModel):
    """The scores on one held-out set."""

    name: str
    pairs: int
    candidate: float
    production: float | None = None
    p_value: float | None = None
    engine: list[EngineFigures] = Field([], exclude_if=lambda figures: not figures)
    """Of the candidate, and then of production."""
    metric: str = rare("BLEU")
    gain_without_memory: float = rare(0.0)

    def shown(self, score: float | None) -> str:
        return "–" if score is None else f"{score:.{digits_of(self.metric)}f}"


class Speed(BaseModel, extra="allow"):
    """On the dev set, on the CPU."""

    bleu: float
    sentences_per_second: float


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
    has_student: bool = rare(False)
    """Whether it has one that the gate has let through."""
    provenance: Provenance | None = rare(None)
    kept: bool = True
    """Whether its data and weights are still stored."""

    def folder(self, project: Project) -> Path:
        return project.versions / self.name

    def comparison(self, project: Project) -> Path:
        """The page on which the gate has set it against production."""
        return project.reports / "gate" / f"{self.name}.html"

    def links(self, project: Project) -> list[str]:
        page = self.comparison(project)
        return [f"Where it differs from {self.against}: {page.resolve()}"] if page.exists() else []


class Loss(Enum):
    """What has become of a kept version whose files are not all in DVC's cache or on its remote."""

    ALL = "gone"
    DATA = "data gone"
    UNKNOWN = "not here, remote unreachable"


class Switch(BaseModel):
    date: str
    to: str
    by: Literal["gate", "promote", "rollback"]


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def dvc_settings(project: Project) -> dict[str, bytes]:
    """With .dvc/config in it, a commit is one that `dvc push --all-tags` can look into. Secrets stay out."""
    secret = r"(?m)^\s*\w*(password|secret|token|_key|connection_string)\w*\s*=.*\n?"
    return {DVC_CONFIG: redact_all(re.sub(secret, "", project.dvc_config.read_text())).encode()}


def _revisions(tags: Tags) -> dict[int, str]:
    """Their commits, by their numbers."""
    found = ((re.fullmatch(rf"{TAG}(\d+)", name), commit) for name, commit in tags.all().items())
    return {int(name[1]): commit for name, commit in found if name}


class Registry(Record):
    versions: list[Version] = []
    switches: list[Switch] = []

    @classmethod
    def read(cls, project: Project) -> Self:
        tags = Tags.of(project)
        if not (revisions := _revisions(tags)):
            return cls()
        newest = max(revisions)
        hint = "Fetch it again, with `git fetch --tags --force`."
        return cls.parse(
            tags.git.read_file(revisions[newest], FILE), f"The tag {tags.ref(f'{TAG}{newest}', 'nmt/')}", hint
        )

    def write(self, project: Project, message: str) -> None:
        tags = Tags.of(project)
        revisions = _revisions(tags)
        newest = max(revisions, default=0)
        files = {FILE: self.model_dump_json(indent=2).encode()} | dvc_settings(project)
        tags.set(f"{TAG}{newest + 1}", tags.git.commit_files(files, message, revisions.get(newest)))
        for revision in revisions:
            tags.delete(f"{TAG}{revision}")

    def named(self, name: str) -> Version:
        for version in self.versions:
            if version.name == f"v{name.rpartition('/')[2].removeprefix('v')}":
                return version
        raise NmtError(f"There is no version {name}. `nmt models` lists them.")

    def lineage(self) -> list[Version]:
        """The production model last, and before it those that roll-backs would return to."""
        names: list[str] = []
        for switch in self.switches:
            names = names[:-1] if switch.by == "rollback" else [*names, switch.to]
        return list(map(self.named, names))

    def production(self) -> Version | None:
        return next(reversed(self.lineage()), None)

    def is_followed(self, project: Project) -> bool:
        """Whether models/production is what the registry says."""
        current = self.production()
        return not current or (
            project.production.is_dir() and project.production.resolve() == current.folder(project).resolve()
        )

    def expire(self, keep: int) -> list[Version]:
        needed = {version.name for version in self.versions[-keep:] + self.lineage()[-2:]}
        expired = [version for version in self.versions if version.kept and version.name not in needed]
        for version in expired:
            version.kept = False
        return expired


@contextmanager
def held_registry(project: Project) -> Iterator[Registry]:
    """Lock the registry, and read it. Hold it only for moments: a rollback waits for this lock."""
    with locked(project.registry, "change of versions"):
        yield Registry.read(project)
