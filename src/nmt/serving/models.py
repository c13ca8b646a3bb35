"""The models that a server offers. Each follows its link, and takes its project's corrections."""

import logging
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.model.card import CARD
from nmt.system.errors import NmtError
from nmt.system.storage import file_state
from nmt.text import languages
from nmt.translation.engine import Engine
from nmt.translation.ledgers import Ledger

log = logging.getLogger("nmt.api")


@dataclass(frozen=True)
class Place:
    links: tuple[Path, ...]
    """Where the model may be. The first that exists counts."""
    corrections: Path | None = None
    int8: bool = False


@dataclass(frozen=True)
class Loaded:
    engine: Engine
    version: str


class ServedModel:
    def __init__(self, place: Place, device: str = "auto") -> None:
        self.place, self._device, self._lock = place, device, threading.RLock()
        self._seen, self._plain = self._model_state(), self._load()
        self.languages = self._plain.engine.languages
        self.corrections = Ledger(place.corrections, self.languages) if place.corrections else None
        self._seen_corrections: object = None
        self.current = self._corrected(self._plain)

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
                if self.corrections and self.corrections.state() != self._seen_corrections:
                    self.current = self._corrected(self._plain, self.current)
        except Exception as error:
            cause = error if isinstance(error, NmtError | OSError) else f"{type(error).__name__}."  # which has no text
            log.warning("%s %s goes on serving.", cause, self.current.version)

    def correct(self, source: str, target: str) -> None:
        """An empty target withdraws the source's correction."""
        assert self.corrections
        with self._lock:
            self.corrections.put([(source, target)])
            self.current = self._corrected(self._plain, self.current)

    def _model_state(self) -> tuple[Path, tuple[int, ...]]:
        folder = next((link for link in self.place.links if link.exists()), self.place.links[-1]).resolve()
        return folder, file_state(folder / CARD)

    def _load(self) -> Loaded:
        folder = self._model_state()[0]
        engine = Engine.load(folder, self._device, int8=self.place.int8)
        engine.memory.near(["warm"])  # builds the index now, and not during a request
        return Loaded(engine, folder.name)

    def _corrected(self, plain: Loaded, earlier: Loaded | None = None) -> Loaded:
        if not self.corrections:
            return plain
        self._seen_corrections = self.corrections.state()
        memory = plain.engine.memory.corrected(self.corrections.peek(), earlier.engine.memory if earlier else None)
        return replace(plain, engine=replace(plain.engine, memory=memory))
