"""DeepL's protocol: version 2, and the languages and glossaries of version 3, which Weblate uses."""

import csv
import io
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field
from starlette.responses import JSONResponse

from nmt.serving.errors import RequestError
from nmt.serving.glossaries import Dictionary, StoredGlossary
from nmt.serving.reception import documented, fields_of
from nmt.serving.service import service_of
from nmt.system.settings import as_list
from nmt.text.languages import base, english_name
from nmt.text.markup import Format, Syntax
from nmt.translation.routes import ends

router = APIRouter(tags=["DeepL"])
NO_LIMIT = 10**12
Strings = Annotated[list[str], BeforeValidator(as_list)]


class TranslateFields(BaseModel):
    text: Strings = Field(min_length=1)
    target_lang: str
    source_lang: str | None = None
    tag_handling: Literal["xml", "html", ""] | None = None
    ignore_tags: Strings = []
    glossary_id: str | None = None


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


@router.post("/v2/translate", openapi_extra=documented(TranslateFields))
@router.get("/v2/translate", include_in_schema=False)
async def translate(request: Request) -> Response:
    fields, service = fields_of(request, TranslateFields), service_of(request)
    route = service.find(fields.source_lang, fields.target_lang, " ".join(fields.text))
    ignored = frozenset(tag.strip().lower() for tags in fields.ignore_tags for tag in tags.split(","))
    syntax = Syntax(Format(fields.tag_handling or "text"), ignored_tags=ignored)
    glossary = (
        service.glossaries.get(fields.glossary_id).dictionary(*ends(route)).glossary if fields.glossary_id else None
    )
    results = await service.translate(request, route, fields.text, syntax, glossary)
    source = _code(route[0][0]).upper()
    translations = [
        {"detected_source_language": source, "text": result.text, "billed_characters": len(text)}
        for text, result in zip(fields.text, results, strict=True)
    ]
    return JSONResponse({"translations": translations})


def _code(tag: str) -> str:
    return "nb" if base(tag) == "no" else base(tag)


def _target_codes(tag: str) -> list[str]:
    """DeepL's clients refuse a plain EN or PT as a target."""
    variants = {"en": ["en-US", "en-GB"], "pt": ["pt-BR", "pt-PT"]}.get(
        tag.lower(), [tag.replace("_", "-")] * (base(tag) != tag)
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
    if request.state.fields.get("resource") not in (None, "translate_text", "glossary"):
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


def _dictionary_info(dictionary: Dictionary) -> dict[str, Any]:
    return dictionary.model_dump(exclude={"entries"}) | {"entry_count": len(dictionary.entries)}


def _info(glossary: StoredGlossary, request: Request) -> dict[str, Any]:
    shared, dictionaries = (
        glossary.model_dump(include={"glossary_id", "name", "creation_time"}),
        list(map(_dictionary_info, glossary.dictionaries)),
    )
    return shared | (
        {"dictionaries": dictionaries} if request.url.path.startswith("/v3") else {"ready": True, **dictionaries[0]}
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
    return {"glossaries": [_info(each, request) for each in service_of(request).glossaries.all().values()]}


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
        _as_tsv(service_of(request).glossaries.get(glossary_id).dictionaries[0]), media_type="text/tab-separated-values"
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
