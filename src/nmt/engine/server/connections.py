"""Clients that stall or leave: neither may hold the server up."""

import asyncio
import math
import socket
import time
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass

import uvicorn
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from nmt.engine.server.errors import RequestError

SILENT_SECONDS = 20
SECONDS_AFTER_STOP = 2


@dataclass
class Uploads:
    deadline: float = math.inf
    """Once the server is stopping: when the last body must have arrived."""

    async def blocks(self, receive: Receive) -> AsyncIterator[bytes]:
        heard, more = time.monotonic(), True
        while more:
            if time.monotonic() > min(heard + SILENT_SECONDS, self.deadline):
                raise RequestError(408, "The request did not arrive in time. Send it again.")
            try:
                async with asyncio.timeout(0.5):
                    message = await receive()
            except TimeoutError:
                continue
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            heard, more = time.monotonic(), message.get("more_body", False)
            yield message.get("body", b"")


async def unless_client_leaves(work: Awaitable[None], receive: Receive) -> None:
    """After the body, the only message that can come is that the client has gone."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            working.result()
    finally:
        working.cancel()
        leaving.cancel()


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, uploads: Uploads) -> None:
        super().__init__(config)
        self._uploads = uploads

    def run_on(self, listener: socket.socket) -> None:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Linux ends a connection whose client has stopped reading its answer.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * SILENT_SECONDS)
        self.run([listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._uploads.deadline = time.monotonic() + SECONDS_AFTER_STOP
        await super().shutdown(sockets)
