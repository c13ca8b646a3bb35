"""Updates that all ranks share: each computes its part of the batch, and they sum their gradients."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event as Flag

from nmt.engine.model.architecture import Weights
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.training import batches, devices
from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.network.transformer import Tensors
from nmt.pipeline.training.overlap import Overlap
from nmt.pipeline.training.schedule import learning_rate
from nmt.pipeline.training.sharding import Shards
from nmt.pipeline.training.updater import Update, Updater

GPU_ROW_MULTIPLE = 8  # each new shape compiles the whole pass again


class Synchronous(Updater):
    """Every rank applies the whole gradient."""

    def __init__(self, job: Job, collective: Collective) -> None:
        super().__init__(job)
        self._collective = collective
        self._overlap = Overlap(self.steps, collective) if job.overlaps else None
        self._packer = ThreadPoolExecutor(1)
        self._next = self._packer.submit(self._packed, job.resume_step + 1)

    def update(self, step: int, loss_scale: float, stop: Flag) -> Update:
        job, rate = self.job, learning_rate(self.job.train, step)
        self._seconds = dict.fromkeys(("input", "compute", "wait", "transfer", "update"), 0.0)
        with self._timed("input"):
            passes, source_tokens, target_tokens = self._next.result()
            self._next = self._packer.submit(self._packed, step + 1)
        with self._timed("compute"):
            inputs = passes, loss_scale / target_tokens, [job.train.seed, step, job.rank]
            loss, gradient, exposed = (
                self._overlap.gradient(*inputs) if self._overlap else (*self.steps.gradient(*inputs), 0.0)
            )
        by_rank = [exposed * (rank == job.rank) for rank in range(job.ranks)]
        with self._timed("wait"):  # this small sum returns when the slowest rank arrives, so the next is transfer alone
            loss, stops, *by_rank = self._collective.sum_numbers(
                [loss / target_tokens, stop.is_set(), *by_rank], "loss"
            )
        # With overlap, only the slowest rank waited for the network alone. The others also waited for that rank.
        self._seconds["compute"] -= exposed
        self._seconds["transfer"] = min(by_rank)
        self._seconds["wait"] += exposed - min(by_rank)
        applied = self._apply(gradient, 1 / loss_scale, rate, step)
        sent = self._collective.sent_bytes()
        return Update(
            StepRecord(loss, rate, source_tokens, target_tokens, sent_bytes=sent, **self._seconds), applied, stops > 0
        )

    def _apply(self, gradient: Tensors, scale: float, rate: float, step: int) -> bool:
        with self._timed("compute"):
            flat = self.steps.flattened(gradient)
            gradient.clear()
        if not self.job.overlaps:
            with self._timed("transfer"):
                flat = self._collective.sum(flat, "gradient", self.job.train.compression == "fp16")
        with self._timed("update"):
            return self.steps.apply(flat, scale, rate, step)

    def _packed(self, step: int) -> tuple[list[batches.Rows], int, int]:
        tokens, pairs, source_tokens, target_tokens = self.feed.batch(step)
        mine = batches.share(tokens, pairs, self.job.rank, self.job.ranks)
        passes = batches.pack(tokens, mine, self.pass_tokens, GPU_ROW_MULTIPLE if self.on_gpu else 1)
        return list(passes), source_tokens, target_tokens

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        devices.wait_until_idle()
        self._seconds[phase] += time.perf_counter() - started


class Sharded(Synchronous):
    """Every rank updates its own rows of the weights, and gets the others'."""

    def __init__(self, job: Job, collective: Collective) -> None:
        super().__init__(job, collective)
        self._shards = Shards(self.steps, collective)

    def optimizer_state(self) -> Weights:
        return self._shards.whole_state()

    def _apply(self, gradient: Tensors, scale: float, rate: float, step: int) -> bool:
        with self._timed("transfer"):
            own, norm = self._shards.share(gradient, is_summed=self.job.overlaps)
        if not math.isfinite(norm):
            return False
        with self._timed("update"):
            own = self._shards.update(own, norm, scale, rate, step)
        with self._timed("transfer"):
            self._shards.spread(own)
        return True
