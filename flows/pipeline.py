"""Running the stages of dvc.yaml in their order, each as a task."""

from collections.abc import Collection
from pathlib import Path

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo

from nmt.errors import NmtError, PassingError
from nmt.tasks.stage import run_stage


def stage_order(root: Path) -> list[str]:
    try:
        with Repo(str(root)) as repo:
            # An edge leads from a stage to one that it needs.
            order = networkx.dfs_postorder_nodes(repo.index.graph)
            return [stage.name for stage in order if stage.path == str(root.resolve() / "dvc.yaml")]
    except DvcException as error:
        raise NmtError(f"DVC cannot read the pipeline: {error}. `dvc status` says more.") from None


def run_stages(
    root: Path = Path(), lock: int | None = None, forced: Collection[str] = (), echoed: Collection[str] = ()
) -> None:
    for name in stage_order(root):
        task = run_stage.with_options(name=name, task_run_name=name)
        state = task(name, root, lock, name in forced, name in echoed, return_state=True)
        if not state.is_completed():
            raise (PassingError if state.name == "Unavailable" else NmtError)(state.message)
