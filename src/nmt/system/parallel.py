"""Running a function over a stream of items on all cores."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

from nmt.system import machine

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_THREADS = 8  # each holds a chunk in memory, and Polars has threads of its own
_thread = threading.local()


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Only a few items are taken ahead, so memory stays bounded.

    When the caller stops reading, as on Ctrl-C, work that uses `in_parallel` itself ends at its next item.
    """
    threads, stopped = min(MAX_THREADS, machine.core_count()), threading.Event()
    callers_stopped: list[threading.Event] = getattr(_thread, "stopped", [])
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_thread, "stopped", [*callers_stopped, stopped]))
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            if any(each.is_set() for each in callers_stopped):
                raise CancelledError
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
