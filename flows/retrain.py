"""nmt/retrain: train on what has changed, and put the result into production only if it is better."""

import threading
from functools import partial

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Completed, Failed

from nmt.engine.model.card import CARD, ModelCard
from nmt.engine.projects.listing import read_params
from nmt.flows.maintenance import drop_missed_runs, tracked_run, webhook
from nmt.flows.pipeline import artifact_key, make_inputs, run_directions, run_stages, settle
from nmt.pipeline.cluster.shares import Share
from nmt.pipeline.corpus.sources.download import refresh
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.editing import edited, for_direction
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.report.overview import write_overview
from nmt.pipeline.report.versions import gate_rows
from nmt.pipeline.versions.candidates import candidate_changes, current_registry, register
from nmt.pipeline.versions.registry import Version
from nmt.pipeline.versions.webhook import News, notify, weightiest
from nmt.pipeline.versions.workspace import Workspace, held_workspace
from nmt.system.errors import NmtError
from nmt.system.tables import markdown
from nmt.tasks.check import fingerprint
from nmt.tasks.repro import raise_failures
from nmt.tasks.stage import retrying

_looking = threading.Lock()


@flow(name="nmt")
def retrain(force: bool = False, direction: str | None = None) -> State[None]:
    """Look for new data, train a candidate, and let the gate decide, for every direction or for the one named.

    `force` also tries what was tried before.
    """
    project, address = Project(), webhook()
    results: dict[Project, Version | Exception | None]
    with tracked_run("retrain"):
        try:
            drop_missed_runs()
            settle(project)
            chosen = project.directions(direction)
            directions = {own: params for own, params in project.all_params().items() if own in chosen}
            results = run_directions(directions, partial(_retrain, force=force, refreshed=set()), needs_success=False)
            write_overview(project, {own: result for own, result in results.items() if result})
        except Exception as error:
            results = {project: error}
        if not (news := [_news(own, result) for own, result in results.items() if result]):
            return Completed(name="Unchanged", message="No change since the last candidate, so nothing was trained.")
        notify(project.name, address, *news)
        try:
            raise_failures(results)
        except (NmtError, OSError) as error:
            return Failed(message=str(error))
        return Completed(name=weightiest(news).event.capitalize(), message="\n".join(map(str, news)))


def _news(project: Project, result: Version | Exception) -> News:
    if isinstance(result, Exception):
        return News("failed", f"Retraining failed. {result}", None, project.direction)
    return News(
        result.verdict,
        f"{result.name} was {result.verdict}. {' '.join(result.reasons)}",
        result.name,
        project.direction,
    )


def _retrain(project: Project, share: Share, force: bool, refreshed: set[str]) -> Version | None:
    """`refreshed` are the addresses that another direction has looked at already."""
    with held_workspace(project, "retrain") as workspace:
        text = read_params(project.params_file)
        params = project.params(text)
        pauses = params.retrain.retry_seconds
        with _looking:
            urls = sorted({url for corpus in params.data.corpora for url in corpus.unpinned_urls()} - refreshed)
            look_for_changes.with_options(**retrying(pauses))(project, urls)
            refreshed.update(urls)
        registry = current_registry(project)
        start = _start(project, params, registry.production())
        changes = for_direction(project.direction, text, candidate_changes(project, params, start))
        stages = make_inputs(workspace, edited(text, changes))
        inputs = fingerprint(workspace.project, params)
        if not force and (tried := [version.name for version in registry.versions if version.fingerprint == inputs]):
            get_run_logger().info("No change: these data and parameters made %s. Nothing is trained.", tried[-1])
            return None
        workspace.dedicate(f"{inputs} {start and start.name}")
        run_stages(stages, workspace, share, pauses=pauses)
        version = gate(workspace, params, inputs, start)
        workspace.clear()
    lines = [f"{version.name} was {version.verdict}", *version.reasons, *version.links(project)]
    verdict = markdown([[line] for line in lines])
    create_markdown_artifact(f"{verdict}\n\n{markdown(gate_rows(version))}", key=artifact_key("gate", project))
    return version


@task(cache_policy=NO_CACHE, task_run_name="look for changes")
def look_for_changes(project: Project, urls: list[str]) -> None:
    for url in urls:
        refresh(url, project.downloads)


def _start(project: Project, params: Params, current: Version | None) -> Version | None:
    if params.retrain.start == "scratch" or current is None:
        return None
    if ModelCard.load(current.folder(project) / CARD).model.differences(params.model):
        get_run_logger().warning(
            "`model` in params.yaml has another shape than %s. Starting from scratch.", current.name
        )
        return None
    return current


@task(cache_policy=NO_CACHE, task_run_name="gate")
def gate(workspace: Workspace, params: Params, inputs: str, start: Version | None) -> Version:
    version = register(workspace.owner, workspace.project, params, inputs, start)
    get_run_logger().info("%s was %s. %s", version.name, version.verdict, " ".join(version.reasons))
    return version
