"""What the routes of every protocol share: finding a model, and translating with it."""

import asyncio
import threading
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import pycld2
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.requests import Request

from nmt.engine.memory.glossary import Glossary
from nmt.engine.server.batching import Batcher, size_of
from nmt.engine.server.errors import RequestError
from nmt.engine.server.glossaries import GlossaryStore
from nmt.engine.server.model_cache import ModelCache
from nmt.engine.server.models import ServedModel
from nmt.engine.server.review_store import ReviewStore
from nmt.engine.text.languages import base
from nmt.engine.text.markup import Syntax
from nmt.engine.text.units import Outcome, Unit
from nmt.engine.translation.engine import Translation
from nmt.engine.translation.routes import Pair, Route, all_routes, combined, ends, fitting, onward, outward, serves
from nmt.system.errors import NmtError

MAX_TEXTS, MAX_CHARACTERS = 1000, 100_000  # in one request
SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_BETWEEN_SWEEPS = 600


class Service:
    def __init__(
        self,
        models: list[ServedModel],
        glossaries: GlossaryStore,
        reviews: ReviewStore,
        max_memory: float | None = None,
        fast: bool = False,
    ) -> None:
        self.fast, self.reviews = fast, reviews
        self.models = {model.languages: model for model in models}
        if len(self.models) < len(models):
            raise NmtError("Two of these models have the same languages. Serve them on different ports.")
        self.routes, self.model_cache = all_routes(self.models), ModelCache(models, max_memory)
        if len(models) == 1:  # it will be asked for, and a fault shows best now
            models[0].load()
        self.characters = 0
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = Counter("nmt_requests", "Requests answered", ["route", "status"], registry=self.registry)
        self.seconds = Histogram("nmt_request_seconds", "Time to answer", ["route"], registry=self.registry)
        self._segments = Counter(
            "nmt_segments", "Segments translated", ["pair", "origin", "version"], registry=self.registry
        )
        self._batchers, self.glossaries = (
            {model.languages: Batcher(model, self._segments) for model in models},
            glossaries,
        )
        waiting = Gauge("nmt_waiting_characters", "Text that waits or is being translated", registry=self.registry)
        waiting.set_function(lambda: sum(batcher.characters for batcher in self._batchers.values()))
        self.stopped = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()
        threading.Thread(target=self._drop_old_reviews, daemon=True).start()

    def _drop_old_reviews(self) -> None:
        while not self.stopped.is_set():
            with suppress(OSError):
                self.reviews.drop_expired()
            self.stopped.wait(SECONDS_BETWEEN_SWEEPS)

    def _follow(self) -> None:
        while not self.stopped.wait(SECONDS_BETWEEN_LOOKS):
            for model in self.models.values():
                model.refresh()

    def restore_files(self) -> None:
        """Give the projects' files back what git has taken from them."""
        with suppress(NmtError, OSError):  # the next client that asks for them is told
            self.glossaries.all()
            for corrections in filter(None, (model.corrections for model in self.models.values())):
                corrections.read()

    def pairs(self) -> list[Pair]:
        return list(map(ends, self.routes))

    def languages(self, side: int) -> list[str]:
        return list(dict.fromkeys(pair[side] for pair in self.pairs()))

    def find(self, source: str | None, target: str, text: str = "") -> Route:
        """Without a source language, it is told from the text where several have this target."""
        if not (found := fitting(self.routes, source, target)):
            pairs = ", ".join(map(" → ".join, self.models))
            raise RequestError(
                400,
                f"The languages {(source or 'auto')[:20]} → {target[:20]} are not supported. This server has {pairs}.",
            )
        detected = detect(text)[0] if not source and len(found) > 1 else ""
        return ((detected and fitting(found, detected, target)) or found)[0]

    def is_probe(self, source: str | None, target: str, texts: list[str]) -> bool:
        """Weblate checks a service by translating "test" into German, whatever languages that service has."""
        asked = base(source or ""), base(target), texts
        return asked == ("en", "de", ["test"]) and not fitting(self.routes, "en", "de")

    async def translate(
        self,
        request: Request,
        route: Route,
        texts: list[str],
        syntax: Syntax,
        glossary: Glossary | None = None,
        rank: int = 0,
    ) -> list[Translation]:
        if len(texts) > MAX_TEXTS or sum(map(len, texts)) > MAX_CHARACTERS:
            raise RequestError(
                413, f"A request may have {MAX_TEXTS:,} texts and {MAX_CHARACTERS:,} characters. Send it in parts."
            )
        units = [replace(Unit.of(text, syntax), rank=rank) for text in texts]
        outcomes = await self.translate_units(request, route, units, glossary)
        return [Translation.of(outcome, text, syntax) for outcome, text in zip(outcomes, texts, strict=True)]

    async def remembered(self, route: Route, texts: list[str]) -> set[str]:
        """Those whose words stand in the first model's memory."""
        texts = [text for text in dict.fromkeys(texts) if text.strip()]
        async with self.model_cache.using(self.models[route[0]]) as loaded:
            found = await asyncio.to_thread(loaded.engine.memory.has, texts)
        return set(compress(texts, found))

    async def translate_units(
        self,
        request: Request,
        route: Route,
        units: list[Unit],
        glossary: Glossary | None = None,
        is_document: bool = False,
    ) -> list[Outcome]:
        versions = []

        async def through(pair: Pair, units: list[Unit], glossary: Glossary | None) -> list[Outcome]:
            async with self.model_cache.using(self.models[pair]) as loaded:
                loaded = loaded.fast if getattr(request.state, "fast", self.fast) else loaded
                versions.append(loaded.version)
                request.state.version = ",".join(versions)
                return await self._batchers[pair].translate(units, loaded, glossary, is_document)

        if len(route) == 1:
            outcomes = await through(route[0], units, glossary)
        else:  # the first model puts a client's terms in, and the second leaves them as they are
            first = await through(route[0], outward(units), glossary)
            kept = Glossary((target, target) for _, target in glossary.entries) if glossary else None
            outcomes = combined(first, await through(route[1], onward(units, first), kept))
        self.characters += size_of(units)
        return outcomes


def service_of(request: Request) -> Service:
    return request.app.state.service


def source_of(text: str, route: Route, is_given: bool) -> str:
    """The language that the text is surely in, or else the one that it was translated from."""
    code = "" if is_given else detect(text, is_sure=True)[0]
    return code if code and not serves(route[0][0], code) else route[0][0]


def detect(text: str, is_sure: bool = False) -> tuple[str, int]:
    """A language code, and how many percent of the text are in it. The code is empty if it cannot be told."""
    try:
        _, code, percent, _ = pycld2.detect(text, bestEffort=not is_sure)[2][0]
    except (pycld2.error, UnicodeError):
        return "", 0
    return ("", 0) if code == "un" else (base(code), percent)
