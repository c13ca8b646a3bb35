"""nmt's own routes for files: translating one at once, or reviewing it segment by segment."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from nmt.serving.errors import RequestError
from nmt.serving.files import files_of
from nmt.serving.reception import documented, fields_of
from nmt.serving.service import service_of
from nmt.translation.documents import doubts_about
from nmt.translation.review import about, corrected, portable, shown

router = APIRouter(tags=["nmt"])


class Edit(BaseModel):
    text: str


@router.post("/documents")
async def translate_document(request: Request, name: str, source_lang: str, target_lang: str) -> Response:
    """The body is a file, whose `name` tells its format. The answer is its translation."""
    translated = await files_of(request).start(request, service_of(request).find(source_lang, target_lang))
    return await translated.response()


@router.post("/reviews")
async def start_review(request: Request, name: str, source_lang: str, target_lang: str) -> dict[str, Any]:
    """The body is a file. The answer has its segments, and the `id` under which the server keeps it for a day."""
    files = files_of(request)
    translated = await (work := files.start(request, service_of(request).find(source_lang, target_lang)))
    segments = [
        {
            "number": number,
            "source": shown(unit.source, unit),
            "about": about(unit),
            "text": shown(outcome.parts, unit),
            "doubts": doubts_about(outcome),
            **{key: getattr(outcome, key) for key in ("origin", "match", "confidence")},
        }
        for number, (unit, outcome) in enumerate(translated.translations.items())
        if not outcome.is_source
    ]
    if not segments:
        raise RequestError(400, f"{name} has nothing to translate. It is empty, or translated already.")
    return {"id": files.keep(request, work), "name": translated.name, "notes": translated.notes, "segments": segments}


@router.put("/reviews/{id}/{number}", openapi_extra=documented(Edit))
async def edit_segment(request: Request, id: str, number: int) -> dict[str, Any]:
    """Changes the file alone. The answer has any `warnings`, and the pair as `POST /corrections` takes it."""
    translations = (await files_of(request).find(id)).translations
    if not 0 <= number < len(translations):
        raise RequestError(404, "The file has no such segment.")
    unit = list(translations)[number]
    translations[unit], warnings = corrected(fields_of(request, Edit).text, unit)
    source, target = (portable(parts, unit) for parts in (unit.source, translations[unit].parts))
    return {"source": source, "target": target, "warnings": warnings}


@router.get("/reviews/{id}")
async def reviewed_file(request: Request, id: str) -> Response:
    return await (await files_of(request).find(id)).response()


@router.delete("/reviews/{id}", status_code=204)
async def end_review(request: Request, id: str) -> None:
    files_of(request).drop(id)
