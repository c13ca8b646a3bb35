"""What the routes of every protocol share: finding a model, and translating with it."""

import threading
from contextlib import suppress

import pycld2
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.requests import Request

from nmt.serving.batching import Batcher, size_of
from nmt.serving.errors import RequestError
from nmt.serving.glossaries import GlossaryStore
from nmt.serving.models import Loaded, ServedModel
from nmt.system.errors import NmtError
from nmt.text.languages import base, match
from nmt.text.markup import Syntax
from nmt.text.units import Outcome, Unit
from nmt.translation.engine import Translation
from nmt.translation.glossary import Glossary

MAX_TEXTS, MAX_CHARACTERS = 1000, 100_000  # in one request
SECONDS_BETWEEN_LOOKS = 0.5


class Service:
    def __init__(self, models: list[ServedModel], glossaries: GlossaryStore) -> None:
        if len({model.languages for model in models}) < len(models):
            raise NmtError("Two of these models have the same languages. Serve them on different ports.")
        self.batchers, self.glossaries = list(map(Batcher, models)), glossaries
        self.characters = 0
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = Counter("nmt_requests", "Requests answered", ["route", "status"], registry=self.registry)
        self.seconds = Histogram("nmt_request_seconds", "Time to answer", ["route"], registry=self.registry)
        self._segments = Counter(
            "nmt_segments", "Segments translated", ["pair", "origin", "version"], registry=self.registry
        )
        waiting = Gauge("nmt_waiting_characters", "Text that waits or is being translated", registry=self.registry)
        waiting.set_function(lambda: sum(batcher.characters for batcher in self.batchers))
        self.stopped = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while not self.stopped.wait(SECONDS_BETWEEN_LOOKS):
            for batcher in self.batchers:
                batcher.model.refresh()

    def restore_files(self) -> None:
        """Give the projects' files back what git has taken from them."""
        with suppress(NmtError, OSError):  # the next client that asks for them is told
            self.glossaries.all()
            for corrections in filter(None, (batcher.model.corrections for batcher in self.batchers)):
                corrections.read()

    def languages(self, side: int) -> list[str]:
        return list(dict.fromkeys(batcher.model.languages[side] for batcher in self.batchers))

    def find(self, source: str | None, target: str, text: str = "") -> Batcher:
        """Without a source language, it is told from the text where several models have this target."""
        found = [
            each
            for each in self.batchers
            if each.model.serves(1, target) and (not source or each.model.serves(0, source))
        ]
        if not found:
            pairs = ", ".join(" → ".join(each.model.languages) for each in self.batchers)
            raise RequestError(
                400,
                f"The languages {(source or 'auto')[:20]} → {target[:20]} are not supported. This server has {pairs}.",
            )
        source = source or (detect(text)[0] if len(found) > 1 else "")
        return max(
            found,
            key=lambda each: (
                each.model.serves(0, source),
                match(target, each.model.languages[1]),
                match(source, each.model.languages[0]),
            ),
        )

    async def translate(
        self, request: Request, batcher: Batcher, texts: list[str], syntax: Syntax, glossary: Glossary | None = None
    ) -> list[Translation]:
        if len(texts) > MAX_TEXTS or sum(map(len, texts)) > MAX_CHARACTERS:
            raise RequestError(
                413, f"A request may have {MAX_TEXTS:,} texts and {MAX_CHARACTERS:,} characters. Send it in parts."
            )
        units, loaded = [Unit.of(text, syntax) for text in texts], batcher.model.current
        request.state.version = loaded.version
        outcomes = await self.translate_units(batcher, units, loaded, glossary)
        return [Translation.of(outcome, text, syntax) for outcome, text in zip(outcomes, texts, strict=True)]

    async def translate_units(
        self, batcher: Batcher, units: list[Unit], loaded: Loaded, glossary: Glossary | None = None
    ) -> list[Outcome]:
        outcomes = await batcher.translate(units, loaded, glossary)
        self.characters += size_of(units)
        for outcome in outcomes:
            self._segments.labels("-".join(batcher.model.languages), outcome.origin, loaded.version).inc()
        return outcomes


def service_of(request: Request) -> Service:
    return request.app.state.service


def detect(text: str) -> tuple[str, int]:
    """A language code, and how many percent of the text are in it. The code is empty if it cannot be told."""
    try:
        _, code, percent, _ = pycld2.detect(text, bestEffort=True)[2][0]
    except (pycld2.error, UnicodeError):
        return "", 0
    return ("", 0) if code == "un" else (base(code), percent)
