"""What the loop needs of a strategy: something that makes the next updates, and knows the newest weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nmt.engine.model.architecture import WEIGHTS, Weights
from nmt.pipeline.telemetry.meter import gpu_memory_bytes
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.training import devices
from nmt.pipeline.training.checkpoints import OPTIMIZER, Checkpoint
from nmt.pipeline.training.feed import Feed
from nmt.pipeline.training.job import Job, alignment_table, first_weights, frozen_weights
from nmt.pipeline.training.loss_scale import LossScale
from nmt.pipeline.training.network.transformer import Transformer
from nmt.pipeline.training.sharding import rows_of
from nmt.pipeline.training.steps import Outcome, Steps


class Update(NamedTuple):
    record: StepRecord
    outcome: Outcome


class Updater(ABC):
    runs_ahead = False
    """Whether the host starts further work before the last has ended. All ranks agree in that."""

    def __init__(self, job: Job) -> None:
        self.job, self.feed = job, Feed(job)
        self.precision, self.on_gpu = devices.precision_for(job), devices.gpu_capability() is not None
        checkpoint = Checkpoint.at(job.checkpoints, job.resume_step) if job.resume_step else None
        transformer = self.transformer_with(checkpoint.arrays(WEIGHTS) if checkpoint else first_weights(job))
        rows = rows_of(job.rank, job.ranks, transformer.weights) if job.shards else None
        self.steps = Steps(transformer, job.train, rows, devices.compiles_whole_pass(job))
        if checkpoint:
            self.steps.optimizer.load(checkpoint.arrays(OPTIMIZER))
        self.vocab_size = transformer.vocab_size
        self.pass_tokens = job.pass_tokens(self.vocab_size, gpu_memory_bytes() if self.on_gpu else None)

    def transformer_with(self, weights: Weights) -> Transformer:
        job = self.job
        return Transformer(job.model, weights, self.precision, frozen_weights(job), alignment_table(job))

    @property
    def loss_scale(self) -> LossScale:
        return self.steps.loss_scale

    @abstractmethod
    def updates(self, steps: range, wants_to_stop: Callable[[], bool]) -> Iterator[Update]:
        """One for each step, counted from 1. Once an outcome says to stop, only those follow that were under way."""

    def settle(self) -> None:  # noqa: B027
        """Make `self.steps` hold the newest weights and optimizer state. A rank's always does."""

    def optimizer_state(self) -> Weights:
        """All ranks must ask, and the first gets it."""
        return {name: each.numpy() for name, each in self.steps.optimizer.state.items() if self.job.rank == 0}
