"""Horovod: every rank has the whole model, and all sum their gradients at each step."""

import importlib.util
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nmt.engine.model.architecture import parameter_count
from nmt.pipeline.training.job import HOROVOD_LOGS, Job
from nmt.pipeline.training.strategies.base import HostPlan, Strategy

if TYPE_CHECKING:
    from nmt.pipeline.training.collective import Collective
    from nmt.pipeline.training.updater import Updater

FEWEST_TO_SHARD = 50_000  # parameters in the layers. Fewer are updated sooner than two further exchanges are made


def has_horovod() -> bool:
    return importlib.util.find_spec("horovod") is not None


def ring_bytes(gradient_bytes: int, workers: int) -> float:
    """What each rank sends in a ring all-reduce."""
    return 2 * (workers - 1) / workers * gradient_bytes


def _shards(job: Job, hosts: int) -> bool:
    """Sharding sends the new weights round, which neither overlap can hide nor compression halve."""
    if job.cluster.shard_optimizer != "auto":
        return job.cluster.shard_optimizer
    if parameter_count(job.model, 0) < FEWEST_TO_SHARD:
        return False
    return hosts == 1 and not (job.gpus or job.cluster.overlaps_on(hosts, False) or job.train.compression == "fp16")


class Horovod(Strategy):
    name = "horovod"
    is_synchronous = True

    def can_cooperate(self) -> bool:
        return has_horovod()

    def describe(self, workers: int) -> str:
        return f"{workers} Horovod ranks" if workers > 1 else "one worker"

    def ports_needed(self, workers: int) -> int:
        return 0  # Gloo finds its own

    def place(self, hosts: list[HostPlan]) -> Iterator[tuple[HostPlan, Job]]:
        places = [(host, local_rank) for host in hosts for local_rank in range(host.workers)]
        has_gpus = all(host.workers <= host.job.gpus for host in hosts)
        has_quick_steps = has_gpus or hosts[0].job.is_narrow
        for rank, (host, local_rank) in enumerate(places):
            job, across = host.job, [other.name for other in hosts if local_rank < other.workers]
            settings = {
                "CONTROLLER": "gloo",
                "CPU_OPERATIONS": "gloo",
                "GLOO_RENDEZVOUS_ADDR": host.store[0],
                "GLOO_RENDEZVOUS_PORT": host.store[1],
                "GLOO_IFACE": job.interface,
                # The launcher notices a failure first, and knows more about it.
                "GLOO_TIMEOUT_SECONDS": int(2 * max(job.cluster.stall_seconds, job.cluster.silence_seconds)),
                "STALL_CHECK_DISABLE": 1,
                "HOSTNAME": host.name,
                "RANK": rank,
                "SIZE": len(places),
                "LOCAL_RANK": local_rank,
                "LOCAL_SIZE": host.workers,
                "CROSS_RANK": across.index(host.name),
                "CROSS_SIZE": len(across),
            }
            environment = {f"HOROVOD_{name}": str(value) for name, value in settings.items()}
            environment |= {"NCCL_SOCKET_IFNAME": job.interface} if job.cluster.interface or len(hosts) == 1 else {}
            environment |= job.cluster.horovod.environment(str(job.checkpoints / HOROVOD_LOGS), has_quick_steps)
            if has_gpus:  # a sum then ends on the GPU's own stream, and the host does not wait for it
                environment["HOROVOD_ENABLE_ASYNC_COMPLETION"] = "1"
            overlaps = len(places) > 1 and job.cluster.overlaps_on(len(hosts), has_gpus)
            if overlaps:  # which buckets Horovod would fuse depends on timing, and with it the rounding
                environment["HOROVOD_FUSION_THRESHOLD"] = "0"
            own = {
                "overlaps": overlaps,
                "shards": len(places) > 1 and _shards(job, len(hosts)),
                "sums_on_gpu": has_gpus,
                "rank": rank,
                "ranks": len(places),
                "local_rank": local_rank,
                "environment": environment,
            }
            yield host, job.model_copy(update=own)

    def updater(self, job: Job, collective: "Collective") -> "Updater":
        from nmt.pipeline.training.strategies.synchronous import Sharded, Synchronous

        return (Sharded if job.shards else Synchronous)(job, collective)

    def expected_bytes(self, weight_bytes: int, gradient_bytes: int, workers: int) -> float:
        return ring_bytes(gradient_bytes, workers)
