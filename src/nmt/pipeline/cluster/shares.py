"""Dividing the hosts, or this machine's GPUs and cores, among directions that run side by side."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from nmt.engine.model.architecture import parameter_count
from nmt.pipeline.cluster.workers import HOSTS, LOCAL, all_hosts
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system import cuda, machine

# What a worker takes: TensorFlow itself, and the weights with their gradients, moments and activations.
WORKER_BYTES, BYTES_PER_PARAMETER = 1.5e9, 50
PUBLISHED_VOCABULARY = 65_000
T = TypeVar("T")


@dataclass(frozen=True)
class Share:
    """By default, everything."""

    cores: Sequence[int] = ()
    environment: dict[str, str] = field(default_factory=dict)

    def confine(self, process: int) -> None:
        if self.cores and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(process, self.cores)

    @contextmanager
    def taken(self) -> Iterator[None]:
        """By this thread, and by what it starts."""
        whole, before = Share(machine.cores()), dict(os.environ)
        self.confine(0)
        os.environ |= self.environment
        try:
            yield
        finally:
            whole.confine(0)
            os.environ.clear()
            os.environ |= before


def shares(project: Project, runs: Collection[Params]) -> list[Share]:
    """One for each of `runs` that fits beside the others. A host of `cluster.hosts` or Slurm is not divided."""
    clusters = [params.cluster for params in runs]
    workers = max((each.workers for each in clusters if each.workers != "auto"), default=1)
    hosts = all_hosts(project, clusters[0])
    gpus = [] if hosts else _gpus(clusters[0].device)
    if any(each.hosts != clusters[0].hosts for each in clusters):
        room = 1
    elif hosts:
        room = len(hosts) // -(-workers // min(hosts.values()))
    else:
        room = (len(gpus) or machine.core_count()) // workers
    on_this_machine = 1 if gpus or set(hosts) - {LOCAL} else workers
    by_memory = machine.free_memory() // (on_this_machine * max(map(_worker_bytes, runs)))
    if (count := min(len(runs), room, int(by_memory))) < 2:
        return [Share()]
    if hosts:
        return [Share(environment={HOSTS: ",".join(_part(list(hosts), index, count))}) for index in range(count)]
    return [_local_share(gpus, index, count) for index in range(count)]


def _local_share(gpus: list[str], index: int, count: int) -> Share:
    environment = {machine.CORES: str(len(_part(range(machine.core_count()), index, count)) or 1)}
    if gpus:
        environment["CUDA_VISIBLE_DEVICES"] = ",".join(_part(gpus, index, count))
    return Share(_part(machine.cores(), index, count), environment)


def _part(items: Sequence[T], index: int, count: int) -> Sequence[T]:
    return items[index * len(items) // count : (index + 1) * len(items) // count]


def _gpus(device: str) -> list[str]:
    count, visible = cuda.training_gpus(device), os.environ.get("CUDA_VISIBLE_DEVICES")
    return (visible.split(",") if visible else list(map(str, range(count))))[:count]


def _worker_bytes(params: Params) -> float:
    vocabulary = PUBLISHED_VOCABULARY if params.warm_start.model else params.subwords.vocab_size
    return WORKER_BYTES + BYTES_PER_PARAMETER * parameter_count(params.model, vocabulary)
