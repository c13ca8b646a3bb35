"""Who may use a server on loopback: not other users of the machine, nor other sites through the user's browser."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from nmt.system.peers import is_own_user

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_owner(scope: Scope) -> bool:
    """Whether the user who runs the server has sent this request, and not a reverse proxy in that user's name.

    An nginx that adds no header of its own still shows, by speaking HTTP/1.0.
    """
    if scope.get("http_version") == "1.0" or any(name.startswith(_PROXY_HEADERS) for name in Headers(scope=scope)):
        return False
    return bool(scope.get("client")) and is_own_user(scope["client"], scope["server"])


@dataclass(frozen=True)
class OwnOriginOnly:
    """CORS alone would not do: it hides answers, but lets a form's POST and a WebSocket through."""

    app: ASGIApp
    host: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._is_allowed(Headers(scope=scope)):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
        else:
            text = "This server answers only its own pages and programs, under the address that it listens on."
            await JSONResponse({"message": text, "error": text}, 403)(scope, receive, send)

    def _is_allowed(self, headers: Headers) -> bool:
        try:
            asked, origin = urlsplit(f"//{headers.get('host', self.host)}"), urlsplit(headers.get("origin", ""))
            # A site can point its own name at 127.0.0.1, and is then its own origin.
            if is_loopback(self.host) and not is_loopback(asked.hostname):
                return False
            same_server = is_loopback(origin.hostname) and is_loopback(asked.hostname) and origin.port == asked.port
        except ValueError:
            return False
        # An image or a frame sends no origin, but a browser still says whose page asks.
        embedded = (
            headers.get("sec-fetch-site") in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document"
        )
        return origin.netloc == asked.netloc or same_server if "origin" in headers else not embedded
