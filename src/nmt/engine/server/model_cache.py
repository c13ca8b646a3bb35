"""Loading models when they are first asked for, and putting others away to stay within the server's memory."""

import asyncio
import gc
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

import psutil

from nmt.engine.server.errors import RequestError
from nmt.engine.server.models import Loaded, ServedModel
from nmt.system.allocator import return_free_memory
from nmt.system.errors import NmtError
from nmt.system.machine import total_memory
from nmt.system.units import size

log = logging.getLogger("nmt.api")


class ModelCache:
    def __init__(self, models: Collection[ServedModel], limit: float | None) -> None:
        """`limit` is in bytes, for the whole process. By default it is half of the machine's memory."""
        self.limit = limit or total_memory() / 2
        self._last_used = dict.fromkeys(models, 0.0)
        self._users: Counter[ServedModel] = Counter()
        self._loading = asyncio.Lock()
        if limit and (least := _resident() + max(model.bytes_needed() for model in models)) > limit:
            raise NmtError(f"The server needs {size(least)} for its largest model. Raise --max-memory.")

    @asynccontextmanager
    async def using(self, model: ServedModel) -> AsyncIterator[Loaded]:
        if loaded := model.current:
            self._users[model] += 1
        else:
            loaded = await self._load(model)
        try:
            yield loaded
        finally:
            self._users[model] -= 1
            self._last_used[model] = time.monotonic()

    async def _load(self, model: ServedModel) -> Loaded:
        """The caller is a user before the next one in line can put the model away."""
        async with self._loading:
            try:
                if not model.current:
                    await self._make_room(model.bytes_needed())
                    loading = asyncio.ensure_future(asyncio.to_thread(model.load))
                    try:
                        await asyncio.shield(loading)
                    finally:  # a thread goes on when its client leaves
                        await asyncio.wait([loading])
                    log.info("Loaded %s. The server takes %s.", model, size(_resident()))
            except NmtError as error:
                raise RequestError(503, str(error)) from None
            assert model.current
            self._users[model] += 1
            return model.current

    async def _make_room(self, needed: float) -> None:
        while (loaded := [each for each in self._last_used if each.current]) and _resident() + needed > self.limit:
            model = min(loaded, key=lambda each: (self._users[each] > 0, self._last_used[each]))
            await asyncio.to_thread(model.unload)
            while self._users[model]:
                await asyncio.sleep(0.05)
            gc.collect()
            return_free_memory()
            log.info("Put %s away, to stay within %s.", model, size(self.limit))


def _resident() -> int:
    return int(psutil.Process().memory_info().rss)
