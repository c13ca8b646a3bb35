"""A project's own Prefect server. `python -m nmt.flows.server HOST PORT` is its process."""

import errno
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import httpx
import psutil

from nmt.engine.server.origins import OwnOriginOnly
from nmt.flows.login import SECRET, LoginRequired, write_login
from nmt.pipeline.project.creation import free_port
from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError
from nmt.system.locks import is_locked, locked
from nmt.system.processes import child_environment, end_all, end_with_parent
from nmt.system.progress import say

if TYPE_CHECKING:
    from prefect.settings import Settings

SECONDS_TO_START = 180
LOG = Project().prefect / "server.log"


def _settings() -> "Settings":
    """As they are now, since .env changes."""
    from prefect.context import refresh_global_settings_context
    from prefect.settings import get_current_settings

    refresh_global_settings_context()
    return get_current_settings()


def project_api() -> str:
    if not is_locked(Project().prefect):
        write_login(Project(), {})  # of a server that was killed, or of the project that this one was copied from
    api_url = _settings().api.url
    if not api_url or not Path("dvc.yaml").exists():
        raise NmtError("This folder lacks dvc.yaml or prefect.toml. Go to a project's root, or make one: nmt init DIR")
    return api_url


def answers(api_url: str) -> bool:
    """Whether a server runs there that lets this project in."""
    from prefect import get_client
    from prefect.settings import (
        PREFECT_API_REQUEST_TIMEOUT,
        PREFECT_API_URL,
        PREFECT_CLIENT_MAX_RETRIES,
        temporary_settings,
    )

    _settings()
    try:
        with (
            temporary_settings(
                {PREFECT_API_URL: api_url, PREFECT_CLIENT_MAX_RETRIES: 0, PREFECT_API_REQUEST_TIMEOUT: 5}
            ),
            get_client(sync_client=True) as client,
        ):
            client.read_flows(limit=1)
    except (httpx.HTTPError, RuntimeError, ValueError):  # the last is for another program's answer
        return False
    return True


def _flush_clients() -> None:
    """Left to the exit of Python, this would wait for minutes for a server that has gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for worker in (EventsWorker, APILogWorker):
        worker.drain_all(timeout=10)


@contextmanager
def running_server() -> Iterator[str]:
    """Yields its address: that of prefect.toml or, if another program listens there, one with a free port."""
    project, wanted = Project(), project_api()
    if is_locked(project.prefect):
        raise NmtError(f"This project's server already runs at {wanted}. Stop the other `nmt serve` or `nmt sweep`.")
    address = urlsplit(wanted)
    host = address.hostname or "127.0.0.1"
    port = _usable_port(host, address.port or 80)
    api_url = address._replace(netloc=f"{host}:{port}").geturl()
    chosen = _settings().api.auth_string  # by the user
    secret = chosen.get_secret_value() if chosen else f"nmt:{secrets.token_urlsafe(24)}"
    with locked(project.prefect, "Prefect server"):
        try:
            write_login(project, {"PREFECT_API_URL": api_url} | ({} if chosen else {SECRET: secret}))
            with _server_process(host, port, api_url, secret):
                yield api_url
        finally:
            write_login(project, {})


def _usable_port(host: str, port: int) -> int:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        if error.errno != errno.EADDRINUSE or "PREFECT_API_URL" in os.environ:  # which outranks .env
            raise NmtError(
                f"Cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}. Change api.url in prefect.toml, or "
                "use a server that runs there with --no-server."
            ) from None
        say(f"Another program listens on {host}:{port}, so this server takes a free port.")
        return free_port()
    return port


@contextmanager
def _server_process(host: str, port: int, api_url: str, secret: str) -> Iterator[None]:
    say(f"Starting Prefect's server. Its log is {LOG}.")
    with LOG.open("wb") as log:
        server = psutil.Popen(
            [sys.executable, "-P", "-m", "nmt.flows.server", host, str(port)],
            env=child_environment() | {SECRET: secret},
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
    """As `prefect server start` does, but closed to other users and to other sites' pages, since the API runs code."""
    import uvicorn
    from prefect.server.api.server import create_app

    app = LoginRequired(create_app(final=True), os.environ[SECRET])
    uvicorn.run(OwnOriginOnly(app, host), host=host, port=port, log_level="warning")


if __name__ == "__main__":
    end_with_parent()
    _serve(sys.argv[1], int(sys.argv[2]))
