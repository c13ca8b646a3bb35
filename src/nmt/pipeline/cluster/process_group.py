"""The rank processes of one attempt at training: starting them, hearing them, and finding which one failed."""

import os
import queue
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from nmt.pipeline.cluster.agent import cause_of_death
from nmt.pipeline.cluster.hosts import ExposureError, RankFailureError, ReadyHost
from nmt.pipeline.cluster.rendezvous import rendezvous
from nmt.pipeline.telemetry.events import (
    EVENTS,
    SECONDS_BETWEEN_HEARTBEATS,
    Crashed,
    Done,
    Event,
    Heartbeat,
    Ready,
    Refused,
    StepTaken,
)
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.telemetry.usage import RankUsage
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.strategies import strategy_of
from nmt.system.errors import NmtError

# When one rank dies, the others fail inside their next collective. The cause may be heard after them.
SECONDS_TO_HEAR_THE_CAUSE = 5
SECONDS_TO_LEAVE = 5
SECONDS_TO_SETTLE = 60


@dataclass
class RankProcess:
    job: Job
    ready: ReadyHost
    process: subprocess.Popen[bytes]
    usage: RankUsage
    started: float = field(default_factory=time.monotonic)
    heard: float = field(default_factory=time.monotonic)
    waiting: bool = False
    ended: bool = False
    deaths: int = 0

    def __str__(self) -> str:
        return f"{self.job.title.capitalize()} on {self.ready.host.name}"

    def recent_deaths(self) -> int:
        """Only deaths in quick succession count, so that a run of days outlives any number of single ones."""
        return 0 if time.monotonic() - self.started > SECONDS_TO_SETTLE else self.deaths

    def send(self, line: str) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # its end is reported by its reader
            self.process.stdin.write(f"{line}\n".encode())


@contextmanager
def started_group(job: Job, ready_hosts: list[ReadyHost], lock: int) -> Iterator["ProcessGroup"]:
    strategy = strategy_of(job.train)
    with rendezvous(ready_hosts[0].store_address) as store, ExitStack() as stack:
        if strategy.opens_servers:
            job = job.model_copy(update={"network_holder": stack.enter_context(_confined(job, ready_hosts))})
        group = ProcessGroup(job, store.port, lock)
        stack.callback(group.close)
        by_name = {ready.host.name: ready for ready in ready_hosts}
        for plan, own in strategy.place([ready.plan(job, store) for ready in ready_hosts]):
            group.start(by_name[plan.name], own)
        yield group


@contextmanager
def _confined(job: Job, ready_hosts: list[ReadyHost]) -> Iterator[int]:
    """Yields the holder of a private network. Without one, the user must have named an interface to trust."""
    is_alone = len(ready_hosts) == 1
    with ready_hosts[0].host.private_network() if is_alone else nullcontext(0) as holder:
        if not holder and not job.cluster.interface:
            advice = (
                f"Host {ready_hosts[0].host.name} allows no network namespace, which would keep its other users out. "
                "If it has none, as in a container, set cluster.interface to lo."
                if is_alone
                else "For several hosts, set cluster.interface to a network that only people you trust can reach."
            )
            raise ExposureError(f"A parameter server runs whatever it is sent. {advice}")
        yield holder


class ProcessGroup:
    def __init__(self, job: Job, port: int, lock: int) -> None:
        self._job, self._port, self._lock = job, port, lock
        self.usage: list[RankUsage] = []
        self._members: list[RankProcess] = []
        self._inbox: queue.Queue[tuple[RankProcess, Event]] = queue.Queue()
        self._closed = threading.Event()
        self._progressed = time.monotonic()
        self._logs = job.checkpoints
        threading.Thread(target=self._beat, daemon=True).start()

    def start(self, ready: ReadyHost, job: Job, deaths: int = 0) -> None:
        tunnel = "-oExitOnForwardFailure=yes", "-R", f"127.0.0.1:{ready.tunnel_port}:127.0.0.1:{self._port}"
        is_first = all(member.ready is not ready for member in self._members)
        with self._log(job).open("ab") as noise:
            process = subprocess.Popen(
                ready.host.command("supervise", ssh_options=tunnel if is_first and not deaths else ()),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=noise,
                bufsize=0,
                pass_fds=[self._lock] if ready.host.is_local else [],
                start_new_session=True,  # Ctrl-C reaches the launcher alone, which lets the ranks save
            )
        self.usage.append(
            RankUsage(rank=job.rank, role=job.role.name, computes=job.role.computes, host=ready.host.name)
        )
        member = RankProcess(job, ready, process, self.usage[-1], deaths=deaths)
        member.send(job.model_dump_json())
        self._members = [*self._members, member]
        threading.Thread(target=self._read, args=(member,), daemon=True).start()

    def events(self) -> Iterator[tuple[RankProcess, Event]]:
        """Events until all ranks are done, at least one a second. Raises when a rank has failed.

        A replaceable process that fails is started again instead, and a `Crashed` event says so.
        """
        done, echo, deadline = 0, "", float("inf")
        while done < len(self._members):
            try:
                member, event = self._inbox.get(timeout=SECONDS_BETWEEN_HEARTBEATS)
            except queue.Empty:
                member, event = self._members[0], Heartbeat()
            if isinstance(event, Refused):
                raise NmtError(f"{member}: {event.message}")
            if isinstance(event, Crashed):
                failure = f"{member} {event.cause}. Its output is in {self._log(member.job)}."
                if member.job.role.is_replaceable and done:
                    event = Done()
                elif member.job.role.is_replaceable and member.recent_deaths() < self._job.cluster.restarts:
                    self._replace(member)
                    event = Crashed(cause=f"{failure} It will rejoin, while the others go on.")
                elif event.waiting:
                    echo, deadline = echo or failure, min(deadline, time.monotonic() + SECONDS_TO_HEAR_THE_CAUSE)
                    event = Heartbeat()
                else:
                    raise RankFailureError(failure)
            if member.job.role.runs_loop and isinstance(event, StepTaken | Done):
                for other in self._members:
                    if not other.job.role.runs_loop:
                        other.send("step" if isinstance(event, StepTaken) else "leave")
            done += isinstance(event, Done)
            yield member, event
            if self._inbox.empty():
                self._check_pulse()
                if time.monotonic() > deadline:
                    raise RankFailureError(echo)

    def steps(self) -> Iterator[StepRecord]:
        return (event.record for _, event in self.events() if isinstance(event, StepTaken))

    def _replace(self, member: RankProcess) -> None:
        self._members = [other for other in self._members if other is not member]
        _end([member])
        self.start(member.ready, member.job, member.recent_deaths() + 1)

    def ask_to_stop(self) -> None:
        for member in self._members:
            member.send("stop")

    def close(self) -> None:
        self._closed.set()
        _end(self._members)

    def _check_pulse(self) -> None:
        cluster, now = self._job.cluster, time.monotonic()
        running = [member for member in self._members if not member.ended]
        for member in running:
            if now - member.heard > cluster.silence_seconds:
                cause = "it is frozen" if member.ready.host.is_local else "it is frozen, or its host is down or cut off"
                silence = f"has been silent for {cluster.silence_seconds:g} s: {cause}"
                if not member.job.role.is_replaceable or not member.ready.host.is_local:
                    raise RankFailureError(f"{member} {silence}.")
                member.ended = True
                self._inbox.put((member, Crashed(cause=silence)))
        if now - self._progressed > cluster.stall_seconds:
            busy = [member for member in running if not member.waiting]
            cause = f"{busy[0]} hangs" if busy else "All ranks wait for each other, so the network between them fails"
            raise RankFailureError(
                f"{cause}: no step has finished for {cluster.stall_seconds:g} s. If training is only slow, raise "
                "cluster.stall_seconds."
            )

    def _log(self, job: Job) -> Path:
        return self._logs / f"{job.title.replace(' ', '-')}.log"

    def _beat(self) -> None:
        while not self._closed.wait(SECONDS_BETWEEN_HEARTBEATS):
            for member in self._members:
                member.send("")

    def _read(self, member: RankProcess) -> None:
        assert member.process.stdout
        with member.process.stdout as pipe, open(pipe.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                try:
                    event = EVENTS.validate_json(line)
                except ValueError:
                    continue  # a login script's greeting, or a line that a kill cut short
                member.heard, member.waiting = time.monotonic(), isinstance(event, Heartbeat) and event.waiting
                if isinstance(event, Ready):
                    member.usage.hardware = event.hardware
                if isinstance(event, Heartbeat | Done) and event.reading:
                    member.usage.reading = event.reading
                if not isinstance(event, Heartbeat):
                    self._progressed = member.heard
                if not member.ended:  # after a rank's own last event, its agent's adds nothing
                    member.ended = isinstance(event, Done | Crashed | Refused)
                    self._inbox.put((member, event))
        if not member.ended:
            code = member.process.wait()
            cause = (
                "lost its ssh connection"
                if code == 255
                else f"lost its supervisor, which {cause_of_death(code, False)}"
            )
            self._inbox.put((member, Crashed(cause=cause)))


def _end(members: list[RankProcess]) -> None:
    """An agent kills its rank when its input ends."""
    for member in members:
        assert member.process.stdin
        member.process.stdin.close()
    deadline = time.monotonic() + SECONDS_TO_LEAVE
    for member in members:
        try:
            member.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            os.killpg(member.process.pid, signal.SIGKILL)
            member.process.wait()
