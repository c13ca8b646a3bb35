"""A project's stages as DVC reads them: nmt's, the user's, and the files of `dvc add`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.graph import build_graph
from dvc.stage import PipelineStage

from nmt.system.errors import NmtError


@dataclass(frozen=True)
class Graph:
    root: Path
    stages: dict[str, Any]
    """By the names that `dvc repro` takes."""

    @classmethod
    def read(cls, root: Path) -> Self:
        found = {}
        try:
            with Repo(str(root)) as repo:
                for stage in repo.index.stages:
                    file = Path(stage.path).relative_to(repo.root_dir)
                    name = f"{file}:{stage.name}" if isinstance(stage, PipelineStage) else str(file)
                    found[name.removeprefix("dvc.yaml:")] = stage
                return cls(Path(repo.root_dir), found)
        except DvcException as error:
            raise NmtError(f"DVC cannot read the pipeline: {error}. `dvc status` says more.") from None

    def paths(self, entries: list[Any]) -> list[Path]:
        """A stage's `outs` or `deps`, from the project's root."""
        return [Path(os.path.relpath(each.fs_path, self.root)) for each in entries if each.protocol == "local"]

    def makers(self) -> dict[Path, str]:
        """The stage, or the .dvc file, of each output."""
        return {path: name for name, stage in self.stages.items() for path in self.paths(stage.outs)}

    def order(self, last: str | None = None) -> list[str]:
        """The stages that can run, each after those that it needs. With `last`, only up to that one."""
        try:
            needs = build_graph(list(self.stages.values()))  # an edge leads from a stage to one that it needs
        except DvcException as error:
            raise NmtError(f"DVC cannot order the stages: {str(error).rstrip('.')}.") from None
        names = {stage: name for name, stage in self.stages.items()}
        return [
            names[each]
            for each in networkx.dfs_postorder_nodes(needs, self.stages.get(last or ""))
            if each.cmd and not each.frozen
        ]
