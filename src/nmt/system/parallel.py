"""Running a function over a stream of items on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from nmt.system import machine

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_THREADS = 8  # each holds a chunk in memory, and Polars has threads of its own


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Only a few items are taken ahead, so memory stays bounded."""
    threads = min(MAX_THREADS, machine.core_count())
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
