"""Progress of long work: a bar on a terminal, and a plain line now and then anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 10
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def say(message: str) -> None:
    if (notes := _notes.get()) is None:
        tqdm.write(message, file=sys.stderr)
    else:
        notes.append(message)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """What is said inside goes into this list, and not to standard error."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


class Progress:
    def __init__(self, label: str, total: int | None = None, unit: str = "pairs", done: int = 0) -> None:
        self._label, self._total, self._unit = label, total, unit
        self.done = done
        self._first: tuple[float, int] | None = None
        self._last_line = 0.0
        self._bar = tqdm(
            desc=label, total=total, initial=done, unit=f" {unit}", unit_scale=unit != "steps",
            disable=None, leave=False, delay=1, dynamic_ncols=True, smoothing=0,
        )  # fmt: skip

    def advance(self, amount: int, note: str = "") -> None:
        self.done += amount
        now = time.monotonic()
        if not self._bar.disable:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(amount)
        elif self._first is None:  # the first piece of work includes starting up, so it is not timed
            self._first, self._last_line = (now, self.done), now
        elif now - self._last_line >= SECONDS_BETWEEN_LINES:
            # The time left follows the mean rate so far, so that one pause for a checkpoint hardly moves it.
            (then, before), self._last_line = self._first, now
            count, left = f"{self.done:,}", ""
            if self._total and self.done > before:
                seconds = (now - then) * (self._total - self.done) / (self.done - before)
                count, left = f"{count}/{self._total:,}", f"{tqdm.format_interval(max(0, seconds))} left"
            say(", ".join(filter(None, [f"{self._label}: {count} {self._unit}", note, left])))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
