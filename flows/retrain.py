"""nmt/retrain: train on what has changed, and put the result into production only if it is better."""

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Completed, Failed

from nmt.corpus.sources.download import refresh
from nmt.flows.maintenance import drop_missed_runs, tracked_run, webhook
from nmt.flows.pipeline import make_inputs, run_stages
from nmt.model.card import CARD, ModelCard
from nmt.project.layout import Project
from nmt.project.params.editing import edited
from nmt.project.params.loading import read_params
from nmt.project.params.schema import Params
from nmt.report.versions import gate_rows
from nmt.system.errors import NmtError
from nmt.system.tables import markdown
from nmt.tasks.check import fingerprint
from nmt.tasks.stage import retrying
from nmt.versions.candidates import candidate_changes, current_registry, register
from nmt.versions.registry import Version
from nmt.versions.webhook import notify
from nmt.versions.workspace import Workspace, held_workspace


@flow(name="nmt")
def retrain(force: bool = False) -> State[None]:
    """Look for new data, train a candidate, and let the gate decide. `force` also tries what was tried before."""
    project = Project()
    with tracked_run("retrain"):
        try:
            drop_missed_runs()
            address = webhook()
            with held_workspace(project, "retrain") as workspace:
                version = _retrain(project, workspace, force)
        except Exception as error:
            notify(project.name, webhook(), "failed", f"Retraining failed. {error}")
            if isinstance(error, NmtError | OSError):
                return Failed(message=str(error))
            raise
        if version is None:
            return Completed(name="Unchanged", message="No change since the last candidate, so nothing was trained.")
        message = f"{version.name} was {version.verdict}. {' '.join(version.reasons)}"
        notify(project.name, address, version.verdict, message, version.name)
        create_markdown_artifact(
            f"{markdown([[f'{version.name} was {version.verdict}'], *([reason] for reason in version.reasons)])}\n\n"
            f"{markdown(gate_rows(version))}",
            key="gate",
        )
        return Completed(name=version.verdict.capitalize(), message=message)


def _retrain(project: Project, workspace: Workspace, force: bool) -> Version | None:
    text = read_params(project.params_file)
    params = project.params(text)
    pauses = params.retrain.retry_seconds
    look_for_changes.with_options(**retrying(pauses))(project, params)
    registry = current_registry(project)
    start = _start(project, params, registry.production())
    stages = make_inputs(workspace, edited(text, candidate_changes(params, start)))
    inputs = fingerprint(workspace.project, params)
    if not force and (tried := [version.name for version in registry.versions if version.fingerprint == inputs]):
        get_run_logger().info("No change: these data and parameters made %s. Nothing is trained.", tried[-1])
        return None
    workspace.dedicate(f"{inputs} {start and start.name}")
    run_stages(stages, workspace, pauses=pauses)
    version = gate(workspace, params, inputs, start)
    workspace.clear()
    return version


@task(cache_policy=NO_CACHE, task_run_name="look for changes")
def look_for_changes(project: Project, params: Params) -> None:
    for corpus in params.data.corpora:
        for url in corpus.unpinned_urls():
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
