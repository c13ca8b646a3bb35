"""Serving the deployments, or handing them to a work pool."""

import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
from prefect import serve
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import PrefectException
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from nmt.flows.full import full
from nmt.flows.maintenance import mark_crashed_runs, webhook
from nmt.flows.retrain import retrain
from nmt.flows.server import answers, project_api, running_server
from nmt.flows.sweep import sweep
from nmt.project.params.retraining import Retrain
from nmt.system.errors import NmtError
from nmt.system.processes import end_all, outlasting_descendants
from nmt.system.progress import say
from nmt.tasks.repro import SECONDS_TO_SAVE

SECONDS_BETWEEN_CHECKS = 3


def _register(settings: Retrain, **options: Any) -> list[RunnerDeployment]:
    schedules = [Cron(settings.cron, timezone=settings.timezone)] if settings.cron else []
    flows: dict[str, Any] = {"full": full, "retrain": retrain, "sweep": sweep}
    deployments = [
        RunnerDeployment.from_flow(
            flow, name, schedules=schedules * (flow is retrain), entrypoint_type=EntrypointType.MODULE_PATH, **options
        )
        for name, flow in flows.items()
    ]
    for deployment in deployments:
        deployment.apply()
    webhook()
    return deployments


def _schedule(settings: Retrain) -> str:
    if settings.cron:
        return f'nmt/retrain runs at "{settings.cron}", {settings.timezone}.'
    return "nmt/retrain has no schedule: retrain.cron in params.yaml gives it one."


def _require(api_url: str) -> None:
    if not answers(api_url):
        raise NmtError(
            f"No Prefect server at {api_url} lets this project in. Start it, or correct api.url in prefect.toml."
        )


def deploy_to_pool(settings: Retrain, pool: str) -> None:
    _require(project_api())
    try:
        _register(settings, work_pool_name=pool, job_variables={"working_dir": str(Path.cwd())})
    except (PrefectException, RuntimeError) as error:
        raise NmtError(f"{error} Make the pool with: prefect work-pool create --type process {pool}") from None
    say(f"The work pool {pool} has nmt/full, nmt/retrain and nmt/sweep. {_schedule(settings)}")


def serve_deployments(settings: Retrain, own_server: bool) -> None:
    stopped = threading.Event()
    if not own_server:
        _require(project_api())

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
            deployments = _register(settings)
            threading.Thread(target=watch, daemon=True).start()
            say(
                f"Serving nmt/full, nmt/retrain and nmt/sweep. {_schedule(settings)}\n"
                f"The UI is at {api_url.removesuffix('/api')}, and Ctrl-C stops.\n"
                "Start a run from this folder with: prefect deployment run nmt/full --watch"
            )
            # One run at a time: DVC allows no more in one project. The schedule stays on while nothing serves,
            # so that one run makes up for all that were missed.
            serve(*deployments, limit=1, pause_on_shutdown=False, print_starting_message=False)
        finally:
            stopped.set()
            runs = [child for child in psutil.Process().children(recursive=True) if child not in servers]
            end_all(runs, patience=SECONDS_TO_SAVE)
