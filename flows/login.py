"""The login to a project's own Prefect server.

While the server runs, its secret stands in the project's .env, which Prefect's commands read from the current folder.
Only its owner can read that file and git ignores it, so neither another user nor a clone gets in.
"""

import base64
import hmac
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from nmt.engine.server.origins import is_owner
from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions.git import Git
from nmt.system.errors import NmtError
from nmt.system.storage import add_lines, write_bytes

SECRET = "PREFECT_API_AUTH_STRING"
_MARK = " # nmt serve removes this line"
_REFUSAL = (
    "This Prefect server belongs to another user, or to another copy of the project. "
    "Run `nmt serve` in yours, and Prefect's commands from the same folder."
)


def write_login(project: Project, settings: dict[str, str]) -> None:
    """Replace nmt's lines in .env, and leave the user's own."""
    path = project.secrets.resolve()
    before = path.read_bytes() if path.exists() else b""
    own = re.sub(rb"(?m)^.*%s\r?\n?" % _MARK.encode(), b"", before)
    if settings:
        _keep_out_of_git(project)
        lines = "".join(f"{name}='{value}'{_MARK}\n" for name, value in settings.items())
        separator = b"\n" if own and not own.endswith(b"\n") else b""
        write_bytes(path, own + separator + lines.encode(), mode=0o600)
    elif own != before:
        write_bytes(path, own) if own else path.unlink()


def _keep_out_of_git(project: Project) -> None:
    git, name, tracked = Git(project.root), project.secrets.name, ""
    with suppress(NmtError):  # outside a repository
        tracked = git.ask("ls-files", name)
        add_lines(project.root / git.ask("rev-parse", "--git-path", "info/exclude"), [name])
    if tracked:
        raise NmtError(f"Git tracks {name}, where the server's secret has to go. Run `git rm --cached {name}`.")


@dataclass(frozen=True)
class LoginRequired:
    """Prefect's own check would make the owner type each new secret into the UI."""

    app: ASGIApp
    secret: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._is_allowed(scope):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
        else:
            refusal = JSONResponse({"exception_message": _REFUSAL}, 401, {"WWW-Authenticate": 'Basic realm="nmt"'})
            await refusal(scope, receive, send)

    def _is_allowed(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        if hmac.compare_digest(headers.get("authorization", "").encode(), basic_login(self.secret).encode()):
            return not (scope["path"].endswith("/create_flow_run") and _comes_from_another_project(scope))
        if scope["path"] == "/api/health":
            return True
        # A browser is in no project's folder, so it cannot be in the wrong one. Prefect's streams send no header.
        needs_secret = scope["type"] == "http" and scope["path"].startswith("/api") and "sec-fetch-site" not in headers
        return not needs_secret and is_owner(scope)


def _comes_from_another_project(scope: Scope) -> bool:
    """A copy of the project's folder has the secret too, and so has any shell that exports it."""
    with suppress(psutil.Error):
        for connection in psutil.net_connections("tcp"):
            if connection.pid and tuple(connection.laddr) == tuple(scope["client"]):
                folder = Path(psutil.Process(connection.pid).cwd())
                return (folder / "prefect.toml").exists() and not folder.samefile(".")
    return False


def basic_login(secret: str) -> str:
    return f"Basic {base64.b64encode(secret.encode()).decode()}"
