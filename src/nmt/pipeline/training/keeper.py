"""The thread of the first rank that writes a checkpoint, and only then translates dev with it."""

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from nmt.engine.model.architecture import Weights
from nmt.engine.model.settings import Decode
from nmt.engine.translation.engine import Engine
from nmt.pipeline.telemetry.events import CheckpointSaved, Evaluated, Event, Said
from nmt.pipeline.telemetry.records import Evaluation, StepRecord
from nmt.pipeline.training.checkpoints import Checkpoint, State
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.validation import with_bleu
from nmt.system.allocator import return_free_memory
from nmt.system.progress import collected_notes
from nmt.system.storage import PARTIAL


class Keeper:
    def __init__(self, job: Job, tell: Callable[[Event], None], cores: list[int]) -> None:
        """It may use all these `cores`, since the other ranks do not decode."""
        self._job, self._tell, self._device = job, tell, "cpu"
        self._thread = ThreadPoolExecutor(1, initializer=os.sched_setaffinity, initargs=(0, cores))
        self._work: Future[Evaluation | None] | None = None
        self.has_news = False
        """Whether training should pause for `wait`: its work has failed, or has ended the run."""

    def try_the_decoder(self, weights: Weights) -> None:
        """On a GPU, before any training depends on it."""
        with collected_notes() as notes:
            self._device = self._engine(weights, "auto").decoder.device
        for note in notes:
            self._tell(Said(message=note))

    def start(
        self,
        state: State,
        weights: Weights,
        optimizer: Weights | None,
        history: list[StepRecord],
        evaluation: Evaluation | None,
    ) -> None:
        """Without `optimizer`, the checkpoint is there already. `evaluation` lacks only its BLEU."""

        def work() -> Evaluation | None:
            started = time.perf_counter()
            if optimizer is not None:
                Checkpoint.at(self._job.checkpoints, state.step).save(state, weights, optimizer, history)
                optimizer.clear()
                return_free_memory()
                self._tell(CheckpointSaved(step=state.step, seconds=time.perf_counter() - started))
            if not evaluation:
                return None
            started = time.perf_counter()
            scored = with_bleu(evaluation, self._job, self._engine(weights, self._device))
            scored.seconds += time.perf_counter() - started
            return_free_memory()
            self._tell(Evaluated(evaluation=scored))
            state.evaluations.append(scored)
            self.has_news = state.stopped_early()
            return scored

        def note_failure(done: Future[Evaluation | None]) -> None:
            self.has_news |= done.exception() is not None

        self._work = self._thread.submit(work)
        self._work.add_done_callback(note_failure)

    def wait(self) -> Evaluation | None:
        """Gives an evaluation only once, and raises what its work has raised."""
        work, self._work = self._work, None
        return work.result() if work else None

    def _engine(self, weights: Weights, device: str) -> Engine:
        with tempfile.TemporaryDirectory(PARTIAL, ".model-", self._job.checkpoints) as folder:
            self._job.export(Path(folder), weights, Decode(beam_size=1))
            return replace(Engine.load(Path(folder), device), retries=False)
