"""The glossaries that clients create. A served project keeps them across restarts."""

import uuid
from datetime import UTC, datetime
from functools import cached_property

from pydantic import BaseModel, Field

from nmt.engine.memory.glossary import Glossary
from nmt.engine.memory.ledgers import Ledger
from nmt.engine.server.errors import RequestError
from nmt.engine.text.languages import base
from nmt.system.storage import Record

MAX_GLOSSARIES = 1000
MAX_CHARACTERS = 50_000_000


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

    def first(self) -> Dictionary:
        if not self.dictionaries:
            raise RequestError(404, "This glossary has no dictionary left.")
        return self.dictionaries[0]

    def dictionary(self, source: str, target: str) -> Dictionary:
        for each in self.dictionaries:
            if each.is_for(source, target):
                return each
        raise RequestError(400, "This glossary has no dictionary for these languages.")


class GlossaryStore:
    """Without a ledger, they last as long as the server."""

    def __init__(self, ledger: Ledger | None = None) -> None:
        self._ledger = ledger
        self._unsaved: dict[str, str] = {}
        self._parsed: dict[str, StoredGlossary] = {}
        self.all()

    def _texts(self) -> dict[str, str]:
        texts = {key: each.value for key, each in self._ledger.read().items()} if self._ledger else self._unsaved
        return {key: text for key, text in texts.items() if text}

    def all(self) -> dict[str, StoredGlossary]:
        name, hint = str(self._ledger and self._ledger.path), "Get it back from git."
        self._parsed = parsed = {
            text: self._parsed.get(text) or StoredGlossary.parse(text.encode(), name, hint)
            for text in self._texts().values()
        }
        return {each.glossary_id: each for each in sorted(parsed.values(), key=lambda each: each.creation_time)}

    def get(self, glossary_id: str) -> StoredGlossary:
        if not (found := self.all().get(glossary_id)):
            raise RequestError(404, "Glossary not found.")
        return found

    def put(self, glossary: StoredGlossary) -> StoredGlossary:
        texts = self._texts() | {glossary.glossary_id: glossary.model_dump_json()}
        if len(texts) > MAX_GLOSSARIES or sum(map(len, texts.values())) > MAX_CHARACTERS:
            raise RequestError(
                456,
                f"The limit is {MAX_GLOSSARIES:,} glossaries, with {MAX_CHARACTERS:,} characters in all. Delete one.",
            )
        self._write(glossary.glossary_id, texts[glossary.glossary_id])
        return glossary

    def delete(self, glossary_id: str) -> None:
        self._write(self.get(glossary_id).glossary_id, "")

    def _write(self, glossary_id: str, text: str) -> None:
        if self._ledger:
            self._ledger.put([(glossary_id, text)])
        else:
            self._unsaved = self._texts() | {glossary_id: text}
