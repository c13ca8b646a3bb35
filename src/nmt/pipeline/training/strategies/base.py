"""What the launcher, a rank and the reports need to know of a strategy."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nmt.pipeline.training.job import Job

if TYPE_CHECKING:
    from tensorflow.distribute import Server

    from nmt.pipeline.training.collective import Collective
    from nmt.pipeline.training.updater import Updater


@dataclass(frozen=True)
class HostPlan:
    """A host, as a strategy sees it."""

    name: str
    workers: int
    job: Job
    """With the host's own paths, interface and cores."""
    endpoints: list[str]
    """Free ports, each with the host's address."""
    store: tuple[str, int]
    """Where the host reaches the launcher's rendezvous store: the store's address, and its port."""


class Strategy(ABC):
    name: str
    is_synchronous: bool
    """Whether all workers share each update."""
    opens_servers = False
    """Whether its processes run what anyone sends them, and so have to be confined."""

    def can_cooperate(self) -> bool:
        """Whether this installation can run more than one worker."""
        return True

    def updates_per_round(self, workers: int) -> int:
        """The updates that are made while every worker takes one batch."""
        return 1 if self.is_synchronous else workers

    @abstractmethod
    def describe(self, workers: int) -> str:
        """As in "Training with ..."."""

    @abstractmethod
    def ports_needed(self, workers: int) -> int:
        """On a host with this many workers."""

    @abstractmethod
    def place(self, hosts: list[HostPlan]) -> Iterator[tuple[HostPlan, Job]]:
        """Every process to start, with its host. The first one runs the training loop."""

    @abstractmethod
    def updater(self, job: Job, collective: "Collective") -> "Updater":
        """For a process that runs the loop."""

    def start_server(self, job: Job, threads: int) -> "Server":
        """For a process that only answers requests."""
        raise NotImplementedError

    @abstractmethod
    def expected_bytes(self, weight_bytes: int, gradient_bytes: int, workers: int) -> float:
        """What a worker should put on the network for one update."""
