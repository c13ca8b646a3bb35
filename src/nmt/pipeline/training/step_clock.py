"""Where each step's time goes. Only some steps wait after each phase, and the others are taken to be like those."""

import statistics
import time
from collections import deque

from nmt.pipeline.training import devices

PHASES = ("compute", "wait", "transfer", "update")
SAMPLES = 5


class StepClock:
    def __init__(self) -> None:
        self._shares: deque[dict[str, float]] = deque(maxlen=SAMPLES)
        self._usual = dict.fromkeys(PHASES, 0.0) | {"compute": 1.0}
        self.is_splitting = False
        self.seconds: dict[str, float] = {}
        self._mark = time.perf_counter()

    def resume(self) -> None:
        """After a pause that is no step's."""
        self._mark = time.perf_counter()

    def start(self, is_splitting: bool) -> None:
        """The step's input is there."""
        self.is_splitting, self.seconds = is_splitting, dict.fromkeys(PHASES, 0.0)
        self.seconds["input"] = self._lap()

    def after(self, phase: str) -> None:
        if self.is_splitting:
            devices.wait_until_idle()
            self.seconds[phase] += self._lap()

    def end(self) -> dict[str, float]:
        """The step's seconds by phase."""
        if not self.is_splitting:
            total = self._lap()
            return self.seconds | {phase: total * share for phase, share in self._usual.items()}
        self._shares.append(_shares(self.seconds))
        # Medians, since a step that compiles is nearly all computing.
        self._usual = _shares({phase: statistics.median(each[phase] for each in self._shares) for phase in PHASES})
        return self.seconds

    def _lap(self) -> float:
        before, self._mark = self._mark, time.perf_counter()
        return self._mark - before


def _shares(seconds: dict[str, float]) -> dict[str, float]:
    total = sum(seconds[phase] for phase in PHASES)
    return {phase: seconds[phase] / total for phase in PHASES}
