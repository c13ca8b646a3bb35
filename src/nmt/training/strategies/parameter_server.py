"""A parameter server: workers pull the weights and push their gradients, and none waits for another."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from nmt.system.units import counted
from nmt.telemetry.usage import Role
from nmt.training.job import Job
from nmt.training.strategies.base import HostPlan, Strategy

if TYPE_CHECKING:
    from nmt.training.collective import Collective
    from nmt.training.loop import Trainer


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
            Role.COORDINATOR: [first.endpoints[-1]],
            Role.SERVER: [first.endpoints[-2]],
            Role.WORKER: [host.endpoints[local_rank] for host, local_rank in places],
        }
        for role in (Role.COORDINATOR, Role.SERVER):
            yield first, first.job.model_copy(update={"role": role, "addresses": addresses})
        for rank, (host, local_rank) in enumerate(places):
            own = {"role": Role.WORKER, "rank": rank, "local_rank": local_rank, "addresses": addresses}
            yield host, host.job.model_copy(update=own)

    def trainer(self, job: Job, collective: "Collective") -> "Trainer":
        from nmt.training.strategies.coordinator import Coordinator

        return Coordinator(job, collective)

    def expected_bytes(self, weight_bytes: int, gradient_bytes: int, workers: int) -> float:
        return weight_bytes + gradient_bytes
