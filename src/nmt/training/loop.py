"""The training loop that every rank runs."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event as Flag

from nmt.model.architecture import WEIGHTS
from nmt.system.allocator import return_free_memory
from nmt.system.errors import NmtError
from nmt.telemetry.events import CheckpointSaved, Event, StepTaken
from nmt.telemetry.records import StepRecord
from nmt.training import batches, devices
from nmt.training.checkpoints import OPTIMIZER, Checkpoint, State
from nmt.training.collective import Collective
from nmt.training.feed import Feed
from nmt.training.job import Job, first_weights
from nmt.training.network.transformer import Transformer
from nmt.training.overlap import Overlap
from nmt.training.schedule import learning_rate
from nmt.training.sharding import Shards, rows_of
from nmt.training.steps import Steps
from nmt.training.validation import Validation

FIRST_LOSS_SCALE = 2.0**13
STEPS_TO_DOUBLE_LOSS_SCALE = 2000
GPU_ROW_MULTIPLE = 8  # each new shape compiles the whole pass again


class Trainer:
    def __init__(self, job: Job, collective: Collective) -> None:
        self.job, self.collective = job, collective
        train = job.train
        self.precision = devices.precision_for(job)
        # float16 has too little range for gradients. If one rank needs them scaled, all must scale alike.
        self.scales_loss = collective.sum_numbers([self.precision == "float16"], "scaling")[0] > 0
        self.scales_loss |= train.compression == "fp16"
        self.feed = Feed(job)
        self.tokens = self.feed.tokens
        self.state = State(model=job.model, train=train, loss_scale=FIRST_LOSS_SCALE if self.scales_loss else 1.0)
        self.history: list[StepRecord] = []
        checkpoint = Checkpoint.at(job.checkpoints, job.resume_step) if job.resume_step else None
        transformer = Transformer(
            job.model, checkpoint.arrays(WEIGHTS) if checkpoint else first_weights(job), self.precision
        )
        on_gpu = devices.gpu_capability() is not None
        rows = rows_of(job.rank, job.ranks, transformer.weights) if job.shards else None
        self.steps = Steps(transformer, train, rows, whole_pass=on_gpu)
        if checkpoint:
            self.state = checkpoint.state().model_copy(update={"train": train})
            self.history = checkpoint.history()
            self.steps.optimizer.load(checkpoint.arrays(OPTIMIZER))
        self.vocab_size = transformer.weights["embedding"].shape[0]
        self.pass_tokens = devices.pass_tokens(job, self.vocab_size)
        self._row_multiple = GPU_ROW_MULTIPLE if on_gpu else 1
        self._shards = Shards(self.steps, collective) if job.shards else None
        self._overlap = Overlap(self.steps, collective) if job.overlaps else None
        self._packer = ThreadPoolExecutor(1)
        self._next: Future[tuple[list[batches.Rows], int, int]] | None = None

    def run(self, stop: Flag, tell: Callable[[Event], None]) -> None:
        """Train to the end, or until `stop` is set on any rank."""
        validation = Validation(self.job, self.tokens, self.steps, self.collective, self.pass_tokens)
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
                return_free_memory()
            if due:
                state.evaluations.append(validation.evaluate(state.step))
                self._check_finite(state.evaluations[-1].dev_loss, "dev loss")
            if due or stopping:
                started = time.perf_counter()
                self._save()
                return_free_memory()
                tell(CheckpointSaved(step=state.step, seconds=time.perf_counter() - started))

    def step(self, stop: Flag) -> tuple[StepRecord, bool]:
        """Make one update. Also says whether any rank was asked to stop."""
        job, state = self.job, self.state
        state.step += 1
        seconds = dict.fromkeys(("input", "compute", "wait", "transfer", "update"), 0.0)

        @contextmanager
        def timed(phase: str) -> Iterator[None]:
            started = time.perf_counter()
            yield
            devices.wait_until_idle()
            seconds[phase] += time.perf_counter() - started

        with timed("input"):
            passes, source_tokens, target_tokens = self._next.result() if self._next else self._packed(state.step)
            self._next = self._packer.submit(self._packed, state.step + 1)
        seed, scale, exposed = [job.train.seed, state.step, job.rank], state.loss_scale / target_tokens, 0.0
        with timed("compute"):
            if self._overlap:
                loss, gradient, exposed = self._overlap.gradient(passes, scale, seed)
            else:
                loss, gradient = self.steps.gradient(passes, scale, seed)
        by_rank = [exposed * (rank == job.rank) for rank in range(job.ranks)]
        with timed("wait"):  # this small sum returns when the slowest rank arrives, so the next is transfer alone
            loss, stops, *by_rank = self.collective.sum_numbers([loss / target_tokens, stop.is_set(), *by_rank], "loss")
        # With overlap, only the slowest rank waited for the network alone. The others also waited for that rank.
        seconds["compute"] -= exposed
        seconds["transfer"] = min(by_rank)
        seconds["wait"] += exposed - min(by_rank)
        self._check_finite(loss, "loss")

        rate = learning_rate(job.train, state.step)
        if self._shards:
            with timed("transfer"):
                own, norm = self._shards.share(gradient, is_summed=bool(self._overlap))
            if applied := math.isfinite(norm):
                with timed("update"):
                    own = self._shards.update(own, norm, 1 / state.loss_scale, rate, state.step)
                with timed("transfer"):
                    self._shards.spread(own)
        else:
            with timed("compute"):
                flat = self.steps.flattened(gradient)
                del gradient
            if not self._overlap:
                with timed("transfer"):
                    flat = self.collective.sum(flat, "gradient", job.train.compression == "fp16")
            with timed("update"):
                applied = self.steps.apply(flat, 1 / state.loss_scale, rate, state.step)
        self._adjust_loss_scale(applied)
        return StepRecord(
            loss, rate, source_tokens, target_tokens, sent_bytes=self.collective.sent_bytes(), **seconds
        ), stops > 0

    def _packed(self, step: int) -> tuple[list[batches.Rows], int, int]:
        tokens, pairs, source_tokens, target_tokens = self.feed.batch(step)
        mine = batches.share(tokens, pairs, self.job.rank, self.job.ranks)
        return list(batches.pack(tokens, mine, self.pass_tokens, self._row_multiple)), source_tokens, target_tokens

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
        if self._shards:
            optimizer = self._shards.whole_state()
        if self.job.rank == 0:
            if not self._shards:
                optimizer = {name: variable.numpy() for name, variable in self.steps.optimizer.state.items()}
            checkpoint = Checkpoint.at(self.job.checkpoints, self.state.step)
            checkpoint.save(self.state, self.steps.transformer.arrays(), optimizer, self.history)
