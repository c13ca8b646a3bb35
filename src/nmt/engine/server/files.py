"""Translating the files of every protocol, and keeping them until their clients fetch them."""

import asyncio
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from nmt.engine.formats.base.document import Document, Translations
from nmt.engine.memory.glossary import Glossary
from nmt.engine.server.errors import RequestError
from nmt.engine.server.service import service_of
from nmt.engine.text.units import Outcome, Unit
from nmt.engine.translation.documents import Summary, file_of, translate_document
from nmt.engine.translation.routes import Route, ends
from nmt.system.progress import collected_notes

MAX_AT_ONCE = 4
MAX_KEPT, MAX_KEPT_BYTES, KEPT_SECONDS = 100, 100 * 2**20, 24 * 3600


@dataclass(frozen=True)
class Translated:
    document: Document
    translations: Translations
    summary: Summary
    notes: list[str]
    """They may quote the document, so they go to the client and not to the log."""

    async def response(self) -> Response:
        response = await file_response(self.document, self.translations)
        response.headers["X-NMT-Summary"] = str(self.summary)
        response.headers["X-NMT-Notes"] = quote(" ".join(self.notes)[:1000])
        return response


def translated_name(document: Document) -> str:
    path = PurePosixPath(document.name.replace("\\", "/"))
    return f"{path.stem}.{document.target_lang}{'.po' if path.suffix.lower() == '.pot' else path.suffix}"


async def file_response(document: Document, translations: Translations) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(translated_name(document), '')}"}
    content = await asyncio.to_thread(file_of, document, translations)
    return Response(content, headers=headers, media_type="application/octet-stream")


@dataclass(frozen=True)
class Kept:
    work: asyncio.Task[Translated]
    size: int


class Files:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Translated]] = set()
        self._kept: dict[str, Kept] = {}

    def start(self, request: Request, route: Route, glossary: Glossary | None = None) -> asyncio.Task[Translated]:
        if not request.state.upload:
            raise RequestError(400, "Parameter 'file' is missing.")
        if len(self._running) >= MAX_AT_ONCE:
            raise RequestError(429, "Other documents are being translated. Try again shortly.")
        self._running.add(work := asyncio.create_task(_translate(request, route, glossary)))
        work.add_done_callback(self._running.discard)
        work.add_done_callback(lambda done: done.cancelled() or done.exception())  # or asyncio would log its text
        return work

    def keep(self, request: Request, work: asyncio.Task[Translated]) -> str:
        """Returns a token that cannot be guessed. The oldest files make room."""
        self._kept[token := secrets.token_hex(16)] = Kept(work, len(request.state.upload[1]))
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self.drop, token)
        while len(self._kept) > MAX_KEPT or sum(each.size for each in self._kept.values()) > MAX_KEPT_BYTES:
            self.drop(next(iter(self._kept)))
        return token

    def find(self, token: str) -> asyncio.Task[Translated]:
        if token not in self._kept:
            raise RequestError(404, "The server no longer has this file. Send it again.")
        return self._kept[token].work

    def drop(self, token: str) -> None:
        if kept := self._kept.pop(token, None):
            kept.work.cancel()


def files_of(request: Request) -> Files:
    return request.app.state.files


async def _translate(request: Request, route: Route, glossary: Glossary | None) -> Translated:
    service, loop, summary, is_over = service_of(request), asyncio.get_running_loop(), Summary(), asyncio.Event()
    name, body = request.state.upload

    async def while_wanted(units: list[Unit]) -> list[Outcome]:
        """A thread cannot be cancelled from outside when its client leaves."""
        work = asyncio.ensure_future(service.translate_units(request, route, units, glossary, is_document=True))
        watch = asyncio.ensure_future(is_over.wait())
        watch.add_done_callback(lambda _: work.cancel())
        return await work

    def translate(units: list[Unit]) -> list[Outcome]:
        return asyncio.run_coroutine_threadsafe(while_wanted(units), loop).result()

    with tempfile.NamedTemporaryFile() as file, collected_notes() as notes:
        file.write(body)
        file.flush()
        try:
            done = await asyncio.to_thread(translate_document, Path(file.name), name, ends(route), translate, summary)
        finally:
            is_over.set()
    return Translated(*done, summary, notes)
