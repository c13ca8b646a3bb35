"""The training loop that every rank runs."""

import math
from collections.abc import Callable
from threading import Event as Flag

from nmt.pipeline.telemetry.events import Event, StepTaken
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.training import loss_scale
from nmt.pipeline.training.checkpoints import Checkpoint, State
from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.keeper import Keeper
from nmt.pipeline.training.steps import Outcome
from nmt.pipeline.training.strategies import strategy_of
from nmt.pipeline.training.validation import Losses
from nmt.system.allocator import return_free_memory
from nmt.system.errors import NmtError


class Trainer:
    def __init__(self, job: Job, collective: Collective, tell: Callable[[Event], None], host_cores: list[int]) -> None:
        self.job, self.collective, self.tell = job, collective, tell
        self.updater = updater = strategy_of(job.train).updater(job, collective)
        self.losses = Losses(job, updater.feed.tokens, updater.steps, collective, updater.pass_tokens)
        self.keeper = Keeper(job, tell, host_cores)
        # float16 has too little range for gradients. If one rank needs them scaled, all must scale alike.
        self.scales_loss = collective.sum_numbers([updater.precision == "float16"], "scaling")[0] > 0
        self.scales_loss |= job.train.compression == "fp16"
        first_scale = loss_scale.FIRST_LOSS_SCALE if self.scales_loss else 1.0
        self.state = State(model=job.model, train=job.train, tokenize=job.tokenize, loss_scale=first_scale)
        self.history: list[StepRecord] = []
        if job.resume_step:
            checkpoint = Checkpoint.at(job.checkpoints, job.resume_step)
            self.state, self.history = checkpoint.state().resumed(job.train, job.tokenize), checkpoint.history()
        if self.scales_loss:
            updater.loss_scale.turn_on(self.state.loss_scale, self.state.last_overflow, self.state.step)
        if job.rank == 0 and updater.on_gpu and not job.timing_only:
            self.keeper.try_the_decoder(updater.steps.transformer.arrays())

    def run(self, stop: Flag) -> None:
        """Train to the end, or until `stop` is set on any rank."""
        state, train, stopping = self.state, self.job.train, False
        if state.is_due and not state.is_evaluated:  # the last attempt ended between saving and scoring
            self._keep(is_saved=True)
        while not stopping and state.step < train.max_steps:
            last = min(train.max_steps, (state.step // train.checkpoint_every + 1) * train.checkpoint_every)
            steps = range(state.step + 1, last + 1)
            for record, outcome in self.updater.updates(steps, lambda: stop.is_set() or self.keeper.has_news):
                state.step += 1
                stopping |= outcome.stops > 0
                self._follow(outcome)
                if self.job.rank == 0:
                    self.history.append(record)
                self.tell(StepTaken(step=state.step, record=record))
            if self.job.timing_only:
                continue
            # The steps since a checkpoint that ended the run are left unsaved, so the result is the same at any speed.
            if self._has_stopped_early():
                return
            self._keep()
            if not self.updater.runs_ahead and self._has_stopped_early():  # on a CPU, both would want the same cores
                return
        self._has_stopped_early()

    def _has_stopped_early(self) -> bool:
        """Waits until the last checkpoint is written and scored."""
        if evaluation := self.keeper.wait():
            self.state.evaluations.append(evaluation)
        return self.collective.sum_numbers([self.job.rank == 0 and self.state.stopped_early()], "enough")[0] > 0

    def _follow(self, outcome: Outcome) -> None:
        state = self.state
        self._check_finite(outcome.loss, "loss")
        if not outcome.applied:
            if not self.scales_loss or state.loss_scale <= 1:
                self._check_finite(math.nan, "gradient")
            state.last_overflow = state.step
        state.loss_scale = outcome.loss_scale

    def _check_finite(self, value: float, what: str) -> None:
        if not math.isfinite(value):
            raise NmtError(
                f"The {what} became NaN or infinite at step {self.state.step}. "
                "Lower train.learning_rate, raise train.warmup_steps or set train.clip_norm."
            )

    def _keep(self, is_saved: bool = False) -> None:
        """All ranks take the dev loss. The first then hands a copy of everything to its keeper."""
        self.updater.settle()
        return_free_memory()
        evaluation = self.losses.evaluate(self.state.step) if self.state.is_due else None
        if evaluation:
            self._check_finite(evaluation.dev_loss, "dev loss")
        optimizer = None if is_saved else self.updater.optimizer_state()
        if self.job.rank == 0:
            weights = self.updater.steps.transformer.arrays()
            self.keeper.start(self.state.model_copy(deep=True), weights, optimizer, list(self.history), evaluation)
