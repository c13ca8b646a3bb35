"""The glossaries that clients create. A served project keeps them across restarts."""

import uuid
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, Field

from nmt.serving.errors import RequestError
from nmt.system.storage import Record
from nmt.text.languages import base
from nmt.translation.glossary import Glossary

MAX_GLOSSARIES = 1000


class Dictionary(BaseModel):
    source_lang: str
    target_lang: str
    entries: list[tuple[str, str]]

    @cached_property
    def glossary(self) -> Glossary:
        return Glossary(self.entries)

    def is_for(self, source: str, target: str) -> bool:
        return (base(self.source_lang), base(self.target_lang)) == (base(source), base(target))


class StoredGlossary(Record):
    glossary_id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    name: str
    creation_time: str = Field(default_factory=lambda: datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"))
    dictionaries: list[Dictionary]

    def dictionary(self, source: str, target: str) -> Dictionary:
        for each in self.dictionaries:
            if each.is_for(source, target):
                return each
        raise RequestError(400, "This glossary has no dictionary for these languages.")


class GlossaryStore:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        stored = map(StoredGlossary.load, folder.glob("*.json")) if folder else ()
        self.all = {each.glossary_id: each for each in sorted(stored, key=lambda each: each.creation_time)}

    def get(self, glossary_id: str) -> StoredGlossary:
        if glossary_id not in self.all:
            raise RequestError(404, "Glossary not found.")
        return self.all[glossary_id]

    def put(self, glossary: StoredGlossary) -> StoredGlossary:
        if glossary.glossary_id not in self.all and len(self.all) >= MAX_GLOSSARIES:
            raise RequestError(456, f"There are {MAX_GLOSSARIES:,} glossaries, which is the limit. Delete one.")
        if self._folder:
            glossary.save(self._folder / f"{glossary.glossary_id}.json")
        self.all[glossary.glossary_id] = glossary
        return glossary

    def delete(self, glossary_id: str) -> None:
        del self.all[self.get(glossary_id).glossary_id]
        if self._folder:
            (self._folder / f"{glossary_id}.json").unlink(missing_ok=True)
