"""Translating the requests of many clients together."""

import asyncio
import math
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from prometheus_client import Counter

from nmt.engine.memory.glossary import Glossary
from nmt.engine.server.errors import RequestError
from nmt.engine.server.models import Loaded, ServedModel
from nmt.engine.text.segment import text_of
from nmt.engine.text.units import Outcome, Unit
from nmt.system.cuda import decoder_workers

MAX_WAITING_CHARACTERS = 500_000
MAX_WAITING_REQUESTS = 1000
PART_SEGMENTS = 64  # a long request goes in parts, so that short ones get their turn
BATCH_CHARACTERS = 20_000
# Clients that were answered together come back together, so a batch waits this share of the last one's time for them.
PATIENCE = 0.15


@dataclass(eq=False)
class _Job:
    units: list[Unit]
    loaded: Loaded
    glossary: Glossary | None
    result: Future[list[Outcome]] = field(default_factory=Future)

    def goes_with(self, other: "_Job") -> bool:
        return self.loaded is other.loaded and self.glossary is other.glossary


def size_of(units: list[Unit]) -> int:
    return sum(len(unit.markup[0] or text_of(unit.source)) for unit in units)


class Batcher:
    def __init__(self, model: ServedModel, segments: Counter) -> None:
        self.model, self._segments = model, segments
        self.requests = self.characters = 0
        self._jobs: deque[_Job] = deque()
        self._arrived = threading.Condition()
        # With a batch for each of the decoder's workers, none waits for another's longer sentences.
        self._lanes = decoder_workers(model.device)
        for _ in range(self._lanes):
            threading.Thread(target=self._work, daemon=True).start()

    async def translate(
        self, units: list[Unit], loaded: Loaded, glossary: Glossary | None, is_document: bool = False
    ) -> list[Outcome]:
        """A document has only one part waiting at a time, and so leaves room for others."""
        size = size_of(units[:PART_SEGMENTS] if is_document else units)
        if self.requests >= MAX_WAITING_REQUESTS or (
            self.characters and self.characters + size > MAX_WAITING_CHARACTERS
        ):
            raise RequestError(429, "Too much text is waiting to be translated. Try again shortly.")
        self.requests, self.characters, results = self.requests + 1, self.characters + size, []
        try:
            for start in range(0, len(units), PART_SEGMENTS):
                job = _Job(units[start : start + PART_SEGMENTS], loaded, glossary)
                with self._arrived:
                    self._jobs.append(job)
                    self._arrived.notify_all()
                results += await asyncio.wrap_future(job.result)
                for outcome in results[start:]:
                    self._segments.labels("-".join(self.model.languages), outcome.origin, loaded.version).inc()
        finally:
            self.requests, self.characters = self.requests - 1, self.characters - size
        return results

    def _work(self) -> None:
        expected, deadline = 1, 0.0
        while True:
            batch, started = self._take(expected, deadline), time.monotonic()
            expected = self._share()
            self._run([job for job in batch if job.result.set_running_or_notify_cancel()])
            deadline = time.monotonic() + PATIENCE * (time.monotonic() - started)
            del batch  # or an idle server would keep a replaced model in memory

    def _share(self) -> int:
        return max(1, math.ceil(self.requests / self._lanes))

    def _take(self, expected: int, deadline: float) -> list[_Job]:
        """The oldest job, and others with its settings. The batch is empty if another lane was quicker."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._jobs)
            self._arrived.wait_for(lambda: len(self._jobs) >= expected, deadline - time.monotonic())
            batch: list[_Job] = []
            size, share = 0, self._share()
            for job in self._jobs:
                if size < BATCH_CHARACTERS and len(batch) < share and job.goes_with(self._jobs[0]):
                    batch.append(job)
                    size += size_of(job.units)
            for job in batch:
                self._jobs.remove(job)
            return batch

    def _run(self, batch: list[_Job]) -> None:
        if not batch:
            return
        glossary, engine = batch[0].glossary, batch[0].loaded.engine
        try:
            engine = replace(engine, glossary=engine.glossary.joined(glossary)) if glossary else engine
            results = iter(engine.translate_units([unit for job in batch for unit in job.units]))
        except Exception as error:
            for job in batch:  # one client's bad text must not fail the others
                self._run([job]) if len(batch) > 1 else job.result.set_exception(error)
        else:
            for job in batch:
                job.result.set_result([next(results) for _ in job.units])
