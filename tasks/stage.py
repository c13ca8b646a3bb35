"""The Prefect task that brings one stage of dvc.yaml up to date."""

from collections.abc import Sequence
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Completed

from nmt.pipeline.cluster.shares import Share
from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions.graph import DIRECTIONS
from nmt.pipeline.versions.workspace import Workspace
from nmt.system.errors import TransientError
from nmt.system.progress import say
from nmt.tasks.repro import repro


def is_transient(task: object, run: object, state: State[Any]) -> bool:
    return isinstance(state.result(raise_on_failure=False), TransientError)


def retrying(pauses: Sequence[float]) -> dict[str, Any]:
    """The options with which Prefect tries a task again after a failure that may pass."""
    return {"retries": len(pauses), "retry_delay_seconds": list(pauses) or None, "retry_condition_fn": is_transient}


@task(cache_policy=NO_CACHE)  # DVC's cache decides what is up to date
def run_stage(name: str, share: Share, workspace: Workspace | None, force: bool, echo: bool) -> State[None]:
    """Bring one stage up to date, in the current project or in a private workspace."""
    logger = get_run_logger()

    def log(line: str) -> None:
        logger.info("%s", line)
        if echo:
            say(f"  {line}")

    names, project = [name], workspace.project if workspace else Project()
    if name == "check" and not project.directions()[0].direction:
        names.append(DIRECTIONS)  # it has no work for one pair, but a dvc.lock without it is out of date
    return Completed(name=repro(names, log, share, workspace, force))
