"""Running the stages of dvc.yaml in their order, each as a task, and directions side by side, each as a subflow."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from prefect import flow
from prefect.client.schemas import State
from prefect.states import Completed

from nmt.pipeline.cluster.shares import Share
from nmt.pipeline.planning.starts import pin_starts
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.versions.graph import Graph
from nmt.pipeline.versions.workspace import Workspace
from nmt.tasks.graph import update_graph
from nmt.tasks.repro import side_by_side
from nmt.tasks.stage import retrying, run_stage

T = TypeVar("T")
EVERYTHING = Share()


def run_stages(
    names: Sequence[str],
    workspace: Workspace | None = None,
    share: Share = EVERYTHING,
    forced: Collection[str] = (),
    echoed: Collection[str] = (),
    pauses: Sequence[float] = (),
) -> None:
    """`pauses` are the seconds before each further try of a stage whose failure may pass."""
    for name in names:
        # A task's name cannot have a slash, and its run's name is a format string.
        task = run_stage.with_options(name=re.sub(r"[/%&<>]", "-", name), task_run_name="{name}", **retrying(pauses))
        task(name, share, workspace, name in forced, name in echoed)


def run_directions(
    directions: dict[Project, Params], work: Callable[[Project, Share], T], needs_success: bool = True
) -> dict[Project, T | Exception]:
    def in_subflow(project: Project, share: Share) -> T:
        if not project.direction:
            return work(project, share)
        results = []

        @flow(name="direction", flow_run_name=project.direction)
        def direction() -> State[None]:
            results.append(work(project, share))
            return Completed()

        direction()
        return results[0]

    return side_by_side(directions, in_subflow, needs_success)


def artifact_key(name: str, project: Project) -> str:
    return f"{name}-{project.direction}".strip("-").lower().replace("_", "-")


def settle(project: Project) -> None:
    """Before a workspace copies the project: a new direction needs its start, its folder and its stages."""
    pin_starts(project)
    if any(each.direction for each in project.all_params()):
        update_graph(project, Graph.read(project.root))


def make_inputs(workspace: Workspace, params: str) -> list[str]:
    """Prepare a workspace, and run the user's stages that make files for nmt's. Returns the stages that are left."""
    workspace.prepare(params)
    graph = update_graph(workspace.project, Graph.read(workspace.project.root))[0]
    makers, parts = graph.order("check")[:-1], graph.parts()
    run_stages(makers, workspace)
    return [name for name in parts.first + parts.own[workspace.project.direction] if name not in makers]
