"""Real, user and system time, as `time` gives them."""

import os
import time
from typing import Self

from nmt.system.storage import Record


class Timing(Record):
    real: float = 0
    user: float = 0
    system: float = 0

    @classmethod
    def total(cls, parts: list[Self]) -> Self:
        return cls(**{name: sum(getattr(part, name) for part in parts) for name in ("real", "user", "system")})


class Stopwatch:
    """Times this process, without its children."""

    def __init__(self) -> None:
        self._started, self._before = time.monotonic(), os.times()

    def read(self) -> Timing:
        now, before = os.times(), self._before
        return Timing(
            real=time.monotonic() - self._started, user=now.user - before.user, system=now.system - before.system
        )
