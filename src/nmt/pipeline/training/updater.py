"""What the loop needs of a strategy: something that makes the next update, and knows the newest weights."""

from abc import ABC, abstractmethod
from threading import Event as Flag
from typing import NamedTuple

from nmt.engine.model.architecture import WEIGHTS, Weights
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.training import devices
from nmt.pipeline.training.checkpoints import OPTIMIZER, Checkpoint
from nmt.pipeline.training.feed import Feed
from nmt.pipeline.training.job import Job, first_weights, frozen_weights
from nmt.pipeline.training.network.transformer import Transformer
from nmt.pipeline.training.sharding import rows_of
from nmt.pipeline.training.steps import Steps


class Update(NamedTuple):
    record: StepRecord
    applied: bool
    """False if the gradient overflowed, and so changed nothing."""
    stopping: bool
    """Whether all have agreed to stop after it."""


class Updater(ABC):
    def __init__(self, job: Job) -> None:
        self.job, self.feed = job, Feed(job)
        self.precision, self.on_gpu = devices.precision_for(job), devices.gpu_capability() is not None
        checkpoint = Checkpoint.at(job.checkpoints, job.resume_step) if job.resume_step else None
        weights = checkpoint.arrays(WEIGHTS) if checkpoint else first_weights(job)
        transformer = Transformer(job.model, weights, self.precision, frozen_weights(job))
        rows = rows_of(job.rank, job.ranks, transformer.weights) if job.shards else None
        self.steps = Steps(transformer, job.train, rows, whole_pass=self.on_gpu)
        if checkpoint:
            self.steps.optimizer.load(checkpoint.arrays(OPTIMIZER))
        self.vocab_size = transformer.vocab_size
        self.pass_tokens = devices.pass_tokens(job, self.vocab_size)

    @abstractmethod
    def update(self, step: int, loss_scale: float, stop: Flag) -> Update:
        """`step` counts from 1."""

    def settle(self) -> None:  # noqa: B027
        """Make `self.steps` hold the newest weights and optimizer state. A rank's always does."""

    def optimizer_state(self) -> Weights:
        """All ranks must ask, and the first gets it."""
        return {name: each.numpy() for name, each in self.steps.optimizer.state.items() if self.job.rank == 0}
