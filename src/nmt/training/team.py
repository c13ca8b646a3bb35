"""The rank processes of one attempt at training, and the events that come from them."""

import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from nmt.errors import NmtError
from nmt.training.job import Event, Job


class RankFailedError(NmtError):
    """A rank crashed or was killed."""


def horovod_environment(job: Job, port: int) -> dict[str, str]:
    settings = {
        "CONTROLLER": "gloo",
        "CPU_OPERATIONS": "gloo",
        "GLOO_RENDEZVOUS_ADDR": "127.0.0.1",
        "GLOO_RENDEZVOUS_PORT": port,
        "GLOO_IFACE": "lo0" if sys.platform == "darwin" else "lo",
        "GLOO_TIMEOUT_SECONDS": 3600,
        # Milliseconds between looks for work. At the default, 1, the looking takes a tenth of a core.
        "CYCLE_TIME": 3,
        "HOSTNAME": "localhost",
        "RANK": job.rank,
        "SIZE": job.ranks,
        "LOCAL_RANK": job.local_rank,
        "LOCAL_SIZE": job.local_ranks,
        "CROSS_RANK": 0,
        "CROSS_SIZE": 1,
    }
    return {f"HOROVOD_{name}": str(value) for name, value in settings.items()}


class Team:
    def __init__(self, job: Job, port: int, lock: int, output: Path) -> None:
        self._output = output
        self._inbox: queue.Queue[tuple[int, Event | None]] = queue.Queue()
        self._processes: list[subprocess.Popen[bytes]] = []
        with output.open("ab") as noise:
            for rank in range(job.ranks):
                own = job.model_copy(update={"rank": rank, "local_rank": rank, "local_ranks": job.ranks})
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "nmt.training.rank"],
                    env=os.environ | horovod_environment(own, port),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=noise,
                    bufsize=0,
                    pass_fds=[lock],
                    start_new_session=True,  # Ctrl-C reaches the launcher alone, which lets the ranks save
                )
                self._processes.append(process)
                self._send(process, own.model_dump_json())
                threading.Thread(target=self._read, args=(rank, process.stdout), daemon=True).start()

    def events(self) -> Iterator[tuple[int, Event]]:
        """Events by rank, until all ranks are done."""
        done: set[int] = set()
        while len(done) < len(self._processes):
            rank, event = self._inbox.get()
            if event is None:
                if rank not in done:
                    raise RankFailedError(f"Rank {rank} {self._ending(rank)}. Its output is in {self._output}.")
            elif event.kind == "refused":
                raise NmtError(event.text)
            elif event.kind == "crashed":
                raise RankFailedError(f"Rank {rank} failed: {event.text}. Its output is in {self._output}.")
            elif event.kind == "done":
                done.add(rank)
            else:
                yield rank, event

    def ask_to_stop(self) -> None:
        for process in self._processes:
            self._send(process, "stop")

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.wait()

    def _ending(self, rank: int) -> str:
        code = self._processes[rank].wait()
        return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"

    @staticmethod
    def _send(process: subprocess.Popen[bytes], line: str) -> None:
        assert process.stdin
        with suppress(BrokenPipeError):  # the rank's end is reported by its reader
            process.stdin.write(f"{line}\n".encode())

    def _read(self, rank: int, output: IO[bytes]) -> None:
        with open(output.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._inbox.put((rank, Event.model_validate_json(line)))
        self._inbox.put((rank, None))
