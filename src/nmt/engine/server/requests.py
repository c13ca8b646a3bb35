"""What happens to every request: its size and its key are checked, its fields are read, and its answer is counted."""

import hmac
import json
import re
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote

from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers, MutableHeaders, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nmt.engine.server.connections import Uploads, unless_client_leaves
from nmt.engine.server.errors import RequestError, error_response
from nmt.engine.server.origins import is_owner
from nmt.engine.server.service import Service
from nmt.system.settings import as_list

MAX_BODY_BYTES = 2**20
MAX_DOCUMENT_BYTES = 20 * 2**20
KEY = "NMT_API_KEY"
# The page and the docs hold nothing of a user's, and a download's address is its own secret.
OPEN_PATHS = re.compile(r"/(health|page\.(js|css)|docs|openapi\.json|static-offline-docs/.*|download_file/\w+)?")
RAW_FILES, FORM_FILES = ("/documents", "/reviews"), ("/v2/document", "/translate_file")
Fields = TypeVar("Fields", bound=BaseModel)


@dataclass(frozen=True)
class RequestGuard:
    app: ASGIApp
    service: Service
    key: str | None
    uploads: Uploads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request, started = Request(scope, receive), time.perf_counter()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self.service.requests.labels(route, message["status"]).inc()
                self.service.seconds.labels(route).observe(time.perf_counter() - started)
                serving = ",".join(model.version for model in self.service.models.values())
                MutableHeaders(scope=message)["X-NMT-Version"] = quote(getattr(request.state, "version", serving), ",")
            await send(message)

        try:
            await self._read(request)
        except RequestError as error:
            await error_response(scope["path"], error.status, str(error))(scope, receive, send_and_count)
        except ClientDisconnect:
            return
        else:
            await unless_client_leaves(self.app(scope, receive, send_and_count), receive)

    async def _read(self, request: Request) -> None:
        # With a key the owner needs it too, since a proxy that runs as the owner need not show.
        if not OPEN_PATHS.fullmatch(path := request.scope["path"]) and not self.key and not is_owner(request.scope):
            raise RequestError(401, f"This server answers only the user who runs it. For others, it needs {KEY}.")
        is_raw = path in RAW_FILES
        limit, body = MAX_DOCUMENT_BYTES if is_raw or path in FORM_FILES else MAX_BODY_BYTES, bytearray()
        too_large = RequestError(413, f"The request is larger than the limit of {limit >> 20} MiB. Send it in parts.")
        if int(request.headers.get("content-length") or 0) > limit:
            raise too_large
        fields = _grouped(request.query_params.multi_items())
        if is_raw or path == "/v2/document":
            self._check_key(request, fields)  # before the large body is read
        async for block in self.uploads.blocks(request.receive):
            body += block
            if len(body) > limit:
                raise too_large
        request.state.upload = (str(fields.get("name")), bytes(body)) if is_raw else None
        if body and not is_raw:
            fields |= await _body_fields(request.headers, bytes(body), max_files=path in FORM_FILES)
        for name in [name for name, value in fields.items() if any(isinstance(v, UploadFile) for v in as_list(value))]:
            if isinstance(file := fields.pop(name), UploadFile) and name == "file":
                request.state.upload = str(fields.get("filename") or file.filename), await file.read()
                await file.close()
        request.state.fields = fields
        self._check_key(request, request.state.fields)
        try:
            json.dumps(request.state.fields, ensure_ascii=False).encode()
        except (UnicodeError, RecursionError):
            raise RequestError(
                400, "A field has a broken character, such as half of an emoji. Fix or remove it."
            ) from None

    def _check_key(self, request: Request, fields: dict[str, Any]) -> None:
        header = request.headers.get("authorization", "")
        token = header.partition(" ")[2].strip()
        # A header carries other letters than Latin ones as UTF-8, or from a browser with percent signs.
        spellings = header, token, unquote(token), token.encode("latin-1").decode(errors="replace")
        given = [*spellings, fields.get("auth_key"), fields.get("api_key")]
        if self.key and not OPEN_PATHS.fullmatch(request.scope["path"]):
            encoded = (each.encode(errors="replace") for each in given if isinstance(each, str))
            if not any(hmac.compare_digest(each, self.key.encode()) for each in encoded):
                raise RequestError(403, "The API key is missing or wrong.")


def _grouped(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """A field that is repeated becomes a list."""
    fields: dict[str, list[Any]] = {}
    for name, value in items:
        fields.setdefault(name.removesuffix("[]"), []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


async def _body_fields(headers: Headers, body: bytes, max_files: int) -> dict[str, Any]:
    async def stream() -> AsyncGenerator[bytes, None]:
        yield body

    kind = headers.get("content-type", "").lower()
    try:
        if "multipart" in kind:
            return _grouped((await MultiPartParser(headers, stream(), max_files=max_files).parse()).multi_items())
        if "json" not in kind and not body.lstrip().startswith(b"{"):
            return _grouped(parse_qsl(body.decode(), keep_blank_values=True, errors="strict"))
        if isinstance(fields := json.loads(body), dict):
            return fields
    except (ValueError, RecursionError, MultiPartException):
        pass
    raise RequestError(400, "The body is neither a JSON object nor a form in UTF-8.")


def fields_of(request: Request, model: type[Fields]) -> Fields:
    """Clients send the same fields as JSON, as a form or in the address."""
    try:
        return model.model_validate(request.state.fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise RequestError(400, f"Parameter '{first['loc'][0]}': {first['msg']}.") from None


def documented(model: type[BaseModel]) -> dict[str, Any]:
    """The request body for the OpenAPI docs."""
    schema = model.model_json_schema()
    inner = schema.pop("$defs", {})
    text = json.dumps(schema)
    for name, definition in inner.items():
        text = text.replace(json.dumps({"$ref": f"#/$defs/{name}"}), json.dumps(definition))
    kinds = ("application/json", "application/x-www-form-urlencoded")
    return {"requestBody": {"required": True, "content": {kind: {"schema": json.loads(text)} for kind in kinds}}}
