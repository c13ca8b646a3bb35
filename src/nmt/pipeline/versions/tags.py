"""nmt's tags. Each has a twin outside refs/tags, since `git fetch --prune --prune-tags` deletes unpushed tags."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions.git import Git
from nmt.system.errors import NmtError

TAGS, TWINS = "refs/tags/nmt/", "refs/nmt/"


@dataclass(frozen=True)
class Tags:
    """Names go without `nmt/`, and without the direction's folder after it."""

    git: Git
    folder: str

    @classmethod
    def of(cls, project: Project) -> Self:
        return cls(Git(project.root), project.folder)

    def ref(self, name: str, under: str = TAGS) -> str:
        return f"{under}{self.folder}/{name}" if self.folder else f"{under}{name}"

    def all(self) -> dict[str, str]:
        """Their commits by name. A pruned tag is made again, and a fetched one gets its twin."""
        tags, twins = (self.git.refs(self.ref("", under)) for under in (TAGS, TWINS))
        orders = [f"create {self.ref(name)} {commit}" for name, commit in twins.items() if name not in tags]
        orders += [
            f"update {self.ref(name, TWINS)} {commit}" for name, commit in tags.items() if twins.get(name) != commit
        ]
        if orders:
            with suppress(NmtError):  # another command was quicker, or this user may only read
                self._change(orders)
        return {name: commit for name, commit in (twins | tags).items() if "/" not in name}

    def set(self, name: str, commit: str) -> None:
        self._change([f"update {self.ref(name, under)} {commit}" for under in (TAGS, TWINS)])

    def delete(self, name: str) -> None:
        self._change([f"delete {self.ref(name, under)}" for under in (TAGS, TWINS)])

    def _change(self, orders: list[str]) -> None:
        self.git.run("update-ref", "--stdin", stdin="".join(f"{order}\n" for order in orders).encode())
