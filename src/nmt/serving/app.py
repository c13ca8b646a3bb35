"""The server: one FastAPI application for all protocols, on uvicorn."""

import logging
import os
import signal
import socket
from pathlib import Path

import uvicorn
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from nmt import __version__
from nmt.serving import deepl, libretranslate, routes
from nmt.serving.errors import RequestError, error_response
from nmt.serving.models import Place, ServedModel
from nmt.serving.origins import OwnOriginOnly, is_loopback
from nmt.serving.reception import Reception
from nmt.serving.service import Service
from nmt.system.errors import NmtError
from nmt.system.progress import say

KEY = "NMT_API_KEY"


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(request.url.path, error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        return error_response(request.url.path, 400, f"Parameter '{error.errors()[0]['loc'][-1]}' is missing.")
    status = error.status if isinstance(error, RequestError) else 507 if isinstance(error, OSError) else 400
    return error_response(request.url.path, status, str(error))


def create_app(service: Service, host: str, key: str | None) -> ASGIApp:
    app = FastAPIOffline(title="nmt", version=__version__, redoc_url=None, swagger_ui_parameters={"validatorUrl": None})
    app.state.service = service
    for module in (deepl, libretranslate, routes):
        app.include_router(module.router)
    for kind in (RequestError, NmtError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    # With a key, any name may lead here, as a reverse proxy's does: a foreign page lacks the key.
    return OwnOriginOnly(Reception(app, service, key), "" if key else host)


def serve(places: list[Place], glossaries: Path | None, host: str, port: int, device: str) -> None:
    key = os.environ.get(KEY, "").strip() or None
    if not key and not is_loopback(host):
        raise NmtError(f"Other machines could reach {host}. Export {KEY} with a key that clients must send.")
    service = Service([ServedModel(place, device) for place in places], glossaries)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise NmtError(
            f"Cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("nmt.api").setLevel(logging.INFO)
    pairs = ", ".join(f"{' → '.join(each.model.languages)} ({each.model.current.version})" for each in service.batchers)
    # uvicorn finishes the open requests on a signal and then raises it again, which would look like a failure.
    signal.signal(signal.SIGTERM, lambda *_: None)
    # No access log: users' text and keys may stand in an address.
    config = uvicorn.Config(
        create_app(service, host, key), log_level="warning", access_log=False, h11_max_incomplete_event_size=2**18
    )
    say(f"Serving {pairs} at http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    try:
        uvicorn.Server(config).run([listener])
    finally:
        service.stopped.set()
