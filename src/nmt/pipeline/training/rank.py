"""The process of one rank: `python -m nmt.pipeline.training.rank`, with a job on its standard input."""

import errno
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from nmt.pipeline.telemetry.events import (
    SECONDS_BETWEEN_HEARTBEATS,
    Crashed,
    Done,
    Event,
    Heartbeat,
    Ready,
    Refused,
    Said,
    StepTaken,
)
from nmt.pipeline.telemetry.meter import Meter, cores_near, describe_hardware
from nmt.pipeline.telemetry.usage import Hardware
from nmt.pipeline.training.job import TIME_LIMIT, Job
from nmt.pipeline.training.kernel_cache import forget_kernels, keep_kernels
from nmt.pipeline.training.strategies import strategy_of
from nmt.system import cuda, machine
from nmt.system.errors import NmtError

if TYPE_CHECKING:
    from nmt.pipeline.training.collective import Collective

NO_NCCL = (
    "Note: Horovod was built without NCCL, so the GPUs sum their gradients through the hosts' memory, which is "
    "slower. Put the nvcc of CUDA 12 first on PATH, and run: nmt install-horovod"
)


def _needs_gpu(job: Job) -> bool:
    return job.gpus > 0 and (job.role.computes or job.role.runs_loop)


def own_cores(cores: list[int], count: int, rank: int, near: list[set[int]]) -> set[int]:
    """A share of those that are `near` this rank's GPU, where every rank has any, and otherwise of all."""
    if near and all(each.intersection(cores) for each in near):
        cores, rank = sorted(near[rank].intersection(cores)), near[:rank].count(near[rank])
    return {cores[(rank * count + index) % len(cores)] for index in range(count)}


def pin(job: Job) -> int:
    """Take this rank's GPU and its share of the cores, and return how many those are.

    A process that computes no gradients roams over the cores instead."""
    cores = machine.cores()
    count = max(1, machine.core_count() // job.core_shares)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible is not None else [str(number) for number in range(job.gpus)]
    # Under a quota, other containers see the same cores, and pinning would crowd them all onto the first.
    if hasattr(os, "sched_setaffinity") and machine.core_count() == len(cores) and job.role.computes:
        near = [cores_near(gpus[rank % len(gpus)]) for rank in range(job.core_shares)] if _needs_gpu(job) else []
        mine = own_cores(cores, count, job.local_rank, near)
        for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
            os.sched_setaffinity(int(thread), mine)
        if count == 1 and job.role.runs_loop and not job.overlaps:
            # A thread of Gloo's spins for a lock. If it may interrupt the lock's holder, each sum loses a time slice.
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    os.environ["CUDA_VISIBLE_DEVICES"] = gpus[job.local_rank % len(gpus)] if _needs_gpu(job) else ""
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # the order of NVML and nvidia-smi
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    os.environ["POLARS_MAX_THREADS"] = "1"
    os.environ["GRPC_FAIL_FAST"] = "use_caller"  # so that the coordinator hears of a dead worker
    for proxy in ("grpc_proxy", "https_proxy", "http_proxy"):
        os.environ.pop(proxy, None)
    return count


class Rank:
    def __init__(self) -> None:
        # Libraries print to standard output, so events get a descriptor of their own.
        self._events = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self._lock = threading.Lock()
        self.stop = threading.Event()
        self._time_limit = False
        signal.signal(TIME_LIMIT, self._hear_of_time_limit)
        self.collective: Collective | None = None
        self.job = Job.model_validate_json(sys.stdin.readline())
        self._host_cores = machine.cores()
        self._threads = pin(self.job)
        self._meter = Meter()

    def tell(self, event: Event) -> None:
        try:
            with self._lock:
                print(event.model_dump_json(), file=self._events, flush=True)
        except OSError:
            os._exit(1)

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self.stop.set())
        duties: list[Callable[[], None]] = [self._listen, self._beat]
        for duty in duties:
            threading.Thread(target=duty, daemon=True).start()

        if _needs_gpu(self.job):
            cuda.prepare_tensorflow()
        keep_kernels(self.job)
        # TensorFlow reads its environment and counts its cores as it is imported.
        from nmt.pipeline.training import devices
        from nmt.pipeline.training.collective import Collective
        from nmt.pipeline.training.loop import Trainer

        job, device = self.job, devices.configure(self._threads)
        if _needs_gpu(job) and not devices.gpu_capability():
            raise NmtError(
                "It was counted for a GPU, but TensorFlow finds none. `nmt doctor --gpu` on that host shows why, and "
                "`cluster.device: cpu` trains without."
            )
        hardware = describe_hardware(device, self._threads, devices.precision_for(job), job.interface)
        if not job.role.runs_loop:
            self._serve(hardware)
        self.collective = Collective(job.rank, job.ranks, job.sums_on_gpu)
        if self.collective.lacks_nccl:
            self._pass_on(Said(message=NO_NCCL))
        trainer = Trainer(job, self.collective, self._pass_on, self._host_cores)
        self.tell(Ready(hardware=hardware))
        trainer.run(self.stop)
        self.collective.close()
        self.tell(Done(stopped=self.stop.is_set(), time_limit=self._time_limit, reading=self._meter.read()))

    def _hear_of_time_limit(self, *_: object) -> None:
        self._time_limit = True
        self.stop.set()

    def _serve(self, hardware: Hardware) -> None:
        """Answer requests until the launcher ends this process."""
        os.chdir(self.job.data)
        server = strategy_of(self.job.train).start_server(self.job, self._threads)
        self._meter.serving = True
        self.tell(Ready(hardware=hardware))
        server.join()

    def _pass_on(self, event: Event) -> None:
        if isinstance(event, StepTaken):
            self._meter.count(event.record)
        if self.job.rank == 0:
            self.tell(event)

    def _listen(self) -> None:
        for line in sys.stdin:
            if line.strip() == "stop":
                self.stop.set()
            elif line.strip() == "step" and self._meter.serving:
                self._meter.count()
            elif line.strip() == "leave":
                self.tell(Done(reading=self._meter.read()))
                os._exit(0)
        os._exit(1)

    def _beat(self) -> None:
        while True:
            waiting = self.collective is not None and self.collective.waiting
            self.tell(Heartbeat(waiting=waiting, reading=self._meter.read()))
            time.sleep(SECONDS_BETWEEN_HEARTBEATS)


def describe(error: Exception, waiting: bool) -> Event:
    if isinstance(error, NmtError):
        return Refused(message=str(error))
    if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):  # TensorFlow has no OSError
        return Refused(message="The disk is full. Free some space, then run the same command again.")
    if isinstance(error, MemoryError) or type(error).__name__ == "ResourceExhaustedError":
        return Refused(message="Out of memory. Lower train.pass_tokens or cluster.workers.")
    last_line = str(error).strip().rpartition("\n")[2]
    return Crashed(cause=f"raised {type(error).__name__}: {last_line:.400}", waiting=waiting)


def main() -> None:
    rank = Rank()
    try:
        rank.run()
    except Exception as error:
        traceback.print_exc()
        # The cause may lie elsewhere if others compute for this process, or if it was waiting in a collective.
        waiting = rank.collective is not None and (rank.collective.waiting or not rank.job.role.computes)
        event = describe(error, waiting)
        if isinstance(event, Crashed) and not waiting:
            forget_kernels(rank.job)
        rank.tell(event)
        os._exit(1)  # Horovod's own exit handler would wait for the other ranks
    os._exit(0)


if __name__ == "__main__":
    main()
