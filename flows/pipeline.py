"""Running the stages of dvc.yaml in their order, each as a task."""

import re
from collections.abc import Collection, Sequence

from nmt.tasks.graph import update_graph
from nmt.tasks.stage import retrying, run_stage
from nmt.versions.graph import Graph
from nmt.versions.workspace import Workspace


def run_stages(
    names: Sequence[str],
    workspace: Workspace | None = None,
    forced: Collection[str] = (),
    echoed: Collection[str] = (),
    pauses: Sequence[float] = (),
) -> None:
    """`pauses` are the seconds before each further try of a stage whose failure may pass."""
    for name in names:
        # A task's name cannot have a slash, and its run's name is a format string.
        task = run_stage.with_options(name=re.sub(r"[/%&<>]", "-", name), task_run_name="{name}", **retrying(pauses))
        task(name, workspace, name in forced, name in echoed)


def make_inputs(workspace: Workspace, params: str) -> list[str]:
    """Prepare a workspace, and run the user's stages that make files for nmt's. Returns the stages that are left."""
    workspace.prepare(params)
    update_graph(workspace.project, workspace.project.params(), Graph.read(workspace.project.root))
    graph = Graph.read(workspace.project.root)
    makers = graph.order("check")[:-1]
    run_stages(makers, workspace)
    return [name for name in graph.order() if name not in makers]
