"""Serving the deployments, or handing them to a work pool."""

import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
from prefect import get_client, serve
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from nmt.flows.full import full
from nmt.flows.maintenance import mark_crashed_runs, webhook
from nmt.flows.retrain import retrain
from nmt.flows.server import answers, project_api, running_server
from nmt.flows.sweep import sweep
from nmt.pipeline.project.params.retraining import Retrain
from nmt.system.errors import NmtError
from nmt.system.processes import end_all, outlasting_descendants
from nmt.system.progress import say
from nmt.tasks.repro import SECONDS_TO_SAVE

SECONDS_BETWEEN_CHECKS = 3
FLOWS: dict[str, Any] = {"full": full, "retrain": retrain, "sweep": sweep}
OWNER = "project: "  # starts the tag that has the project's folder
FOLDER = "working_dir"  # the job variable that has it for a work pool


def _names(prefix: str) -> dict[str, str]:
    """Each flow's deployment."""
    return {name: f"{prefix}-{name}" if prefix else name for name in FLOWS}


def _register(settings: Retrain, prefix: str, pool: str | None = None) -> list[RunnerDeployment]:
    schedules = [Cron(settings.cron, timezone=settings.timezone)] if settings.cron else []
    deployments = [
        RunnerDeployment.from_flow(
            FLOWS[flow],
            name,
            schedules=schedules if flow == "retrain" else [],
            entrypoint_type=EntrypointType.MODULE_PATH,
            work_pool_name=pool,
            job_variables={FOLDER: str(Path.cwd())} if pool else None,
            tags=[f"{OWNER}{Path.cwd()}"],
        )
        for flow, name in _names(prefix).items()
    ]
    for deployment in deployments:
        deployment.apply()
    webhook()
    return deployments


def _described(settings: Retrain, prefix: str) -> str:
    first, scheduled, last = (f"nmt/{name}" for name in _names(prefix).values())
    schedule = "has no schedule: retrain.cron in params.yaml gives it one"
    if settings.cron:
        schedule = f'runs at "{settings.cron}", {settings.timezone}'
    return f"{first}, {scheduled} and {last}. {scheduled} {schedule}."


def _check_server(prefix: str) -> None:
    """Prefect knows a deployment by its name alone, and would give another project's to this one."""
    api_url = project_api()
    if not answers(api_url):
        raise NmtError(
            f"No Prefect server at {api_url} lets this project in. Start it, or correct api.url in prefect.toml."
        )
    with get_client(sync_client=True) as client:
        for name in _names(prefix).values():
            try:
                deployment = client.read_deployment_by_name(f"nmt/{name}")
            except ObjectNotFound:
                continue
            tagged = (tag.removeprefix(OWNER) for tag in deployment.tags if tag.startswith(OWNER))
            owner = next(tagged, None) or (deployment.job_variables or {}).get(FOLDER)
            if owner and Path(owner) != Path.cwd():
                raise NmtError(
                    f"On this server, nmt/{name} belongs to the project in {owner}. Give this one names of its own, "
                    "with --prefix NAME. If that project has moved here or is gone, remove its deployments first, as "
                    f"with: prefect deployment delete nmt/{name}"
                )


def deploy_to_pool(settings: Retrain, pool: str, prefix: str) -> None:
    _check_server(prefix)
    try:
        _register(settings, prefix, pool)
    except (PrefectException, RuntimeError) as error:
        raise NmtError(f"{error} Make the pool with: prefect work-pool create --type process {pool}") from None
    say(f"The work pool {pool} has {_described(settings, prefix)}")


def serve_deployments(settings: Retrain, own_server: bool, prefix: str) -> None:
    stopped = threading.Event()
    if not own_server:
        _check_server(prefix)

    def watch() -> None:
        while not stopped.wait(SECONDS_BETWEEN_CHECKS):
            with suppress(httpx.HTTPError, NmtError, OSError):  # the next round tries again
                mark_crashed_runs()

    # Ctrl-C ends a flow at once, and leaves its stage to save alone.
    with (
        running_server() if own_server else nullcontext(project_api()) as api_url,
        outlasting_descendants(SECONDS_TO_SAVE),
    ):
        servers = psutil.Process().children(recursive=True)
        try:
            deployments = _register(settings, prefix)
            threading.Thread(target=watch, daemon=True).start()
            say(
                f"Serving {_described(settings, prefix)}\n"
                f"The UI is at {api_url.removesuffix('/api')}, and Ctrl-C stops.\n"
                f"Start a run from this folder with: prefect deployment run nmt/{_names(prefix)['full']} --watch"
            )
            # One run at a time: DVC allows no more in one project. The schedule stays on while nothing serves,
            # so that one run makes up for all that were missed.
            serve(*deployments, limit=1, pause_on_shutdown=False, print_starting_message=False)
        finally:
            stopped.set()
            runs = [child for child in psutil.Process().children(recursive=True) if child not in servers]
            end_all(runs, patience=SECONDS_TO_SAVE)
