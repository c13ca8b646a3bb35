"""What a run used and ran on, for each time that its ranks were started."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from nmt.pipeline.project.params.cluster import Cluster
from nmt.pipeline.telemetry.timing import Stopwatch, Timing
from nmt.system.storage import DamagedError, Record

USAGE = "usage.json"
SECONDS_BETWEEN_SAVES = 5


class Hardware(BaseModel):
    device: str = ""
    precision: str = ""
    cpu: str = ""
    cores: int = 1
    """The process's share of its host's."""
    host_memory_bytes: int = 0
    interface: str = ""
    link_mbits: int | None = None


class Reading(BaseModel):
    """What one process has used since it started."""

    user: float = 0
    system: float = 0
    memory_bytes: int = 0
    """The most that was resident."""
    busy_cores: float | None = None
    """The mean from the end of its first step, which compiles, to the end of its last."""
    gpu_share: float | None = None
    gpu_memory_bytes: int | None = None
    wait_share: float | None = None
    """Of its steps' time, spent waiting for a slower rank."""
    traffic_bytes: int = 0
    """Sent and received, by a worker of a parameter server."""


class RankUsage(BaseModel):
    rank: int
    role: str
    computes: bool = True
    host: str
    hardware: Hardware = Hardware()
    reading: Reading = Reading()


class Attempt(BaseModel):
    started: str
    cluster: Cluster
    versions: dict[str, str]
    first_step: int
    steps: int = 0
    launcher: Timing = Timing()
    save_seconds: float = 0
    ranks: list[RankUsage] = []
    """A worker that rejoined stands here once for each of its lives."""
    ending: str = ""
    """Empty while it runs, and after a kill."""

    def timing(self) -> Timing:
        ranks = [Timing(user=rank.reading.user, system=rank.reading.system) for rank in self.ranks]
        return Timing.total([self.launcher, *ranks])


class Usage(Record):
    version: int = 3
    attempts: list[Attempt] = []

    def timing(self) -> Timing:
        return Timing.total([attempt.timing() for attempt in self.attempts])

    def surviving_steps(self, attempt: Attempt) -> int:
        """An attempt's steps, but for those that a later one took again."""
        later = self.attempts[next(index for index, each in enumerate(self.attempts) if each is attempt) + 1 :]
        return max(0, min([attempt.steps, *(each.first_step - attempt.first_step for each in later)]))

    def longest(self) -> Attempt | None:
        return max(reversed(self.attempts), key=self.surviving_steps, default=None)


def usage_in(folder: Path) -> Usage:
    with suppress(DamagedError):
        if (folder / USAGE).exists():
            return Usage.load(folder / USAGE)
    return Usage()


class UsageWriter:
    """Saves a running attempt every few seconds, so that a kill loses little of its account."""

    def __init__(self, folder: Path, attempt: Attempt) -> None:
        self.attempt = attempt
        self._path, self._usage = folder / USAGE, usage_in(folder)
        self._usage.attempts.append(attempt)
        self._stopwatch, self._due = Stopwatch(), 0.0

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        self.attempt.launcher = self._stopwatch.read()
        self._due = time.monotonic() + SECONDS_BETWEEN_SAVES
        with suppress(OSError):  # a full disk is reported by the checkpoint that fails
            self._usage.save(self._path)


@contextmanager
def recorded(folder: Path, attempt: Attempt) -> Iterator[UsageWriter]:
    usage_writer = UsageWriter(folder, attempt)
    try:
        yield usage_writer
    except BaseException as error:
        attempt.ending = str(error) or "It was stopped."
        raise
    finally:
        usage_writer.save()


def bytes_per_update(ranks: list[RankUsage], updates: int, sent_by_first_rank: float) -> float:
    """Workers of a parameter server count their own traffic. Horovod's first rank records it with each step."""
    return sum(rank.reading.traffic_bytes for rank in ranks if rank.computes) / updates or sent_by_first_rank
