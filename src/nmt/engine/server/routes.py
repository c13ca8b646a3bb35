"""nmt's own routes: the page and what it needs, corrections, health and metrics."""

import asyncio
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field
from starlette.responses import FileResponse

from nmt.engine.formats.base.ledger import CorrectionScope, Entry, identity
from nmt.engine.memory.ledgers import Ledger
from nmt.engine.model.card import ModelCard
from nmt.engine.server.errors import RequestError
from nmt.engine.server.models import ServedModel
from nmt.engine.server.requests import documented, fields_of
from nmt.engine.server.service import MAX_CHARACTERS, service_of
from nmt.engine.text import sentences
from nmt.engine.text.languages import english_name, joiner
from nmt.engine.text.markup import Syntax
from nmt.engine.text.segment import codes_of, pairs_of
from nmt.engine.text.units import Unit
from nmt.engine.text.validity import fault_of
from nmt.engine.translation.documents import doubts_about
from nmt.engine.translation.engine import Translation
from nmt.engine.translation.routes import ends

router = APIRouter(tags=["nmt"])
MAX_CORRECTION = 10_000  # characters on each side
POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'"


class CorrectionPair(BaseModel):
    source_lang: str
    target_lang: str


class Source(CorrectionPair):
    source: str
    context: str = Field("", max_length=MAX_CORRECTION, description="gettext's msgctxt, if it holds only there")
    form: int | None = Field(None, ge=0, lt=100, description="the plural form, as a review gives it")

    @property
    def scope(self) -> CorrectionScope:
        return CorrectionScope(self.context, self.form)


class Correction(Source):
    target: str


class Text(CorrectionPair):
    text: str


@router.get("/", include_in_schema=False)
@router.get("/page.js", include_in_schema=False)
@router.get("/page.css", include_in_schema=False)
async def page(request: Request) -> Response:
    headers = {"Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'", "Cache-Control": "no-cache"}
    return FileResponse(Path(__file__).with_name(request.scope["route"].path[1:] or "page.html"), headers=headers)


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/metrics")
async def metrics(request: Request) -> Response:
    return Response(generate_latest(service_of(request).registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/models")
async def models(request: Request) -> list[dict[str, Any]]:
    """Every pair that is translated. One without a model of its own goes through the language `via`."""
    service, listed = service_of(request), []
    for route in service.routes:
        (source, target), used = ends(route), [service.models[pair] for pair in route]
        entry = {
            "source_lang": source,
            "target_lang": target,
            "name": " → ".join(map(english_name, (source, *(pair[1] for pair in route)))),
            "version": ",".join(model.version for model in used),
            "joiner": joiner(target),
            "takes_corrections": len(route) == 1 and bool(used[0].corrections),
        }
        listed.append(entry | ({"via": route[0][1]} if route[1:] else {}))
    return listed


@router.get("/corrections")
async def list_corrections(request: Request, source_lang: str = "", target_lang: str = "") -> list[dict[str, Any]]:
    """The corrections that are in force, the newest last. The languages narrow the list down."""
    listed = []
    for model in service_of(request).models.values():
        is_asked_for = all(model.serves(side, tag) for side, tag in enumerate((source_lang, target_lang)) if tag)
        if model.corrections and is_asked_for:
            pair = {"source_lang": model.languages[0], "target_lang": model.languages[1]}
            entries = (await asyncio.to_thread(model.corrections.read)).values()
            listed += [_described_correction(each) | pair for each in entries if each.value]
    return listed


def _described_correction(entry: Entry) -> dict[str, Any]:
    scope = {name: value for name, value in entry.scope._asdict().items() if value not in ("", None)}
    return {"source": entry.key, "target": entry.value, **scope}


@router.post("/corrections", openapi_extra=documented(Correction))
async def correct(request: Request) -> dict[str, str]:
    """The pair is used from now on, and goes into the project's corrections.tsv for the next training."""
    fields = fields_of(request, Correction)
    model, _ = _correctable(request, fields)
    if max(len(fields.source), len(fields.target)) > MAX_CORRECTION:
        raise RequestError(413, f"A correction may have {MAX_CORRECTION:,} characters on each side.")
    for name, side in (("source", fields.source), ("target", fields.target)):
        if not side.strip():
            raise RequestError(400, f"The {name} is empty. Type one, or withdraw the correction.")
        pairs_of(codes_of(Syntax().parse(side)))  # what cannot be parsed must not reach the file
    syntax = Syntax(patterns=tuple(ModelCard.of(model.place.link()).engine.patterns))
    if fault := fault_of(Unit([fields.source], syntax=syntax, form=fields.form), [fields.target]):
        raise RequestError(400, f"This correction would break its string, so {fault}.")
    await asyncio.to_thread(model.correct, fields.source, fields.target, fields.scope)
    return {"status": "saved"}


@router.delete("/corrections", openapi_extra=documented(Source))
async def withdraw(request: Request) -> dict[str, str]:
    """This source's correction is no longer used or trained on. To undo that, post the answer's `target` again."""
    fields = fields_of(request, Source)
    model, corrections = _correctable(request, fields)
    entry = (await asyncio.to_thread(corrections.read)).get(identity(fields.source, fields.scope))
    if not entry or not entry.value:
        raise RequestError(404, "This source has no correction, or it was withdrawn already.")
    await asyncio.to_thread(model.correct, entry.key, "", entry.scope)
    return {"status": "withdrawn", "target": entry.value}


def _correctable(request: Request, pair: CorrectionPair) -> tuple[ServedModel, Ledger]:
    first, *second = service_of(request).find(pair.source_lang, pair.target_lang)
    if second:
        raise RequestError(409, f"This pair is translated through {first[1]}. Correct one of its two directions.")
    model = service_of(request).models[first]
    if not model.corrections:
        raise RequestError(409, "This model is served without its project, so a correction has no place to be kept.")
    request.state.version = model.version
    return model, model.corrections


@router.post("/sentences", openapi_extra=documented(Text))
async def translate_sentences(request: Request) -> list[list[dict[str, Any]]]:
    """For each line of the text, its sentences with their translations, origins and warnings.

    A line or a paragraph that the memory has as a whole is not cut.
    """
    fields, service, syntax = fields_of(request, Text), service_of(request), Syntax()
    route = service.find(fields.source_lang, fields.target_lang)
    if len(fields.text) > MAX_CHARACTERS:
        raise RequestError(413, f"A text may have {MAX_CHARACTERS:,} characters. Translate it as a file.")
    paragraphs = ["\n".join(run) for _, run in groupby(fields.text.splitlines(), lambda line: bool(line.strip()))]
    known = await service.remembered(route, [*paragraphs, *fields.text.splitlines()])

    def cut(line: str) -> list[str]:
        if line in known:
            return [line.strip()]
        return [syntax.render(parts).strip() for parts in sentences.sentences(syntax.parse(line), route[0][0]) if parts]

    lines = [cut(line) for each in paragraphs for line in ([each] if each in known else each.split("\n"))]
    results = iter(await service.translate(request, route, [source for line in lines for source in line], syntax))
    return [[_described(source, next(results)) for source in line] for line in lines]


def _described(source: str, result: Translation) -> dict[str, Any]:
    return {"source": source, **asdict(result), "doubts": doubts_about(result)}
