"""Checkpoints: each a folder that appears whole and holds all that a run needs to go on.

The data position and the random state are the seed and the step, since batches and dropout masks are
functions of those. The early-stopping state is the list of evaluations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from nmt.engine.model.architecture import WEIGHTS, Weights
from nmt.engine.model.settings import Model
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.telemetry.records import Evaluation, StepRecord
from nmt.system.settings import rare
from nmt.system.storage import DamagedError, Record, atomic_folder, link_or_copy, remove, sha256

OPTIMIZER = "optimizer.safetensors"
HISTORY = "history.safetensors"
STATE = "state.json"
CHECKSUMS = "SHA256SUMS"
MIN_PAIRS_FOR_BLEU = 500  # on a smaller sample, its noise outweighs the difference between two checkpoints


class State(Record):
    version: int = 4
    model: Model
    train: Train
    step: int = 0
    evaluations: list[Evaluation] = []
    loss_scale: float = 1.0
    last_overflow: int = 0
    tokenize: str = rare("auto")
    """sacreBLEU's tokenizer for dev BLEU."""
    rescaled_at: int = rare(0)
    """The evaluations up to this step had another dev sample or tokenizer than those after it."""

    def resumed(self, train: Train, tokenize: str) -> Self:
        is_rescaled = (self.train.dev_pairs, self.tokenize) != (train.dev_pairs, tokenize)
        rescaled_at = self.step if is_rescaled else self.rescaled_at
        return self.model_copy(update={"train": train, "tokenize": tokenize, "rescaled_at": rescaled_at})

    def comparable(self) -> list[Evaluation]:
        """The newest evaluations that are on one scale."""
        return [each for each in self.evaluations if each.step > self.rescaled_at] or self.evaluations

    def best_steps(self) -> list[int]:
        if self.train.dev_pairs and self.train.dev_pairs < MIN_PAIRS_FOR_BLEU:
            return [each.step for each in sorted(self.comparable(), key=lambda each: each.dev_loss)]
        return [each.step for each in sorted(self.comparable(), key=Evaluation.merit, reverse=True)]

    def peak(self) -> Evaluation | None:
        return max(self.comparable(), key=Evaluation.merit, default=None)

    def checkpoints_without_gain(self) -> int:
        if not (evaluations := self.comparable()):
            return 0
        bleu = np.argmax([each.dev_bleu for each in evaluations])
        loss = np.argmin([each.dev_loss for each in evaluations])
        return len(evaluations) - 1 - int(max(bleu, loss))

    def stopped_early(self) -> bool:
        return self.train.patience is not None and self.checkpoints_without_gain() >= self.train.patience

    @property
    def is_due(self) -> bool:
        """Whether this step is to be scored on dev."""
        return self.step > 0 and (self.step % self.train.checkpoint_every == 0 or self.step == self.train.max_steps)

    @property
    def is_evaluated(self) -> bool:
        return bool(self.evaluations) and self.evaluations[-1].step == self.step

    def finished(self) -> bool:
        return (self.step >= self.train.max_steps and self.is_evaluated) or self.stopped_early()


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @classmethod
    def at(cls, parent: Path, step: int) -> "Checkpoint":
        return cls(parent / f"step-{step:07d}")

    @property
    def step(self) -> int:
        return int(self.folder.name.removeprefix("step-"))

    def save(self, state: State, weights: Weights, optimizer: Weights, history: list[StepRecord]) -> None:
        columns = np.array(history, np.float32).reshape(-1, len(StepRecord._fields)).T.copy()
        files = {
            WEIGHTS: weights,
            OPTIMIZER: optimizer,
            HISTORY: dict(zip(StepRecord._fields, columns, strict=True)),
        }
        with atomic_folder(self.folder) as scratch:
            for name, arrays in files.items():
                (scratch / name).write_bytes(safetensors.numpy.save(arrays))
            state.save(scratch / STATE)
            (scratch / CHECKSUMS).write_text(_checksums(scratch))

    def replace_state(self, state: State) -> None:
        """In a new folder, since other runs may have links to this one's files."""
        sums = (self.folder / CHECKSUMS).read_text().splitlines(keepends=True)[:-1]
        with atomic_folder(self.folder) as scratch:
            for name in (WEIGHTS, OPTIMIZER, HISTORY):
                link_or_copy(self.folder / name, scratch / name)
            state.save(scratch / STATE)
            (scratch / CHECKSUMS).write_text(f"{''.join(sums)}{sha256(scratch / STATE)}  {STATE}\n")

    def verify(self) -> None:
        try:
            whole = (self.folder / CHECKSUMS).read_bytes() == _checksums(self.folder).encode()
        except OSError:
            whole = False
        if not whole:
            raise DamagedError(f"{self.folder} is damaged: its files do not match {CHECKSUMS}.")

    def identity(self) -> str:
        return sha256(self.folder / CHECKSUMS)

    def state(self) -> State:
        return State.load(self.folder / STATE)

    def arrays(self, name: str) -> Weights:
        return safetensors.numpy.load_file(self.folder / name)

    def history(self) -> list[StepRecord]:
        columns = self.arrays(HISTORY)
        return [StepRecord(*row) for row in zip(*(columns[name].tolist() for name in StepRecord._fields), strict=True)]


def _checksums(folder: Path) -> str:
    return "".join(f"{sha256(folder / name)}  {name}\n" for name in (WEIGHTS, OPTIMIZER, HISTORY, STATE))


def checkpoints_in(parent: Path) -> list[Checkpoint]:
    """Oldest first."""
    return sorted((Checkpoint(folder) for folder in parent.glob("step-*[0-9]")), key=lambda each: each.step)


def newest_whole(
    parent: Path, damaged: Callable[[Checkpoint, DamagedError], None] = lambda *_: None
) -> Checkpoint | None:
    for checkpoint in reversed(checkpoints_in(parent)):
        try:
            checkpoint.verify()
            return checkpoint
        except DamagedError as error:
            damaged(checkpoint, error)
    return None


def prune(parent: Path, state: State) -> None:
    """Keep the newest and the best, as of the checkpoint that `state` is from."""
    count = state.train.keep_checkpoints
    kept = {state.step, *state.best_steps()[:count], *(each.step for each in state.evaluations[-count:])}
    kept |= {peak.step} if (peak := state.peak()) else set()
    for checkpoint in checkpoints_in(parent):
        if checkpoint.step < state.step and checkpoint.step not in kept:
            # Renamed first, so that a kill cannot leave half a checkpoint under its name.
            remove(checkpoint.folder.rename(parent / f".{checkpoint.folder.name}.pruned.partial"))
