"""A project's own Prefect server. `python -m nmt.flows.server HOST PORT` is its process."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import requests

from nmt.project.layout import Project
from nmt.serving.origins import OwnOriginOnly
from nmt.system.errors import NmtError
from nmt.system.processes import child_environment, end_all, end_with_parent
from nmt.system.progress import say

SECONDS_TO_START = 180
LOG = Project().prefect / "server.log"


def project_api() -> str:
    from prefect.settings import get_current_settings

    api_url = get_current_settings().api.url
    if not api_url or not Path("dvc.yaml").exists():
        raise NmtError("This folder lacks dvc.yaml or prefect.toml. Go to a project's root, or make one: nmt init DIR")
    return api_url


def answers(api_url: str) -> bool:
    with suppress(requests.RequestException), requests.Session() as session:
        session.trust_env = urlsplit(api_url).hostname not in (
            "127.0.0.1",
            "localhost",
        )  # no proxy to loopback
        return session.get(f"{api_url}/health", timeout=5).ok
    return False


def _flush_clients() -> None:
    """Left to the exit of Python, this would wait for minutes for a server that has gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for worker in (EventsWorker, APILogWorker):
        worker.drain_all(timeout=10)


@contextmanager
def running_server(api_url: str) -> Iterator[None]:
    address = urlsplit(api_url)
    host, port = address.hostname or "127.0.0.1", address.port or 80
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise NmtError(
            f"Cannot listen on {host}:{port}: {error.strerror.partition(' (')[0] if error.strerror else error}. "
            f"Stop the "
            "other `nmt serve`, change api.url in prefect.toml, or use a server that runs there with --no-server."
        ) from None
    say(f"Starting Prefect's server. Its log is {LOG}.")
    LOG.parent.mkdir(parents=True, exist_ok=True)
    with LOG.open("wb") as log:
        server = psutil.Popen(
            [sys.executable, "-P", "-m", "nmt.flows.server", host, str(port)],
            env=child_environment(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # after Ctrl-C it has to stay until the runs have reported their end
        )
    try:
        deadline = time.monotonic() + SECONDS_TO_START
        while not answers(api_url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise NmtError(f"Prefect's server did not start. See {LOG}.")
            time.sleep(0.3)
        try:
            yield
        finally:
            _flush_clients()
    finally:
        end_all([server], patience=15)


def _serve(host: str, port: int) -> None:
    """As `prefect server start` does, but closed to other sites' pages: the API has no login, and runs code."""
    import uvicorn
    from prefect.server.api.server import create_app

    uvicorn.run(OwnOriginOnly(create_app(final=True), host), host=host, port=port, log_level="warning")


if __name__ == "__main__":
    end_with_parent()
    _serve(sys.argv[1], int(sys.argv[2]))
