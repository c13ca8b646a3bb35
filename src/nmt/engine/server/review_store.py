"""Open reviews on disk, so that they outlive the server. Each has a folder that only its owner can read.

The folder has the file as it was sent, what the engine made of it, and a line for each edit.
"""

import json
import os
import re
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from nmt.engine.formats.base.document import Document, Translations
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.detect import document_kind
from nmt.engine.server.errors import RequestError
from nmt.engine.text.segment import Code, Kind, Parts, codes_of, plain
from nmt.engine.text.units import Origin, Outcome, Unit
from nmt.engine.translation.review import Review
from nmt.system.errors import NmtError
from nmt.system.progress import collected_notes
from nmt.system.storage import Record, atomic_folder, remove

KEPT_SECONDS = 24 * 3600  # from its last edit
MAX_REVIEWS, MAX_BYTES = 10_000, 2**30
MAX_LOADED = 4
UPLOAD, SEGMENTS, EDITS = "upload", "segments.json", "edits.jsonl"
GONE = "The server no longer has this file. Add it again."


class StoredCode(BaseModel):
    kind: str
    text: str
    name: str
    is_tag: bool
    native: str | None
    inner: list["StoredPart"]


StoredPart = str | int | StoredCode  # a number is the place of one of the source's own codes


class StoredSegment(BaseModel):
    source: str
    parts: list[StoredPart]
    origin: Origin
    match: float | None
    confidence: float
    warnings: list[str]
    is_approved: bool
    is_source: bool


class StoredReview(Record):
    name: str
    languages: tuple[str, str]
    segments: dict[int, StoredSegment]


class ReviewStore:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._loaded: dict[str, Review] = {}

    def add(self, document: Document, upload: bytes, translations: Translations) -> tuple[str, Review]:
        """The id cannot be guessed. An open review never makes room for a new one."""
        translated = {number: translations[unit] for number, unit in enumerate(document.units) if unit in translations}
        review = Review(document, translated)
        if not review.numbers:
            raise RequestError(400, f"{document.name} has nothing to translate. It is empty, or translated already.")
        segments = {number: _stored(outcome, document.units[number]) for number, outcome in translated.items()}
        stored = StoredReview(
            name=document.name, languages=(document.source_lang, document.target_lang), segments=segments
        )
        with self._lock:
            self._check_room()
            self._folder.mkdir(parents=True, exist_ok=True)
            self._folder.chmod(0o700)
            with atomic_folder(self._folder / (id := secrets.token_hex(16))) as scratch:
                scratch.chmod(0o700)
                for name, content in {UPLOAD: upload, SEGMENTS: stored.model_dump_json().encode(), EDITS: b""}.items():
                    (scratch / name).touch(0o600)
                    (scratch / name).write_bytes(content)
            return id, self._remember(id, review)

    def find(self, id: str) -> Review:
        with self._lock:
            if not self._is_open(id):
                raise RequestError(404, GONE)
            return self._remember(id, self._loaded.get(id) or self._load(self._folder / id))

    def edit(self, id: str, number: int, text: str) -> tuple[Review, list[int]]:
        """When this returns, the edit is on the disk. The list has the other segments that took it."""
        with self._lock:
            review = self.find(id)
            if number not in review.numbers:
                raise RequestError(404, "The file has no such segment.")
            others = review.edit(number, text)
            try:
                with (self._folder / id / EDITS).open("a") as file:
                    file.write(f"\n{json.dumps([number, text])}")  # a line that a crash has cut stays by itself
                    file.flush()
                    os.fsync(file.fileno())
            except OSError:
                del self._loaded[id]
                raise
            return review, others

    def drop(self, id: str) -> None:
        with self._lock:
            if re.fullmatch("[0-9a-f]{32}", id):
                self._loaded.pop(id, None)
                remove(self._folder / id)

    def drop_expired(self) -> None:
        for folder in self._folder.glob("[!.]*"):
            if not self._is_open(folder.name):
                self.drop(folder.name)

    def _is_open(self, id: str) -> bool:
        with suppress(OSError):
            if re.fullmatch("[0-9a-f]{32}", id):
                return time.time() - (self._folder / id / EDITS).stat().st_mtime < KEPT_SECONDS
        return False

    def _check_room(self) -> None:
        sizes = [path.stat().st_size for path in self._folder.glob(f"*/{UPLOAD}")]
        if len(sizes) >= MAX_REVIEWS or sum(sizes) > MAX_BYTES:
            raise RequestError(507, "The server keeps too many files for review. Close some, or try again tomorrow.")

    def _remember(self, id: str, review: Review) -> Review:
        self._loaded.pop(id, None)
        self._loaded[id] = review
        if len(self._loaded) > MAX_LOADED:
            del self._loaded[next(iter(self._loaded))]
        return review

    @staticmethod
    def _load(folder: Path) -> Review:
        stored = StoredReview.parse((folder / SEGMENTS).read_bytes(), "This review", "Add its file again.")
        with collected_notes():  # they were given when it was sent
            document = document_kind(stored.name).load(CorpusFile(stored.name, folder / UPLOAD), stored.languages)
            units = document.units
        if any(
            number >= len(units) or plain(units[number].source) != each.source
            for number, each in stored.segments.items()
        ):
            raise RequestError(404, GONE)  # another release of nmt has read it otherwise
        review = Review(document, {number: _outcome(each, units[number]) for number, each in stored.segments.items()})
        for line in (folder / EDITS).read_text().split("\n"):
            with suppress(ValueError, NmtError):  # the first is empty
                review.edit(*json.loads(line))
        return review


def _stored(outcome: Outcome, unit: Unit) -> StoredSegment:
    places = {code: place for place, code in enumerate(codes_of(unit.source))}

    def stored(part: str | Code) -> StoredPart:
        if isinstance(part, str):
            return part
        if part in places:
            return places[part]
        return StoredCode(**vars(part) | {"kind": part.kind.name, "inner": list(map(stored, part.inner))})

    return StoredSegment(**vars(outcome) | {"source": plain(unit.source), "parts": list(map(stored, outcome.parts))})


def _outcome(segment: StoredSegment, unit: Unit) -> Outcome:
    codes = codes_of(unit.source)

    def part(stored: StoredPart) -> str | Code:
        if isinstance(stored, StoredCode):
            inner = tuple(map(part, stored.inner))
            return Code(Kind[stored.kind], stored.text, stored.name, stored.is_tag, stored.native, inner)
        return stored if isinstance(stored, str) else codes[stored]

    parts: Parts = list(map(part, segment.parts))
    return Outcome(parts, **segment.model_dump(exclude={"source", "parts"}))
