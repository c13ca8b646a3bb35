"""Gathering what a run has left on disk, whether it has finished, is still going or has crashed."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from nmt.engine.model.architecture import parameter_count
from nmt.engine.model.card import CARD, ModelCard
from nmt.pipeline.corpus.cleaning.counts import CleanManifest
from nmt.pipeline.corpus.tokens import TokenManifest
from nmt.pipeline.evaluation.sets import SCORES, Results
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.telemetry.journal import logged_steps
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.telemetry.timing import Timing
from nmt.pipeline.telemetry.usage import Usage, usage_in
from nmt.pipeline.training.checkpoints import Checkpoint, State, newest_whole
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.selection import Selection
from nmt.system.errors import NmtError
from nmt.system.locks import is_locked
from nmt.system.storage import MANIFEST, read_lines, sha256

Status = Literal["finished", "not scored yet", "running", "stopped"]
DATA_STAGES = ("download", "synthesize", "clean", "shuffle", "tokenize")


@dataclass(frozen=True)
class Scored:
    project: Project
    selection: Selection
    card: ModelCard
    results: Results

    @classmethod
    def load(cls, project: Project) -> Self:
        return cls(
            project,
            Selection.load(project.selection),
            ModelCard.load(project.selected / CARD),
            Results.load(project.evaluation / SCORES),
        )

    def texts(self, name: str) -> tuple[list[str], list[str], list[str]]:
        """A test set's sources, hypotheses and references."""
        source, target = (f"{name}.{tag}" for tag in (self.card.text.source_lang, self.card.text.target_lang))
        tests = self.project.clean / "test"
        return read_lines(tests / source), read_lines(self.project.evaluation / target), read_lines(tests / target)


@dataclass(frozen=True)
class Run:
    project: Project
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
    def published(cls, project: Project, params: Params) -> Self:
        """Scores that an earlier run left behind are not taken for this one's."""
        last = newest_whole(project.checkpoints)
        if last is None:
            raise NmtError("No training has started yet, so there is nothing to report. Start it with `dvc repro`.")
        scored = None
        with suppress(NmtError):
            found = Scored.load(project)
            if (found.card.run, found.results.model) == (last.identity(), sha256(project.selected / CARD)):
                scored = found
        state, usage = last.state(), Usage.load(project.usage)
        params = params.model_copy(
            update={"model": state.model, "train": state.train} | ({"decode": scored.card.decode} if scored else {})
        )
        status: Status = "finished" if scored else "not scored yet"
        return cls(project, status, params, *_manifests(project), last, state, last.history(), usage, scored)

    @classmethod
    def unfinished(cls, project: Project, params: Params, job: Job) -> Self:
        folder, params = job.checkpoints, params.model_copy(update={"model": job.model, "train": job.train})
        last = newest_whole(folder)
        state = (last.state() if last else State(model=params.model, train=params.train)).model_copy(
            update={"train": params.train}
        )
        history = max(last.history() if last else [], logged_steps(folder), key=len)
        status: Status = "running" if is_locked(folder) else "stopped"
        return cls(project, status, params, *_manifests(project), last, state, history, usage_in(folder), None)

    @property
    def parameters(self) -> int:
        return parameter_count(self.state.model, self.tokens.vocab_size)

    def timings(self) -> dict[str, Timing]:
        def read(*stages: str) -> dict[str, Timing]:
            paths = {stage: self.project.timing / f"{stage}.json" for stage in stages}
            return {stage: Timing.load(path) for stage, path in paths.items() if path.exists()}

        return read(*DATA_STAGES) | {"train": self.usage.timing()} | (read("select", "evaluate") if self.scored else {})


def _manifests(project: Project) -> tuple[CleanManifest, TokenManifest]:
    return CleanManifest.load(project.clean / MANIFEST), TokenManifest.load(project.tokenized / MANIFEST)
