"""Updates that all ranks share: each computes its part of the batch, and they sum their gradients."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

import tensorflow as tf

from nmt.engine.model.architecture import Weights
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.training import batches, devices
from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.overlap import Overlap
from nmt.pipeline.training.sharding import Shards
from nmt.pipeline.training.step_clock import SAMPLES, StepClock
from nmt.pipeline.training.steps import Numbers, Outcome, Pass
from nmt.pipeline.training.updater import Update, Updater

BATCHES_AHEAD = 2


class Batch(NamedTuple):
    """This rank's passes, and the tokens of all ranks."""

    passes: list[Pass]
    source_tokens: int
    target_tokens: int


class Started(NamedTuple):
    """A step whose outcome the device may still be working on. The record lacks its loss."""

    record: StepRecord
    outcome: tf.Tensor

    def finished(self) -> Update:
        outcome = Outcome.read(self.outcome)
        return Update(self.record._replace(loss=outcome.loss), outcome)


class Synchronous(Updater):
    """Every rank applies the whole gradient."""

    def __init__(self, job: Job, collective: Collective) -> None:
        super().__init__(job)
        self._collective, self._clock = collective, StepClock()
        self._overlap = Overlap(self.steps, collective) if job.overlaps else None
        # A CPU has nothing to run ahead of, and a stop would cost it a further step of many seconds.
        self.runs_ahead = collective.sum_numbers([devices.compiles_whole_pass(job)], "ahead")[0] == job.ranks
        self._packer = ThreadPoolExecutor(1)
        first = job.resume_step + 1
        self._batches = deque(self._packer.submit(self._packed, first + ahead) for ahead in range(BATCHES_AHEAD))

    def updates(self, steps: range, wants_to_stop: Callable[[], bool]) -> Iterator[Update]:
        under_way: deque[Started] = deque()
        self._clock.resume()
        for step in steps:
            under_way.append(self._start(step, wants_to_stop))
            if len(under_way) > self.runs_ahead:
                yield (update := under_way.popleft().finished())
                if update.outcome.stops:
                    break
        yield from (each.finished() for each in under_way)

    def _start(self, step: int, wants_to_stop: Callable[[], bool]) -> Started:
        job, clock = self.job, self._clock
        batch = self._batches.popleft().result()
        self._batches.append(self._packer.submit(self._packed, step + BATCHES_AHEAD))
        is_splitting = step <= job.resume_step + SAMPLES or step % job.splits_every == 0
        clock.start(is_splitting)

        numbers = Numbers.at(job.train, step, batch.target_tokens)
        sent = numbers.sent()
        # Each pass asks anew, so that a long step hears of a stop that comes during it.
        for_passes = (numbers._replace(stop=True).sent() if wants_to_stop() else sent for _ in count())
        outcome = self._apply(self._gradient(batch.passes, for_passes), sent)
        tokens, sent_bytes = (batch.source_tokens, batch.target_tokens), self._collective.sent_bytes()
        return Started(StepRecord(0, numbers.rate, *tokens, sent_bytes=sent_bytes, **clock.end()), outcome)

    def _gradient(self, passes: list[Pass], numbers: Iterator[tf.Tensor]) -> tf.Tensor:
        """This rank's parcel or, with overlap, that of all."""
        job, clock = self.job, self._clock
        if self._overlap:
            parcel, exposed = self._overlap.gradient(passes, numbers)
        else:
            parcel, exposed = self.steps.gradient(passes, numbers), 0.0
        clock.after("compute")
        if clock.is_splitting and job.ranks > 1:
            # This small sum returns when the slowest rank arrives, so what follows is transfer alone.
            own = [float(exposed) * (rank == job.rank) for rank in range(job.ranks)]
            transfer = min(self._collective.sum_numbers(own, "arrival"))
            clock.after("wait")
            # With overlap, only the slowest rank waited for the network alone. The others also waited for that rank.
            clock.seconds["compute"] -= float(exposed)
            clock.seconds["transfer"] += transfer
            clock.seconds["wait"] += float(exposed) - transfer
        return parcel

    def _apply(self, parcel: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        if self.job.ranks > 1 and not self._overlap:
            parcel = self._collective.sum(parcel, "gradient", self.job.train.compression == "fp16")
            self._clock.after("transfer")
        outcome = self.steps.apply(parcel, numbers)
        self._clock.after("update")
        return outcome

    def _packed(self, step: int) -> Batch:
        job, (tokens, pairs, source_tokens, target_tokens) = self.job, self.feed.batch(step)
        mine = batches.share(tokens, pairs, job.rank, job.ranks)
        passes = list(batches.pack(tokens, mine, self.pass_tokens, batches.GPU_ROW_MULTIPLE if self.on_gpu else 1))
        on_device = self.steps.on_device(passes or [batches.padding()], [job.train.seed, step, job.rank])
        return Batch(on_device, source_tokens, target_tokens)


class Sharded(Synchronous):
    """Every rank updates its own rows of the weights, and gets the others'."""

    def __init__(self, job: Job, collective: Collective) -> None:
        super().__init__(job, collective)
        self._shards = Shards(self.steps, collective)

    def optimizer_state(self) -> Weights:
        return self._shards.whole_state()

    def _apply(self, parcel: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        own, totals = self._shards.share(parcel, is_summed=self.job.overlaps)
        del parcel  # to make room for the new weights
        self._clock.after("transfer")
        outcome, own = self._shards.update(own, totals, numbers)
        self._clock.after("update")
        self._shards.spread(own)
        self._clock.after("transfer")
        return outcome
