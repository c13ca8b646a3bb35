"""Running the stages of dvc.yaml in their order, each as a task."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.stage import PipelineStage

from nmt.system.errors import NmtError
from nmt.tasks.stage import retrying, run_stage
from nmt.versions.workspace import Workspace


def stage_order(root: Path) -> list[str]:
    try:
        with Repo(str(root)) as repo:
            # An edge leads from a stage to one that it needs.
            order = networkx.dfs_postorder_nodes(repo.index.graph)
            stages = [stage for stage in order if isinstance(stage, PipelineStage)]
            files = [Path(stage.path).relative_to(repo.root_dir) for stage in stages]
            return [f"{file}:{stage.name}".removeprefix("dvc.yaml:") for file, stage in zip(files, stages, strict=True)]
    except DvcException as error:
        raise NmtError(f"DVC cannot read the pipeline: {error}. `dvc status` says more.") from None


def run_stages(
    workspace: Workspace | None = None,
    forced: Collection[str] = (),
    echoed: Collection[str] = (),
    pauses: Sequence[float] = (),
) -> None:
    """`pauses` are the seconds before each further try of a stage whose failure may pass."""
    for name in stage_order(workspace.project.root if workspace else Path()):
        # A task's name cannot have a slash, and its run's name is a format string.
        task = run_stage.with_options(name=re.sub(r"[/%&<>]", "-", name), task_run_name="{name}", **retrying(pauses))
        task(name, workspace, name in forced, name in echoed)
