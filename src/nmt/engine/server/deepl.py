"""DeepL's protocol: text and documents of version 2, and the languages of version 3 too."""

import asyncio
from functools import reduce
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from starlette.responses import JSONResponse

from nmt.engine.memory.glossary import Glossary
from nmt.engine.model.students import STUDENT
from nmt.engine.server.batching import size_of
from nmt.engine.server.errors import RequestError
from nmt.engine.server.files import files_of
from nmt.engine.server.requests import documented, fields_of
from nmt.engine.server.service import Service, service_of, source_of
from nmt.engine.text.languages import base, english_name
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.outline import Outline
from nmt.engine.translation.routes import Route, ends
from nmt.system.errors import NmtError
from nmt.system.settings import as_list

router = APIRouter(tags=["DeepL"])
NO_LIMIT = 10**12
MAX_GLOSSARIES = 5
Strings = Annotated[list[str], BeforeValidator(as_list)]
Names = Annotated[
    Strings, AfterValidator(lambda given: [each.strip() for one in given for each in one.split(",") if each.strip()])
]


class DocumentFields(BaseModel):
    target_lang: str
    source_lang: str | None = None
    formality: Literal["default", "more", "less", "prefer_more", "prefer_less", ""] | None = None
    glossary_id: str | None = None
    glossary_ids: Names = []

    def settled(self, service: Service, text: str = "") -> tuple[Route, Glossary | None]:
        route = service.find(self.source_lang, self.target_lang, text)
        if self.formality in ("more", "less"):
            raise RequestError(400, f"'formality' is not supported. Leave it out, or send prefer_{self.formality}.")
        if len(ids := [*filter(None, [self.glossary_id]), *self.glossary_ids]) > MAX_GLOSSARIES:
            raise RequestError(400, f"A request may name {MAX_GLOSSARIES} glossaries.")
        # Of two that have the same term, the earlier one counts.
        found = [service.glossaries.get(each).dictionary(*ends(route)).glossary for each in reversed(ids)]
        return route, reduce(Glossary.joined, found) if found else None


class DeepLFields(DocumentFields):
    text: Strings = Field(min_length=1)
    tag_handling: Literal["xml", "html", ""] | None = None
    ignore_tags: Names = []
    splitting_tags: Names = []
    non_splitting_tags: Names = []
    outline_detection: bool = True
    model_type: Literal["quality_optimized", "prefer_quality_optimized", "latency_optimized", ""] | None = None

    def syntax(self) -> Syntax:
        ignored, splitting, non_splitting = (
            frozenset(map(str.lower, each)) for each in (self.ignore_tags, self.splitting_tags, self.non_splitting_tags)
        )
        outline = Outline(splitting, non_splitting, self.outline_detection) if self.tag_handling == "xml" else None
        return Syntax(Format(self.tag_handling or "text"), ignored_tags=ignored, outline=outline)


class HandleFields(BaseModel):
    document_key: str


@router.post("/v2/translate", openapi_extra=documented(DeepLFields))
@router.get("/v2/translate", include_in_schema=False)
async def translate(request: Request) -> Response:
    fields, service = fields_of(request, DeepLFields), service_of(request)
    if service.is_probe(fields.source_lang, fields.target_lang, fields.text):
        return JSONResponse({"translations": [_translation("test", "Test", "en")]})
    route, glossary = fields.settled(service, " ".join(fields.text))
    if fields.model_type:
        request.state.fast = fields.model_type == "latency_optimized"
    results = await service.translate(request, route, fields.text, fields.syntax(), glossary)
    translations = [
        _translation(text, result.text, source_of(text, route, bool(fields.source_lang)))
        for text, result in zip(fields.text, results, strict=True)
    ]
    if fields.model_type:
        used = "latency_optimized" if f"-{STUDENT}" in request.state.version else "quality_optimized"
        translations = [each | {"model_type_used": used} for each in translations]
    return JSONResponse({"translations": translations})


def _translation(source: str, text: str, language: str) -> dict[str, Any]:
    return {"detected_source_language": _code(language).upper(), "text": text, "billed_characters": len(source)}


@router.post("/v2/document")
async def upload_document(request: Request) -> dict[str, str]:
    """A form with `file`, and with the languages and glossaries of /v2/translate."""
    fields, files = fields_of(request, DocumentFields), files_of(request)
    name, content = request.state.upload or ("", b"")
    if not name.lower().endswith(str(request.state.fields.get("output_format") or "").lower()):
        raise RequestError(400, "'output_format' is not supported. A document keeps its format.")
    work = files.start(request, *fields.settled(service_of(request), content[:10_000].decode(errors="ignore")))
    token = files.keep(request, work)
    return {"document_id": token[:16], "document_key": token[16:]}


@router.post("/v2/document/{document_id}", openapi_extra=documented(HandleFields))
async def document_status(request: Request, document_id: str) -> dict[str, Any]:
    work = files_of(request).find(document_id + fields_of(request, HandleFields).document_key)
    await asyncio.wait([work], timeout=2)  # clients that hear "translating" wait five seconds
    status: dict[str, Any] = {"status": "translating"}
    if work.done() and (error := work.exception()):
        known = isinstance(error, NmtError | RequestError)
        status = {"status": "error", "error_message": str(error) if known else "The document could not be translated."}
    elif work.done():
        status = {"status": "done", "billed_characters": size_of(list(work.result().translations))}
    return {"document_id": document_id} | status


@router.post("/v2/document/{document_id}/result", openapi_extra=documented(HandleFields))
async def document_result(request: Request, document_id: str) -> Response:
    """It can be fetched once."""
    files, token = files_of(request), document_id + fields_of(request, HandleFields).document_key
    if not (work := files.find(token)).done():
        raise RequestError(503, "The document is not translated yet.")
    response = await work.result().response()
    files.drop(token)
    return response


def _code(tag: str) -> str:
    return "nb" if base(tag) == "no" else base(tag)


def _target_codes(tag: str) -> list[str]:
    """DeepL's clients refuse a plain EN or PT as a target."""
    variants = {"en": ["en-US", "en-GB"], "pt": ["pt-BR", "pt-PT"]}.get(
        tag.lower(), ([tag.replace("_", "-")] if base(tag) != tag else [])
    )
    return list(dict.fromkeys([*variants, _code(tag)]))


@router.get("/v2/languages")
@router.post("/v2/languages", include_in_schema=False)
async def languages(request: Request) -> list[dict[str, Any]]:
    service = service_of(request)
    if request.state.fields.get("type") == "target":
        codes = dict.fromkeys(code for tag in service.languages(1) for code in _target_codes(tag))
        return [{"language": code.upper(), "name": english_name(code), "supports_formality": False} for code in codes]
    return [
        {"language": code.upper(), "name": english_name(code)}
        for code in dict.fromkeys(map(_code, service.languages(0)))
    ]


@router.get("/v3/languages")
async def languages_with_their_uses(request: Request) -> list[dict[str, Any]]:
    service = service_of(request)
    if request.state.fields.get("resource") not in (None, "translate_text", "translate_document", "glossary"):
        return []
    sources, targets = (
        list(map(_code, service.languages(0))),
        [code for tag in service.languages(1) for code in _target_codes(tag)],
    )
    return [
        {
            "lang": code,
            "name": english_name(code),
            "usable_as_source": code in sources,
            "usable_as_target": code in targets,
            "status": "stable",
            "features": {},
        }
        for code in dict.fromkeys(sources + targets)
    ]


@router.get("/v2/usage")
@router.post("/v2/usage", include_in_schema=False)
async def usage(request: Request) -> dict[str, int]:
    """The characters that were translated since the server started."""
    return {"character_count": service_of(request).characters, "character_limit": NO_LIMIT}


@router.get("/v2/glossary-language-pairs")
async def glossary_language_pairs(request: Request) -> dict[str, Any]:
    pairs = service_of(request).pairs()
    return {
        "supported_languages": [
            {"source_lang": _code(source), "target_lang": _code(target)} for source, target in pairs
        ]
    }
