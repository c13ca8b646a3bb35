"""The models that a server offers. Each follows its link, and takes its project's corrections."""

import logging
import threading
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from nmt.model.card import CARD
from nmt.system.errors import NmtError
from nmt.text import languages
from nmt.translation.corrections import append_correction, has_text
from nmt.translation.engine import Engine
from nmt.translation.translator import Translator

log = logging.getLogger("nmt.api")


@dataclass(frozen=True)
class Place:
    links: tuple[Path, ...]
    """Where the model may be. The first that exists counts."""
    corrections: Path | None = None


@dataclass(frozen=True)
class Loaded:
    engine: Engine
    version: str


class ServedModel:
    def __init__(self, place: Place, device: str = "auto") -> None:
        self.place, self._device, self._lock = place, device, threading.RLock()
        self._seen, self._seen_corrections = self._model_state(), _state(place.corrections)
        self._plain = self._load()
        self.current = self._corrected(self._plain)
        text = self._plain.engine.decoder.card.text
        self.languages = text.source_lang, text.target_lang

    def serves(self, side: int, tag: str) -> bool:
        """Clients ask for EN-US or EN-GB as they please, so the region does not count."""
        own = self.languages[side]
        return languages.base(tag) == languages.base(own) and (
            languages.script(tag) == languages.script(own) or bool(languages.match(tag, own))
        )

    def refresh(self) -> None:
        """Load a new version, or corrections that were written by hand. Whatever fails, the old state keeps serving."""
        try:
            if (state := self._model_state()) != self._seen:
                self._seen, loaded = state, self._load()
                text = loaded.engine.decoder.card.text
                if not (self.serves(0, text.source_lang) and self.serves(1, text.target_lang)):
                    raise NmtError(f"The new model translates {text.source_lang} → {text.target_lang}.")
                with self._lock:
                    self._plain, self.current = loaded, self._corrected(loaded)
                log.info("Now serving %s.", loaded.version)
            with self._lock:
                if (corrections := _state(self.place.corrections)) != self._seen_corrections:
                    self._seen_corrections = corrections
                    self.current = self._corrected(self._plain)
        except Exception as error:
            log.warning("%s %s goes on serving.", error, self.current.version)

    def correct(self, source: str, target: str) -> None:
        assert self.place.corrections
        with self._lock:
            was_current = _state(self.place.corrections) == self._seen_corrections
            append_correction(self.place.corrections, source, target)
            # Only the new pair is parsed. Its table joins that of the earlier corrections.
            own, plain = self.current.engine, self._plain.engine.memory
            tables = own.memory.with_pairs([(source, target)]).tables[len(plain.tables) :]
            memory = plain.with_entries(pl.concat([table.entries for table in tables], rechunk=True))
            self.current = replace(self.current, engine=replace(own, memory=memory))
            self._seen_corrections = _state(self.place.corrections) if was_current else ()

    def _model_state(self) -> tuple[Path, tuple[int, ...]]:
        folder = next((link for link in self.place.links if link.exists()), self.place.links[-1]).resolve()
        return folder, _state(folder / CARD)

    def _load(self) -> Loaded:
        folder = self._model_state()[0]
        engine = Translator(folder, device=self._device).engine
        engine.memory.near(["warm"])  # builds the index now, and not during a request
        return Loaded(engine, (folder.parent if folder.name == "int8" else folder).name)

    def _corrected(self, loaded: Loaded) -> Loaded:
        path, engine = self.place.corrections, loaded.engine
        if not path or not has_text(path):
            return loaded
        text = engine.decoder.card.text
        return replace(
            loaded, engine=replace(engine, memory=engine.memory.with_file(path, (text.source_lang, text.target_lang)))
        )


def _state(path: Path | None) -> tuple[int, ...]:
    try:
        status = path.stat() if path else None
    except OSError:
        status = None
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status else ()
