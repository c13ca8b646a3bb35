"""The models that a server offers. Each follows its link, and takes its project's corrections."""

import logging
import threading
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from nmt.engine.decode.decoder import Decoder
from nmt.engine.formats.base.ledger import CorrectionScope
from nmt.engine.memory.ledgers import Ledger
from nmt.engine.model.card import CARD
from nmt.engine.model.memories import find_memory
from nmt.engine.model.students import STUDENT, find_student
from nmt.engine.projects.finding import Place
from nmt.engine.translation.engine import Engine
from nmt.engine.translation.routes import serves
from nmt.system.errors import NmtError
from nmt.system.storage import file_state

log = logging.getLogger("nmt.api")
# What a loaded model takes, by the sizes of its files.
BYTES_TO_SEARCH, WEIGHTS_FACTOR, MEMORY_FACTOR = 100e6, 1.5, 25


@dataclass(frozen=True)
class Loaded:
    engine: Engine
    version: str
    student: Decoder | None = None

    @cached_property
    def fast(self) -> "Loaded":
        """The same object each time, so that its requests share batches."""
        if not self.student:
            return self
        return Loaded(replace(self.engine, decoder=self.student), f"{self.version}-{STUDENT}")


class ServedModel:
    def __init__(self, place: Place, device: str = "auto", int8: bool = False) -> None:
        self.place, self.device, self._int8, self._lock = place, device, int8, threading.RLock()
        self.languages = place.languages()
        self.corrections = Ledger(place.corrections, self.languages) if place.corrections else None
        self._seen: object = None
        self._seen_corrections: object = None
        self._plain: Loaded | None = None
        self.current: Loaded | None = None
        """None while it is not loaded."""

    def __str__(self) -> str:
        return f"{' → '.join(self.languages)} ({self.version})"

    @property
    def version(self) -> str:
        return loaded.version if (loaded := self.current) else self._model_state()[0].name

    def serves(self, side: int, tag: str) -> bool:
        return serves(self.languages[side], tag)

    def bytes_needed(self) -> float:
        folder = self._model_state()[0]
        weights = sum(
            (each / "model.bin").stat().st_size
            for each in (folder, find_student(folder))
            if each and (each / "model.bin").exists()
        )
        memory = path.stat().st_size if (path := find_memory(folder)) else 0
        return BYTES_TO_SEARCH + WEIGHTS_FACTOR * weights + MEMORY_FACTOR * memory

    def load(self, only_if_loaded: bool = False) -> None:
        self._seen = state = self._model_state()
        engine = Engine.load(state[0], self.device, int8=self._int8)
        if not all(self.serves(*each) for each in enumerate(engine.languages)):
            raise NmtError(f"The new model translates {' → '.join(engine.languages)}.")
        engine.memory.near(["warm"])  # builds the index now, and not during a request
        student = Decoder(folder, self.device, None) if (folder := find_student(state[0])) else None
        with self._lock:
            if self.current or not only_if_loaded:
                plain = Loaded(engine, state[0].name, student)
                self._plain, self.current = plain, self._corrected(plain)

    def unload(self) -> None:
        with self._lock:
            self._plain = self.current = None

    def refresh(self) -> None:
        """Load a new version, or corrections that were written by hand. Whatever fails, the old state keeps serving."""
        try:
            if self.current and self._model_state() != self._seen:
                self.load(only_if_loaded=True)
                log.info("Now serving %s.", self.version)
            with self._lock:
                if self._plain and self.corrections and self.corrections.state() != self._seen_corrections:
                    self.current = self._corrected(self._plain, self.current)
        except Exception as error:
            cause = error if isinstance(error, NmtError | OSError) else f"{type(error).__name__}."  # which has no text
            log.warning("%s %s goes on serving.", cause, self.version)

    def correct(self, source: str, target: str, scope: CorrectionScope) -> None:
        """An empty target withdraws the source's correction."""
        assert self.corrections
        with self._lock:
            self.corrections.put([(source, target)], scope)
            self.current = self._plain and self._corrected(self._plain, self.current)

    def _model_state(self) -> tuple[Path, tuple[int, ...]]:
        folder = self.place.link().resolve()
        return folder, (*file_state(folder / CARD), *file_state(folder.with_name(STUDENT) / CARD))

    def _corrected(self, plain: Loaded, earlier: Loaded | None = None) -> Loaded:
        if not self.corrections:
            return plain
        self._seen_corrections = self.corrections.state()
        memory = plain.engine.memory.corrected(self.corrections.peek(), earlier.engine.memory if earlier else None)
        return replace(plain, engine=replace(plain.engine, memory=memory))
