"""nmt's tags. Each has a twin outside refs/tags, since `git fetch --prune --prune-tags` deletes unpushed tags."""

from contextlib import suppress
from dataclasses import dataclass

from nmt.system.errors import NmtError
from nmt.versions.git import Git

TAGS, TWINS = "refs/tags/nmt/", "refs/nmt/"


@dataclass(frozen=True)
class Tags:
    """Names go without `nmt/`."""

    git: Git

    def all(self) -> dict[str, str]:
        """Their commits by name. A pruned tag is made again, and a fetched one gets its twin."""
        tags, twins = self.git.refs(TAGS), self.git.refs(TWINS)
        orders = [f"create {TAGS}{name} {commit}" for name, commit in twins.items() if name not in tags]
        orders += [f"update {TWINS}{name} {commit}" for name, commit in tags.items() if twins.get(name) != commit]
        if orders:
            with suppress(NmtError):  # another command was quicker, or this user may only read
                self._change(orders)
        return twins | tags

    def set(self, name: str, commit: str) -> None:
        self._change([f"update {folder}{name} {commit}" for folder in (TAGS, TWINS)])

    def delete(self, name: str) -> None:
        self._change([f"delete {folder}{name}" for folder in (TAGS, TWINS)])

    def _change(self, orders: list[str]) -> None:
        self.git.run("update-ref", "--stdin", stdin="".join(f"{order}\n" for order in orders).encode())
