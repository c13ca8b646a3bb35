"""The glossaries of DeepL's protocol, in its versions 2 and 3."""

import csv
import io
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from nmt.engine.server.errors import RequestError
from nmt.engine.server.glossaries import Dictionary, StoredGlossary
from nmt.engine.server.requests import documented, fields_of
from nmt.engine.server.service import service_of

router = APIRouter(tags=["DeepL"])


class DictionaryFields(BaseModel):
    source_lang: str
    target_lang: str
    entries: str
    entries_format: Literal["tsv", "csv"] = "tsv"

    def parsed(self) -> Dictionary:
        text = io.StringIO(self.entries, newline="")
        try:
            rows = list(
                csv.reader(text)
                if self.entries_format == "csv"
                else csv.reader(text, "excel-tab", quoting=csv.QUOTE_NONE)
            )
        except csv.Error:
            rows = [[""]]
        if not any(rows) or any(len(row) == 1 for row in rows):
            raise RequestError(400, "Invalid glossary entries: give a source and a target on each line.")
        entries = [(row[0].strip(), row[1].strip()) for row in rows if row]
        return Dictionary(source_lang=self.source_lang.lower(), target_lang=self.target_lang.lower(), entries=entries)


class GlossaryFields(DictionaryFields):
    name: str


class MultilingualFields(BaseModel):
    name: str | None = None
    dictionaries: list[DictionaryFields] = []


def _dictionary_info(dictionary: Dictionary) -> dict[str, Any]:
    return dictionary.model_dump(exclude={"entries"}) | {"entry_count": len(dictionary.entries)}


def _info(glossary: StoredGlossary, request: Request) -> dict[str, Any]:
    shared, dictionaries = (
        glossary.model_dump(include={"glossary_id", "name", "creation_time"}),
        list(map(_dictionary_info, glossary.dictionaries)),
    )
    return shared | (
        {"dictionaries": dictionaries}
        if request.url.path.startswith("/v3")
        else {"ready": True, **_dictionary_info(glossary.first())}
    )


def _as_tsv(dictionary: Dictionary) -> str:
    return "\n".join(map("\t".join, dictionary.entries))


@router.post("/v2/glossaries", status_code=201, openapi_extra=documented(GlossaryFields))
async def create_glossary(request: Request) -> dict[str, Any]:
    fields = fields_of(request, GlossaryFields)
    return _info(
        service_of(request).glossaries.put(StoredGlossary(name=fields.name, dictionaries=[fields.parsed()])), request
    )


@router.post("/v3/glossaries", status_code=201, openapi_extra=documented(MultilingualFields))
async def create_multilingual_glossary(request: Request) -> dict[str, Any]:
    fields = fields_of(request, MultilingualFields)
    if not fields.name or not fields.dictionaries:
        raise RequestError(400, "Give a name and at least one dictionary.")
    glossary = StoredGlossary(name=fields.name, dictionaries=[each.parsed() for each in fields.dictionaries])
    return _info(service_of(request).glossaries.put(glossary), request)


@router.get("/v2/glossaries")
@router.get("/v3/glossaries")
async def list_glossaries(request: Request) -> dict[str, Any]:
    listed = service_of(request).glossaries.all().values()
    return {"glossaries": [_info(each, request) for each in listed if each.dictionaries or "/v3" in request.url.path]}


@router.get("/v2/glossaries/{glossary_id}")
@router.get("/v3/glossaries/{glossary_id}")
async def show_glossary(request: Request, glossary_id: str) -> dict[str, Any]:
    return _info(service_of(request).glossaries.get(glossary_id), request)


@router.delete("/v2/glossaries/{glossary_id}", status_code=204)
@router.delete("/v3/glossaries/{glossary_id}", status_code=204)
async def delete_glossary(request: Request, glossary_id: str) -> None:
    service_of(request).glossaries.delete(glossary_id)


@router.get("/v2/glossaries/{glossary_id}/entries")
async def glossary_entries(request: Request, glossary_id: str) -> Response:
    return Response(
        _as_tsv(service_of(request).glossaries.get(glossary_id).first()), media_type="text/tab-separated-values"
    )


@router.get("/v3/glossaries/{glossary_id}/entries")
async def dictionary_entries(request: Request, glossary_id: str, source_lang: str, target_lang: str) -> dict[str, Any]:
    dictionary = service_of(request).glossaries.get(glossary_id).dictionary(source_lang, target_lang)
    return {"dictionaries": [dictionary.model_dump() | {"entries": _as_tsv(dictionary), "entries_format": "tsv"}]}


def _with_dictionary(glossary: StoredGlossary, new: Dictionary, keep_entries: bool) -> StoredGlossary:
    same = [each for each in glossary.dictionaries if each.is_for(new.source_lang, new.target_lang)]
    entries = dict([*(entry for each in same for entry in each.entries if keep_entries), *new.entries])
    others = [each for each in glossary.dictionaries if each not in same]
    return glossary.model_copy(
        update={"dictionaries": [*others, new.model_copy(update={"entries": list(entries.items())})]}
    )


@router.put("/v3/glossaries/{glossary_id}/dictionaries", openapi_extra=documented(DictionaryFields))
async def replace_dictionary(request: Request, glossary_id: str) -> dict[str, Any]:
    store, dictionary = service_of(request).glossaries, fields_of(request, DictionaryFields).parsed()
    return _dictionary_info(store.put(_with_dictionary(store.get(glossary_id), dictionary, False)).dictionaries[-1])


@router.patch("/v3/glossaries/{glossary_id}", openapi_extra=documented(MultilingualFields))
async def edit_glossary(request: Request, glossary_id: str) -> dict[str, Any]:
    store, fields = service_of(request).glossaries, fields_of(request, MultilingualFields)
    glossary = store.get(glossary_id)
    for each in fields.dictionaries:
        glossary = _with_dictionary(glossary, each.parsed(), True)
    return _info(store.put(glossary.model_copy(update={"name": fields.name or glossary.name})), request)


@router.delete("/v3/glossaries/{glossary_id}/dictionaries", status_code=204)
async def delete_dictionary(request: Request, glossary_id: str, source_lang: str, target_lang: str) -> None:
    store = service_of(request).glossaries
    gone = (glossary := store.get(glossary_id)).dictionary(source_lang, target_lang)
    store.put(glossary.model_copy(update={"dictionaries": [each for each in glossary.dictionaries if each != gone]}))
