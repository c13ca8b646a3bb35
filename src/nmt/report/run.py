"""Gathering what a run has left on disk, whether it has finished, is still going or has crashed."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from nmt import layout
from nmt.architecture import parameter_count
from nmt.corpus.counts import CleanManifest
from nmt.corpus.tokens import TokenManifest
from nmt.errors import NmtError
from nmt.locks import is_locked
from nmt.params.schema import Params
from nmt.storage import MANIFEST, read_lines, sha256
from nmt.timing import Timing
from nmt.training.checkpoints import Checkpoint, State, StepRecord, checkpoints_in
from nmt.training.job import Job
from nmt.training.journal import logged_steps
from nmt.training.selection import Selection
from nmt.training.usage import Usage, usage_in
from nmt.translation.card import CARD, ModelCard
from nmt.translation.evaluation import SCORES, Results

Status = Literal["finished", "not scored yet", "running", "stopped"]
DATA_STAGES = ("download", "clean", "shuffle", "tokenize")


@dataclass(frozen=True)
class Scored:
    selection: Selection
    card: ModelCard
    results: Results

    @classmethod
    def load(cls) -> Self:
        return cls(
            Selection.load(layout.SELECTION),
            ModelCard.load(layout.SELECTED / CARD),
            Results.load(layout.EVALUATION / SCORES),
        )

    def texts(self, name: str) -> tuple[list[str], list[str], list[str]]:
        """A test set's sources, hypotheses and references."""
        source, target = (f"{name}.{tag}" for tag in (self.card.text.source_lang, self.card.text.target_lang))
        tests = layout.CLEAN / "test"
        return read_lines(tests / source), read_lines(layout.EVALUATION / target), read_lines(tests / target)


@dataclass(frozen=True)
class Run:
    status: Status
    params: Params
    clean: CleanManifest
    tokens: TokenManifest
    checkpoint: Checkpoint | None
    state: State
    history: list[StepRecord]
    usage: Usage
    scored: Scored | None

    @classmethod
    def published(cls, params: Params) -> Self:
        """Scores that an earlier run left behind are not taken for this one's."""
        last = _newest_whole(layout.CHECKPOINTS)
        if last is None:
            raise NmtError("No training has started yet, so there is nothing to report. Start it with `dvc repro`.")
        scored = None
        with suppress(NmtError):
            found = Scored.load()
            if (found.card.run, found.results.model) == (last.identity(), sha256(layout.SELECTED / CARD)):
                scored = found
        state, usage = last.state(), Usage.load(layout.USAGE)
        params = params.model_copy(
            update={"model": state.model, "train": state.train} | ({"decode": scored.card.decode} if scored else {})
        )
        status: Status = "finished" if scored else "not scored yet"
        return cls(status, params, *_manifests(), last, state, last.history(), usage, scored)

    @classmethod
    def unfinished(cls, params: Params, job: Job) -> Self:
        folder, params = job.checkpoints, params.model_copy(update={"model": job.model, "train": job.train})
        last = _newest_whole(folder)
        state = (last.state() if last else State(model=params.model, train=params.train)).model_copy(
            update={"train": params.train}
        )
        history = max(last.history() if last else [], logged_steps(folder), key=len)
        status: Status = "running" if is_locked(folder) else "stopped"
        return cls(status, params, *_manifests(), last, state, history, usage_in(folder), None)

    @property
    def parameters(self) -> int:
        return parameter_count(self.state.model, self.tokens.vocab_size)

    def timings(self) -> dict[str, Timing]:
        def read(*stages: str) -> dict[str, Timing]:
            paths = {stage: layout.TIMING / f"{stage}.json" for stage in stages}
            return {stage: Timing.load(path) for stage, path in paths.items() if path.exists()}

        return read(*DATA_STAGES) | {"train": self.usage.timing()} | (read("select", "evaluate") if self.scored else {})


def _manifests() -> tuple[CleanManifest, TokenManifest]:
    return CleanManifest.load(layout.CLEAN / MANIFEST), TokenManifest.load(layout.TOKENIZED / MANIFEST)


def _newest_whole(folder: Path) -> Checkpoint | None:
    for checkpoint in reversed(checkpoints_in(folder)):
        with suppress(NmtError):
            checkpoint.verify()
            return checkpoint
    return None
