"""The processes that a job needs on its hosts, and what each is told."""

from collections.abc import Iterator

from nmt.training.hosts import Site
from nmt.training.job import HOROVOD_LOGS, Job


def seats(job: Job, sites: list[Site], port: int) -> Iterator[tuple[Site, Job]]:
    """`port` is that of the launcher's rendezvous store."""
    places = [(site, local_rank) for site in sites for local_rank in range(site.slots.ranks)]
    if job.train.strategy == "horovod":
        return _horovod(job, places, port)
    return _parameter_server(job, places)


def _at(site: Site, job: Job, **own: object) -> tuple[Site, Job]:
    there = {
        "core_shares": site.slots.core_shares,
        "interface": site.interface,
        "data": site.data,
        "checkpoints": site.checkpoints,
    }
    return site, job.model_copy(update=there | own)


def _horovod(job: Job, places: list[tuple[Site, int]], port: int) -> Iterator[tuple[Site, Job]]:
    for rank, (site, local_rank) in enumerate(places):
        across = [other for other, seat in places if seat == local_rank]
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
            "SIZE": len(places),
            "LOCAL_RANK": local_rank,
            "LOCAL_SIZE": site.slots.ranks,
            "CROSS_RANK": across.index(site),
            "CROSS_SIZE": len(across),
        }
        environment = {f"HOROVOD_{name}": str(value) for name, value in settings.items()}
        environment |= job.cluster.horovod.environment(str(site.checkpoints / HOROVOD_LOGS))
        yield _at(site, job, rank=rank, ranks=len(places), local_rank=local_rank, environment=environment)


def _parameter_server(job: Job, places: list[tuple[Site, int]]) -> Iterator[tuple[Site, Job]]:
    """The coordinator and the server share the first host with its workers."""
    first = places[0][0]
    addresses = {
        "coordinator": [first.endpoints[-1]],
        "server": [first.endpoints[-2]],
        "worker": [site.endpoints[local_rank] for site, local_rank in places],
    }
    for role in ("coordinator", "server"):
        yield _at(first, job, role=role, addresses=addresses)
    for rank, (site, local_rank) in enumerate(places):
        yield _at(site, job, role="worker", rank=rank, local_rank=local_rank, addresses=addresses)
