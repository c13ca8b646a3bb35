"""The server: one FastAPI application for all protocols, on uvicorn."""

import logging
import os
import signal
import socket
import traceback

import uvicorn
from fastapi import Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from nmt import __version__
from nmt.engine.server import deepl, deepl_glossaries, libretranslate, reviews, routes
from nmt.engine.server.connections import Server, Uploads
from nmt.engine.server.errors import RequestError, error_response
from nmt.engine.server.files import Files
from nmt.engine.server.glossaries import GlossaryStore
from nmt.engine.server.models import ServedModel
from nmt.engine.server.origins import OwnOriginOnly, is_loopback
from nmt.engine.server.requests import KEY, RequestGuard
from nmt.engine.server.review_store import ReviewStore
from nmt.engine.server.service import Service
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.units import size


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(request.url.path, error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        return error_response(request.url.path, 400, f"Parameter '{error.errors()[0]['loc'][-1]}' is missing.")
    status = error.status if isinstance(error, RequestError) else 507 if isinstance(error, OSError) else 400
    return error_response(request.url.path, status, str(error))


def _without_messages(record: logging.LogRecord) -> bool:
    """An exception's message may quote a user's text, so the log gets only its kind and its traceback."""
    if record.exc_info and (kind := record.exc_info[0]):
        trace = "".join(traceback.format_tb(record.exc_info[2]))
        record.msg, record.args, record.exc_info = f"{trace}{kind.__name__}", (), None
    return True


def create_app(service: Service, host: str, key: str | None, uploads: Uploads) -> ASGIApp:
    app = FastAPIOffline(title="nmt", version=__version__, redoc_url=None, swagger_ui_parameters={"validatorUrl": None})
    app.state.service, app.state.files = service, Files()
    for module in (deepl, deepl_glossaries, libretranslate, routes, reviews):
        # `RequestGuard` checks the key. This only gives the docs a field for it.
        app.include_router(module.router, dependencies=[Depends(HTTPBearer(auto_error=False))] if key else None)
    for kind in (RequestError, NmtError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    # With a key, any name may lead here, as a reverse proxy's does: a foreign page lacks the key.
    return OwnOriginOnly(RequestGuard(app, service, key, uploads), "" if key else host)


def serve(
    models: list[ServedModel],
    glossaries: GlossaryStore,
    reviews: ReviewStore,
    host: str,
    port: int,
    fast: bool,
    max_memory: float | None,
) -> None:
    key = os.environ.get(KEY, "").strip() or None
    if not key and not is_loopback(host):
        raise NmtError(f"Other machines could reach {host}. Export {KEY} with a key that clients must send.")
    service = Service(models, glossaries, reviews, max_memory, fast)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise NmtError(
            f"Cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}. Choose another --port or --host."
        ) from None
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("nmt.api").setLevel(logging.INFO)
    pairs = ", ".join(map(str, service.models.values()))
    # uvicorn finishes the open requests on a signal and then raises it again, which would look like a failure.
    signal.signal(signal.SIGTERM, lambda *_: None)
    # No access log: users' text and keys may stand in an address.
    app = create_app(service, host, key, uploads := Uploads())
    config = uvicorn.Config(app, log_level="warning", access_log=False, h11_max_incomplete_event_size=2**18)
    logging.getLogger("uvicorn.error").addFilter(_without_messages)
    say(f"Serving {pairs} at http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    if len(service.models) > 1:
        say(f"Each model is loaded when it is first asked for, within {size(service.model_cache.limit)} of memory.")
    service.restore_files()
    try:
        Server(config, uploads).run_on(listener)
    finally:
        service.stopped.set()
        service.restore_files()
