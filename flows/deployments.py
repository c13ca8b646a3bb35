"""Serving the deployments."""

from contextlib import nullcontext
from pathlib import Path

import psutil
from prefect import serve
from prefect.deployments.runner import RunnerDeployment
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from nmt.errors import NmtError
from nmt.flows.full import full
from nmt.flows.server import answers, running_server
from nmt.processes import end_all
from nmt.progress import say
from nmt.tasks.stage import SECONDS_TO_SAVE


def serve_deployments(own_server: bool) -> None:
    api_url = get_current_settings().api.url
    if not api_url or not Path("dvc.yaml").exists():
        raise NmtError("This folder lacks dvc.yaml or prefect.toml. Go to a project's root, or make one: nmt init DIR")
    if not own_server and not answers(api_url):
        raise NmtError(f"No Prefect server answers at {api_url}. Start it, or leave out --no-server.")
    with running_server(api_url) if own_server else nullcontext():
        servers = psutil.Process().children(recursive=True)
        try:
            deployment = RunnerDeployment.from_flow(full, "full", entrypoint_type=EntrypointType.MODULE_PATH)
            deployment.apply()
            say(
                f"Serving nmt/full. The UI is at {api_url.removesuffix('/api')}, and Ctrl-C stops.\n"
                "Start a run from this folder with: prefect deployment run nmt/full --watch"
            )
            # One run at a time: DVC allows no more in one project.
            serve(deployment, limit=1, print_starting_message=False)
        finally:
            runs = [child for child in psutil.Process().children(recursive=True) if child not in servers]
            end_all(runs, patience=SECONDS_TO_SAVE)
