"""The training loop that every rank runs."""

import math
import time
from collections.abc import Callable
from itertools import pairwise
from threading import Event as Flag

import safetensors.numpy

from nmt.corpus.tokens import START, Integers, TokenManifest, Tokens
from nmt.model.architecture import WEIGHTS, Weights, initial_weights
from nmt.system.errors import NmtError
from nmt.system.storage import MANIFEST
from nmt.telemetry.events import CheckpointSaved, Event, StepTaken
from nmt.telemetry.records import StepRecord
from nmt.training import batches, devices
from nmt.training.checkpoints import OPTIMIZER, Checkpoint, State
from nmt.training.collective import Collective
from nmt.training.job import Job
from nmt.training.network.transformer import Transformer
from nmt.training.schedule import learning_rate
from nmt.training.steps import Steps
from nmt.training.validation import Validation

FIRST_LOSS_SCALE = 2.0**13
STEPS_TO_DOUBLE_LOSS_SCALE = 2000


def first_weights(job: Job) -> Weights:
    if (job.data / START).exists() and not job.timing_only:
        return safetensors.numpy.load_file(job.data / START)
    return initial_weights(job.model, TokenManifest.load(job.data / MANIFEST).vocab_size, job.train.seed)


class Trainer:
    def __init__(self, job: Job, collective: Collective) -> None:
        self.job, self.collective = job, collective
        train = job.train
        self.precision = devices.precision_for(train)
        # float16 has too little range for gradients. If one rank needs them scaled, all must scale alike.
        self.scales_loss = collective.sum_numbers([self.precision == "float16"], "scaling")[0] > 0
        self.scales_loss |= train.compression == "fp16"
        self.tokens = Tokens.open(job.data, "train")
        self.batches = batches.Batches(self.tokens, train.batch_tokens, train.seed)
        self.state = State(model=job.model, train=train, loss_scale=FIRST_LOSS_SCALE if self.scales_loss else 1.0)
        self.history: list[StepRecord] = []
        if job.resume_step:
            checkpoint = Checkpoint.at(job.checkpoints, job.resume_step)
            self.state = checkpoint.state().model_copy(update={"train": train})
            self.history = checkpoint.history()
            self.steps = Steps(Transformer(job.model, checkpoint.arrays(WEIGHTS), self.precision), train)
            for name, array in checkpoint.arrays(OPTIMIZER).items():
                self.steps.optimizer.state[name].assign(array)
        else:
            weights = first_weights(job)
            self.steps = Steps(Transformer(job.model, weights, self.precision), train)

    def run(self, stop: Flag, tell: Callable[[Event], None]) -> None:
        """Train to the end, or until `stop` is set on any rank."""
        validation = Validation(self.job, self.tokens, self.steps, self.collective)
        state, train, stopping = self.state, self.job.train, False
        while not (stopping or state.finished()):
            record, stopping = self.step(stop)
            if self.job.rank == 0:
                self.history.append(record)
            tell(StepTaken(step=state.step, record=record))
            if self.job.timing_only:
                continue
            due = state.step % train.checkpoint_every == 0 or state.step == train.max_steps
            if due or stopping:
                self.settle()
            if due:
                state.evaluations.append(validation.evaluate(state.step))
                self._check_finite(state.evaluations[-1].dev_loss, "dev loss")
            if (due or stopping) and self.job.rank == 0:
                started = time.perf_counter()
                self._save()
                tell(CheckpointSaved(step=state.step, seconds=time.perf_counter() - started))

    def batch(self, step: int) -> tuple[Tokens, Integers, int, int]:
        """A step's corpus and pairs, and how many source and target tokens they have."""
        tokens, pairs = self.tokens, self.batches.pairs(step)
        if step <= self.job.train.two_way_steps and step % 2 == 0:
            tokens = Tokens(tokens.target, tokens.source)
        source, target = (int((side.lengths[pairs] + 1).sum()) for side in (tokens.source, tokens.target))
        return tokens, pairs, source, target

    def step(self, stop: Flag) -> tuple[StepRecord, bool]:
        """Make one update. Also says whether any rank was asked to stop."""
        job, state = self.job, self.state
        state.step += 1
        clock = [time.perf_counter()]
        tokens, pairs, source_tokens, target_tokens = self.batch(state.step)
        mine = batches.share(tokens, pairs, job.rank, job.ranks)
        passes = list(batches.pack(tokens, mine, job.train.pass_tokens))
        clock.append(time.perf_counter())

        seed = [job.train.seed, state.step, job.rank]
        loss, gradient = self.steps.gradient(passes, state.loss_scale / target_tokens, seed)
        clock.append(time.perf_counter())

        # This small sum returns when the slowest rank arrives, so the next one times the transfer alone.
        loss, stops = self.collective.sum_numbers([loss / target_tokens, stop.is_set()], "loss")
        self._check_finite(loss, "loss")
        clock.append(time.perf_counter())

        gradient = self.collective.sum(gradient, "gradient", compress=job.train.compression == "fp16")
        clock.append(time.perf_counter())

        rate = learning_rate(job.train, state.step)
        self._adjust_loss_scale(self.steps.apply(gradient, 1 / state.loss_scale, rate, state.step))
        clock.append(time.perf_counter())

        seconds = [end - start for start, end in pairwise(clock)]
        figures = [loss, rate, source_tokens, target_tokens, *seconds, self.collective.sent_bytes()]
        return StepRecord(*figures), stops > 0

    def settle(self) -> None:
        """Make `self.steps` hold the newest weights and optimizer state. A rank's always does."""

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
        optimizer = {name: variable.numpy() for name, variable in self.steps.optimizer.state.items()}
        checkpoint = Checkpoint.at(self.job.checkpoints, self.state.step)
        checkpoint.save(self.state, self.steps.transformer.arrays(), optimizer, self.history)
