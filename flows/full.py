"""nmt/full: the pipeline of dvc.yaml, one task for each stage."""

from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas import State
from prefect.states import Failed

from nmt.engine.projects.listing import read_params
from nmt.flows.maintenance import tracked_run
from nmt.flows.pipeline import artifact_key, run_directions, run_stages
from nmt.pipeline.cluster.shares import Share
from nmt.pipeline.planning.starts import pin_starts
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.editing import edited
from nmt.pipeline.report.facts import Facts
from nmt.pipeline.report.overview import write_overview
from nmt.pipeline.report.summary import SAMPLE_NOTE
from nmt.pipeline.versions.graph import Graph
from nmt.system.errors import NmtError
from nmt.system.storage import write_text
from nmt.system.tables import markdown
from nmt.tasks.graph import update_graph
from nmt.tasks.repro import raise_failures


@flow(name="nmt")
def full(set: dict[str, Any] | None = None) -> State[None] | None:
    """Run the stages that are out of date, and publish the scores and the verdicts.

    `set` has parameters that are written into params.yaml first, as in {"decode.beam_size": 4}.
    """
    project = Project()
    with tracked_run("full"):
        try:
            if set:
                project.all_params(text := edited(read_params(project.params_file), set))  # a fault changes nothing
                write_text(project.params_file, text)
            pin_starts(project)
            _run(project, update_graph(project, Graph.read(project.root))[0])
        except NmtError as error:
            return Failed(message=str(error))
    return None


def _run(project: Project, graph: Graph) -> None:
    parts, directions, idle = graph.parts(), project.all_params(), set[Project]()
    run_stages(parts.first)

    def work(own: Project, share: Share) -> None:
        if own not in idle:
            run_stages(parts.own[own.direction], share=share)
        _publish(own, Facts.load(own.facts))

    if len(directions) > 1:  # DVC takes seconds for each stage, even if it has nothing to do
        status = Graph.read(project.root, with_status=True)
        idle = {own for own in directions if not status.is_stale(parts.own[own.direction], done=parts.first)}
    results = run_directions(directions, work)
    write_overview(project, results)
    raise_failures(results)
    run_stages(parts.last)


def _publish(project: Project, facts: Facts) -> None:
    scores: list[list[str]] = []
    for name, quality in facts.test.items():
        results = quality.scores.by_metric().values()
        scores = scores or [["test set", "sentences", *(each.label for each in results), "signatures"]]
        signatures = " ".join(each.signature for each in results)
        scores.append([name, str(quality.scores.sentences), *(each.figures for each in results), signatures])
    verdicts = [["question", "answer", "evidence", "next"]] + [
        [each.question, each.headline, each.evidence, each.advice] for each in facts.verdicts.values()
    ]
    create_markdown_artifact(
        f"{markdown(scores)}\n\n{SAMPLE_NOTE if facts.sample else ''}",
        key=artifact_key("scores", project),
        description="Test scores",
    )
    create_markdown_artifact(
        markdown(verdicts), key=artifact_key("verdicts", project), description=f"From {project.page}"
    )
