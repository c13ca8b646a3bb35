"""The rank processes of one attempt at training: starting them, hearing them, and finding which one failed."""

import os
import queue
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from nmt.errors import NmtError
from nmt.training.agent import cause_of_death
from nmt.training.hosts import FailureError, Site
from nmt.training.job import HOROVOD_LOGS, SECONDS_BETWEEN_HEARTBEATS, Event, Job
from nmt.training.rendezvous import rendezvous

# When one rank dies, the others fail inside their next collective. The cause may be heard after them.
SECONDS_TO_HEAR_THE_CAUSE = 5
SECONDS_TO_LEAVE = 5


@dataclass
class Member:
    rank: int
    site: Site
    process: subprocess.Popen[bytes]
    heard: float = field(default_factory=time.monotonic)
    waiting: bool = False
    ended: bool = False

    def __str__(self) -> str:
        return f"Rank {self.rank} on {self.site.host.name}"

    def send(self, line: str) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # its end is reported by its reader
            self.process.stdin.write(f"{line}\n".encode())


def rank_jobs(job: Job, sites: list[Site], port: int) -> Iterator[tuple[Site, Job]]:
    seats = [(site, local_rank) for site in sites for local_rank in range(site.slots.ranks)]
    for rank, (site, local_rank) in enumerate(seats):
        across = [other for other, seat in seats if seat == local_rank]
        settings = {
            "CONTROLLER": "gloo",
            "CPU_OPERATIONS": "gloo",
            "GLOO_RENDEZVOUS_ADDR": "127.0.0.1",
            "GLOO_RENDEZVOUS_PORT": site.tunnel_port or port,
            "GLOO_IFACE": site.interface,
            # The launcher notices a failure first, and knows more about it.
            "GLOO_TIMEOUT_SECONDS": int(2 * max(job.cluster.stall_seconds, job.cluster.silence_seconds)),
            "STALL_CHECK_DISABLE": 1,
            "HOSTNAME": site.host.name,
            "RANK": rank,
            "SIZE": len(seats),
            "LOCAL_RANK": local_rank,
            "LOCAL_SIZE": site.slots.ranks,
            "CROSS_RANK": across.index(site),
            "CROSS_SIZE": len(across),
        }
        environment = {f"HOROVOD_{name}": str(value) for name, value in settings.items()}
        own = {
            "rank": rank,
            "ranks": len(seats),
            "local_rank": local_rank,
            "core_shares": site.slots.core_shares,
            "data": site.data,
            "checkpoints": site.checkpoints,
            "environment": environment | job.cluster.horovod.environment(str(site.checkpoints / HOROVOD_LOGS)),
        }
        yield site, job.model_copy(update=own)


@contextmanager
def started_team(job: Job, sites: list[Site], lock: int) -> Iterator["Team"]:
    with rendezvous() as port, ExitStack() as stack:
        team = Team(job)
        stack.callback(team.close)
        for site, own in rank_jobs(job, sites, port):
            team.start(site, own, port, lock)
        yield team


class Team:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._members: list[Member] = []
        self._inbox: queue.Queue[tuple[Member, Event]] = queue.Queue()
        self._closed = threading.Event()
        self._progressed = time.monotonic()
        self._logs = job.checkpoints
        threading.Thread(target=self._beat, daemon=True).start()

    def start(self, site: Site, job: Job, port: int, lock: int) -> None:
        tunnel = "-oExitOnForwardFailure=yes", "-R", f"127.0.0.1:{site.tunnel_port}:127.0.0.1:{port}"
        with self._log(job.rank).open("ab") as noise:
            process = subprocess.Popen(
                site.host.command("supervise", ssh_options=tunnel if job.local_rank == 0 else ()),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=noise,
                bufsize=0,
                pass_fds=[lock] if site.host.is_local else [],
                start_new_session=True,  # Ctrl-C reaches the launcher alone, which lets the ranks save
            )
        member = Member(job.rank, site, process)
        member.send(job.model_dump_json())
        self._members.append(member)
        threading.Thread(target=self._read, args=(member,), daemon=True).start()

    def events(self) -> Iterator[tuple[Member, Event]]:
        """Events until all ranks are done, at least one a second. Raises when a rank has failed."""
        done, echo, deadline = 0, "", float("inf")
        while done < len(self._members):
            try:
                member, event = self._inbox.get(timeout=SECONDS_BETWEEN_HEARTBEATS)
            except queue.Empty:
                member, event = self._members[0], Event(kind="alive")
            if event.kind == "refused":
                raise NmtError(f"{member}: {event.text}")
            if event.kind == "crashed":
                failure = f"{member} {event.text}. Its output is in {self._log(member.rank)}."
                if not event.waiting:
                    raise FailureError(failure)
                echo, deadline = echo or failure, min(deadline, time.monotonic() + SECONDS_TO_HEAR_THE_CAUSE)
            done += event.kind == "done"
            yield member, event
            if self._inbox.empty():
                self._check_pulse()
                if time.monotonic() > deadline:
                    raise FailureError(echo)

    def ask_to_stop(self) -> None:
        for member in self._members:
            member.send("stop")

    def close(self) -> None:
        """An agent kills its rank when its input ends."""
        self._closed.set()
        for member in self._members:
            assert member.process.stdin
            member.process.stdin.close()
        deadline = time.monotonic() + SECONDS_TO_LEAVE
        for member in self._members:
            try:
                member.process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                os.killpg(member.process.pid, signal.SIGKILL)
                member.process.wait()

    def _check_pulse(self) -> None:
        cluster, now = self._job.cluster, time.monotonic()
        running = [member for member in self._members if not member.ended]
        for member in running:
            if now - member.heard > cluster.silence_seconds:
                cause = "it is frozen" if member.site.host.is_local else "it is frozen, or its host is down or cut off"
                raise FailureError(f"{member} has been silent for {cluster.silence_seconds:g} s: {cause}.")
        if now - self._progressed > cluster.stall_seconds:
            busy = [member for member in running if not member.waiting]
            cause = f"{busy[0]} hangs" if busy else "All ranks wait for each other, so the network between them fails"
            raise FailureError(
                f"{cause}: no step has finished for {cluster.stall_seconds:g} s. If training is only slow, raise "
                "cluster.stall_seconds."
            )

    def _log(self, rank: int) -> Path:
        return self._logs / f"rank-{rank}.log"

    def _beat(self) -> None:
        while not self._closed.wait(SECONDS_BETWEEN_HEARTBEATS):
            for member in self._members:
                member.send("")

    def _read(self, member: Member) -> None:
        assert member.process.stdout
        with member.process.stdout as pipe, open(pipe.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                try:
                    event = Event.model_validate_json(line)
                except ValueError:
                    continue  # a login script's greeting, or a line that a kill cut short
                member.heard, member.waiting = time.monotonic(), event.waiting
                if event.kind != "alive":
                    self._progressed = member.heard
                if not member.ended:  # after a rank's own last word, its agent's adds nothing
                    member.ended = event.kind in ("done", "crashed", "refused")
                    self._inbox.put((member, event))
        if not member.ended:
            code = member.process.wait()
            cause = (
                "lost its ssh connection"
                if code == 255
                else f"lost its supervisor, which {cause_of_death(code, False)}"
            )
            self._inbox.put((member, Event(kind="crashed", text=cause)))
