"""LibreTranslate's protocol."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

from nmt.engine.server.files import files_of
from nmt.engine.server.requests import documented, fields_of
from nmt.engine.server.service import detect, service_of, source_of
from nmt.engine.text.languages import english_name
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.translation.routes import serves
from nmt.system.settings import as_list

router = APIRouter(tags=["LibreTranslate"])
MAX_ALTERNATIVES = 3


class FileFields(BaseModel):
    source: str = "auto"
    target: str

    @property
    def given_source(self) -> str | None:
        return None if self.source == "auto" else self.source


class TranslateFields(FileFields):
    q: str | list[str]
    format: Literal["text", "html", ""] | None = None
    alternatives: Annotated[int, Field(ge=0)] | None = None


class DetectFields(BaseModel):
    q: str


@router.post("/translate", openapi_extra=documented(TranslateFields))
@router.get("/translate", include_in_schema=False)
async def translate(request: Request) -> Response:
    fields, service = fields_of(request, TranslateFields), service_of(request)
    texts, syntax = as_list(fields.q), Syntax(Format(fields.format or "text"))
    answer: dict[str, list[Any]] = {"translatedText": ["Test"]}
    if not service.is_probe(fields.source, fields.target, texts):
        route = service.find(fields.given_source, fields.target, " ".join(texts))
        ranks = range(1 + min(fields.alternatives or 0, MAX_ALTERNATIVES))
        found = [await service.translate(request, route, texts, syntax, rank=rank) for rank in ranks]
        answer["translatedText"] = [each.text for each in found[0]]
        if fields.alternatives:
            answer["alternatives"] = [
                [*dict.fromkeys(each.text for each in own)][1:] for own in zip(*found, strict=True)
            ]
        if not fields.given_source:
            answer["detectedLanguage"] = [_detected(text, source_of(text, route, False)) for text in texts]
    return JSONResponse({key: values[0] for key, values in answer.items()} if isinstance(fields.q, str) else answer)


def _detected(text: str, language: str) -> dict[str, Any]:
    code, percent = detect(text)
    return {"language": language, "confidence": percent * serves(language, code)}


@router.post("/translate_file")
async def translate_file(request: Request) -> dict[str, str]:
    """A form with `file`, `source` and `target`."""
    fields, files = fields_of(request, FileFields), files_of(request)
    head = (request.state.upload or ("", b""))[1][:10_000].decode(errors="ignore")
    await (work := files.start(request, service_of(request).find(fields.given_source, fields.target, head)))
    return {"translatedFileUrl": str(request.url_for("download_file", token=files.keep(request, work)))}


@router.get("/download_file/{token}")
async def download_file(request: Request, token: str) -> Response:
    return await (await files_of(request).find(token)).response()


@router.get("/languages")
@router.post("/languages", include_in_schema=False)
async def languages(request: Request) -> list[dict[str, Any]]:
    service = service_of(request)
    pairs = service.pairs()
    return [
        {"code": code, "name": english_name(code), "targets": [target for source, target in pairs if source == code]}
        for code in dict.fromkeys(service.languages(0) + service.languages(1))
    ]


@router.post("/detect", openapi_extra=documented(DetectFields))
async def detect_language(request: Request) -> list[dict[str, Any]]:
    code, percent = detect(fields_of(request, DetectFields).q)
    return [{"language": code or service_of(request).languages(0)[0], "confidence": float(percent)}]
