"""The training loop that every rank runs."""

import math
import time
from collections.abc import Callable
from threading import Event as Flag

from nmt.pipeline.telemetry.events import CheckpointSaved, Event, StepTaken
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.training.checkpoints import Checkpoint, State
from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.strategies import strategy_of
from nmt.pipeline.training.validation import Validation
from nmt.system.allocator import return_free_memory
from nmt.system.errors import NmtError

FIRST_LOSS_SCALE = 2.0**13
STEPS_TO_DOUBLE_LOSS_SCALE = 2000


class Trainer:
    def __init__(self, job: Job, collective: Collective) -> None:
        self.job, self.collective = job, collective
        self.updater = strategy_of(job.train).updater(job, collective)
        # float16 has too little range for gradients. If one rank needs them scaled, all must scale alike.
        self.scales_loss = collective.sum_numbers([self.updater.precision == "float16"], "scaling")[0] > 0
        self.scales_loss |= job.train.compression == "fp16"
        self.state = State(
            model=job.model,
            train=job.train,
            tokenize=job.tokenize,
            loss_scale=FIRST_LOSS_SCALE if self.scales_loss else 1.0,
        )
        self.history: list[StepRecord] = []
        if job.resume_step:
            checkpoint = Checkpoint.at(job.checkpoints, job.resume_step)
            self.state, self.history = checkpoint.state().resumed(job.train, job.tokenize), checkpoint.history()

    def run(self, stop: Flag, tell: Callable[[Event], None]) -> None:
        """Train to the end, or until `stop` is set on any rank."""
        state, train, updater, stopping = self.state, self.job.train, self.updater, False
        validation = Validation(self.job, updater.feed.tokens, updater.steps, self.collective, updater.pass_tokens)
        while not (stopping or state.finished()):
            state.step += 1
            record, applied, stopping = updater.update(state.step, state.loss_scale, stop)
            self._check_finite(record.loss, "loss")
            self._adjust_loss_scale(applied)
            if self.job.rank == 0:
                self.history.append(record)
            tell(StepTaken(step=state.step, record=record))
            due = state.step % train.checkpoint_every == 0 or state.step == train.max_steps
            if self.job.timing_only or not (due or stopping):
                continue
            updater.settle()
            return_free_memory()
            if due:
                state.evaluations.append(validation.evaluate(state.step))
                self._check_finite(state.evaluations[-1].dev_loss, "dev loss")
            started = time.perf_counter()
            self._save()
            return_free_memory()
            tell(CheckpointSaved(step=state.step, seconds=time.perf_counter() - started))

    def _adjust_loss_scale(self, applied: bool) -> None:
        state = self.state
        if not applied:
            if not self.scales_loss or state.loss_scale <= 1:
                self._check_finite(math.nan, "gradient")
            state.loss_scale /= 2
            state.last_overflow = state.step
        elif self.scales_loss and (state.step - state.last_overflow) % STEPS_TO_DOUBLE_LOSS_SCALE == 0:
            state.loss_scale *= 2

    def _check_finite(self, value: float, what: str) -> None:
        if not math.isfinite(value):
            raise NmtError(
                f"The {what} became NaN or infinite at step {self.state.step}. "
                "Lower train.learning_rate, raise train.warmup_steps or set train.clip_norm."
            )

    def _save(self) -> None:
        optimizer = self.updater.optimizer_state()
        if self.job.rank == 0:
            checkpoint = Checkpoint.at(self.job.checkpoints, self.state.step)
            checkpoint.save(self.state, self.updater.steps.transformer.arrays(), optimizer, self.history)
