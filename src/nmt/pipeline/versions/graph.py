"""A project's stages as DVC reads them: nmt's, the user's, and the files of `dvc add`."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.graph import build_graph
from dvc.stage import PipelineStage

from nmt.system.errors import NmtError

FOLDER_IN_GRAPH = re.compile(r"\$\{key\}/|\$\{item\.folder\}")  # how `foreach` spells a direction's folder
DIRECTIONS = "directions"  # the stage that runs them side by side


@dataclass(frozen=True)
class Parts:
    """The stages in their order, by the directions whose outputs they are or need."""

    first: list[str] = field(default_factory=list)
    """Of none."""
    own: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    last: list[str] = field(default_factory=list)
    """Of several."""


@dataclass(frozen=True)
class Graph:
    root: Path
    stages: dict[str, Any]
    """By the names that `dvc repro` takes."""
    changed: set[str]
    """Those that `dvc status` lists, if they were asked for."""

    @classmethod
    def read(cls, root: Path, with_status: bool = False) -> Self:
        found = {}
        try:
            # One reading serves both, since a long dvc.lock takes a second to parse.
            with Repo(str(root), _wait_for_lock=True) as repo, repo.lock if with_status else nullcontext():
                for stage in repo.index.stages:
                    file = Path(stage.path).relative_to(repo.root_dir)
                    name = f"{file}:{stage.name}" if isinstance(stage, PipelineStage) else str(file)
                    found[name.removeprefix("dvc.yaml:")] = stage
                asked = {name: stage for name, stage in found.items() if stage.cmd and name != DIRECTIONS}
                changed = {name for name, stage in asked.items() if with_status and stage.status()}
                return cls(Path(repo.root_dir), found, changed)
        except DvcException as error:
            raise NmtError(f"DVC cannot read the pipeline: {error}. `dvc status` says more.") from None

    def paths(self, entries: list[Any]) -> list[Path]:
        """A stage's `outs` or `deps`, from the project's root."""
        return [Path(os.path.relpath(each.fs_path, self.root)) for each in entries if each.protocol == "local"]

    def makers(self) -> dict[Path, str]:
        """The stage, or the .dvc file, of each output."""
        return {path: name for name, stage in self.stages.items() for path in self.paths(stage.outs)}

    @cached_property
    def _needs(self) -> "networkx.DiGraph[str]":
        """An edge leads from a stage to one that it needs."""
        try:
            graph = build_graph(list(self.stages.values()))
        except DvcException as error:
            raise NmtError(f"DVC cannot order the stages: {str(error).rstrip('.')}.") from None
        return networkx.relabel_nodes(graph, {stage: name for name, stage in self.stages.items()})

    def order(self, last: str | None = None) -> list[str]:
        """The stages that can run, each after those that it needs. With `last`, only up to that one."""
        names = networkx.dfs_postorder_nodes(self._needs, last if last in self.stages else None)
        return [name for name in names if self._can_run(name)]

    def is_stale(self, names: Iterable[str], done: Iterable[str]) -> bool:
        """Whether any of these stages has changed, or one that they need and that is not `done`."""
        needed = {each for name in names for each in self.order(name)}
        return not self.changed.isdisjoint(needed - set(done))

    def _can_run(self, name: str) -> bool:
        return bool(self.stages[name].cmd) and not self.stages[name].frozen and name != DIRECTIONS

    def direction_of(self, name: str) -> str | None:
        """For one of nmt's stages from `download` on. It is empty in a project with one pair."""
        group, _, direction = name.partition("@")
        is_nmts = f"nmt stage {group}" in str(self.stages[name].cmd) and group not in ("check", DIRECTIONS)
        return direction if is_nmts else None

    def parts(self) -> Parts:
        parts, involved = Parts(), dict[str, set[str]]()
        for name in networkx.dfs_postorder_nodes(self._needs):
            own = self.direction_of(name)
            involved[name] = (
                {own} if own is not None else {each for need in self._needs[name] for each in involved[need]}
            )
            if not self._can_run(name):
                continue
            if len(involved[name]) == 1:
                parts.own[min(involved[name])].append(name)
            else:
                (parts.last if involved[name] else parts.first).append(name)
        return parts

    def has_run(self, name: str) -> bool:
        """Whether dvc.lock knows the stage by this name."""
        return any(output.hash_info for output in self.stages[name].outs)
