"""A parameter server: workers pull the weights and push their gradients, and none waits for another."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from nmt.pipeline.training.job import Job, Role
from nmt.pipeline.training.strategies.base import HostPlan, Strategy
from nmt.system.units import counted

if TYPE_CHECKING:
    from tensorflow.distribute import Server

    from nmt.pipeline.training.collective import Collective
    from nmt.pipeline.training.updater import Updater

COORDINATOR = Role(name="coordinator", computes=False)
SERVER = Role(name="server", computes=False, runs_loop=False)
WORKER = Role(name="worker", runs_loop=False, is_replaceable=True)


class ParameterServer(Strategy):
    name = "parameter-server"
    is_synchronous = False
    opens_servers = True

    def describe(self, workers: int) -> str:
        return f"a parameter server and {counted(workers, 'worker')}"

    def ports_needed(self, workers: int) -> int:
        return workers + 2

    def place(self, hosts: list[HostPlan]) -> Iterator[tuple[HostPlan, Job]]:
        """The coordinator and the server share the first host with its workers."""
        first, places = hosts[0], [(host, local_rank) for host in hosts for local_rank in range(host.workers)]
        addresses = {
            "chief": [first.endpoints[-1]],
            "ps": [first.endpoints[-2]],
            "worker": [host.endpoints[local_rank] for host, local_rank in places],
        }
        for role in (COORDINATOR, SERVER):
            yield first, first.job.model_copy(update={"role": role, "addresses": addresses})
        for rank, (host, local_rank) in enumerate(places):
            own = {"role": WORKER, "rank": rank, "local_rank": local_rank, "addresses": addresses}
            yield host, host.job.model_copy(update=own)

    def updater(self, job: Job, collective: "Collective") -> "Updater":
        from nmt.pipeline.training.strategies.coordinator import Coordinator

        return Coordinator(job)

    def start_server(self, job: Job, threads: int) -> "Server":
        import tensorflow as tf

        # A turn blocks a thread while it waits for the other side, so a single thread would deadlock.
        waiting = 2 + 2 * (len(job.addresses["worker"]) if job.role == SERVER else 1)
        config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=waiting)
        config.gpu_options.allow_growth = True
        return tf.distribute.Server(job.addresses, "ps" if job.role == SERVER else "worker", job.rank, "grpc", config)

    def expected_bytes(self, weight_bytes: int, gradient_bytes: int, workers: int) -> float:
        return weight_bytes + gradient_bytes
