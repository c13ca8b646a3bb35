"""nmt's own routes for files: translating one at once, or reviewing it segment by segment."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from nmt.engine.server.files import file_response, files_of, translated_name
from nmt.engine.server.requests import documented, fields_of
from nmt.engine.server.service import service_of
from nmt.engine.translation.documents import doubts_about
from nmt.engine.translation.review import Review, about, shown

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
    service = service_of(request)
    translated = await files_of(request).start(request, service.find(source_lang, target_lang))
    document, upload = translated.document, request.state.upload[1]
    id, review = await asyncio.to_thread(service.reviews.add, document, upload, translated.translations)
    segments = await asyncio.to_thread(lambda: [_segment(review, number) for number in review.numbers])
    return {"id": id, "name": translated_name(document), "notes": translated.notes, "segments": segments}


def _segment(review: Review, number: int) -> dict[str, Any]:
    unit, outcome = review.document.units[number], review.outcome(number)
    return {
        "number": number,
        "source": shown(unit.source, unit),
        "about": about(unit),
        "text": review.text(number),
        "doubts": doubts_about(outcome),
        "origin": "file" if number in review.drafts else outcome.origin,
        "match": outcome.match,
        "confidence": outcome.confidence,
    }


@router.put("/reviews/{id}/{number}", openapi_extra=documented(Edit))
async def edit_segment(request: Request, id: str, number: int) -> dict[str, Any]:
    """Changes the file alone, and marks the segment as reviewed, also if its text stays.

    The answer has any `warnings`, the pair as `POST /corrections` takes it, and in `repeated` the segments with the
    same source that took this text too.
    """
    review, others = await asyncio.to_thread(
        service_of(request).reviews.edit, id, number, fields_of(request, Edit).text
    )
    source, target = review.correction(number)
    pair = {"source": source, "target": target, **review.scope(number)._asdict()}
    return pair | {"warnings": review.warnings(number), "repeated": others}


@router.get("/reviews/{id}")
async def reviewed_file(request: Request, id: str) -> Response:
    review = await asyncio.to_thread(service_of(request).reviews.find, id)
    return await file_response(review.document, review.translations())


@router.delete("/reviews/{id}", status_code=204)
async def end_review(request: Request, id: str) -> None:
    await asyncio.to_thread(service_of(request).reviews.drop, id)
