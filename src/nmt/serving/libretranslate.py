"""LibreTranslate's protocol."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel
from starlette.responses import JSONResponse

from nmt.serving.reception import documented, fields_of
from nmt.serving.service import detect, service_of
from nmt.system.settings import as_list
from nmt.text.languages import english_name
from nmt.text.markup import Format, Syntax
from nmt.translation.routes import serves

router = APIRouter(tags=["LibreTranslate"])


class TranslateFields(BaseModel):
    q: str | list[str]
    source: str = "auto"
    target: str
    format: Literal["text", "html"] = "text"


class DetectFields(BaseModel):
    q: str


@router.post("/translate", openapi_extra=documented(TranslateFields))
@router.get("/translate", include_in_schema=False)
async def translate(request: Request) -> Response:
    fields, service = fields_of(request, TranslateFields), service_of(request)
    texts, is_auto = as_list(fields.q), fields.source == "auto"
    route = service.find(None if is_auto else fields.source, fields.target, " ".join(texts))
    answer: dict[str, list[Any]] = {
        "translatedText": [
            each.text for each in await service.translate(request, route, texts, Syntax(Format(fields.format)))
        ]
    }
    if is_auto:
        found = map(detect, texts)
        answer["detectedLanguage"] = [
            {"language": route[0][0], "confidence": percent * serves(route[0][0], code)} for code, percent in found
        ]
    return JSONResponse({key: values[0] for key, values in answer.items()} if isinstance(fields.q, str) else answer)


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
