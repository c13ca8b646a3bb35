"""reports/report.json: every fact that the page shows."""

import json
from typing import Any, Self

import numpy as np

from nmt.engine.model.students import StudentFigures, student_figures
from nmt.pipeline.corpus.cleaning.counts import CleanManifest
from nmt.pipeline.corpus.tokens import SIDES, TokenManifest, Tokens
from nmt.pipeline.evaluation.sets import Results
from nmt.pipeline.project.params.cleaning import FILTERS
from nmt.pipeline.project.params.data import SPLITS
from nmt.pipeline.report import learning, resources
from nmt.pipeline.report.opening import Production
from nmt.pipeline.report.quality import Quality
from nmt.pipeline.report.resources import StepFigures
from nmt.pipeline.report.run import Run, Status
from nmt.pipeline.report.verdict import Verdict
from nmt.pipeline.telemetry.curves import Point, points
from nmt.pipeline.telemetry.records import Evaluation
from nmt.pipeline.telemetry.timing import Timing
from nmt.pipeline.telemetry.usage import Attempt, Usage
from nmt.pipeline.training import schedule
from nmt.pipeline.training.selection import Selection
from nmt.system.secrets import redact_all, shown
from nmt.system.storage import Record, sha256

MAX_POINTS = 150


class Facts(Record):
    status: Status
    sample: bool
    steps: int
    parameters: int
    verdicts: dict[str, Verdict]
    overfitting_since: int | None
    test: dict[str, Quality]
    results: Results | None = None
    production: Production | None = None
    student: StudentFigures | None = None
    timing: dict[str, Timing]
    usage: Usage
    step_figures: StepFigures | None
    curve: list[Point]
    evaluations: list[Evaluation]
    schedule_formula: str
    schedule_reason: str
    clean: CleanManifest
    own_rules: dict[str, dict[str, Any]] = {}
    """For each corpus, the limits that it overrides."""
    tokens: TokenManifest
    lengths: dict[str, list[int]]
    """For each side, how many training sentences have 0, 1, 2... subwords."""
    checkpoint: str | None
    checkpoint_bytes: dict[str, int]
    selection: Selection | None
    params: dict[str, Any]
    hashes: dict[str, str]

    @classmethod
    def of(cls, run: Run) -> Self:
        attempt, scored, checkpoint = run.usage.longest(), run.scored, run.checkpoint
        figures = StepFigures.of(run, attempt) if attempt else None
        tokens, tokenize = Tokens.open(run.project.tokenized, "train"), run.params.score.tokenize
        epochs = sum(step.target_tokens for step in run.history) / (run.tokens.target_tokens + run.tokens.pairs)
        return cls(
            status=run.status,
            sample=run.params.data.is_sample,
            steps=len(run.history),
            parameters=run.parameters,
            verdicts={
                "converged": learning.converged(run.state, epochs),
                "overfitting": learning.overfitting(run.state),
                "devices_busy": resources.devices_busy(attempt, figures, len(run.state.evaluations)),
                "network_bottleneck": resources.network_bottleneck(attempt, figures),
            },
            overfitting_since=learning.overfitting_since(run.state),
            test={name: Quality.of(scored, name, tokenize) for name in scored.results.test} if scored else {},
            results=scored.results if scored else None,
            production=Production.of(run.project),
            student=student_figures(run.project.selected) if scored and run.params.student.minutes else None,
            timing=run.timings(),
            usage=run.usage,
            step_figures=figures,
            curve=list(points(run.history, len(run.history) // MAX_POINTS + 1)),
            evaluations=run.state.evaluations,
            schedule_formula=schedule.formula(run.state.train),
            schedule_reason=schedule.reason(run.state.train),
            clean=run.clean,
            own_rules={
                name: {key: value for key, value in corpus.clean.items() if key in FILTERS}
                for name, corpus in run.params.data.named("train").items()
            },
            tokens=run.tokens,
            lengths={side: np.bincount(getattr(tokens, side).lengths).tolist() for side in SIDES},
            checkpoint=str(checkpoint.folder) if checkpoint else None,
            checkpoint_bytes={
                path.name: path.stat().st_size for path in (sorted(checkpoint.folder.iterdir()) if checkpoint else [])
            },
            selection=scored.selection if scored else None,
            params=_shareable(run, attempt),
            hashes=_hashes(run),
        )


def _shareable(run: Run, attempt: Attempt | None) -> dict[str, Any]:
    """The parameters that made the run, without the passwords and tokens that addresses may carry."""
    params = run.params.model_copy(update={"cluster": attempt.cluster} if attempt else {})
    sections = params.model_dump(mode="json", exclude={"version", "directions", "retrain", "custom"})
    sections["data"] = params.data.model_dump(mode="json", exclude_defaults=True)
    for corpus in (corpus for split in SPLITS for corpus in sections["data"].get(split, [])):
        for file in corpus.get("files", []):
            file |= {"url": shown(file["url"])} if "url" in file else {}
    return json.loads(redact_all(json.dumps(sections)))


def _hashes(run: Run) -> dict[str, str]:
    project = run.project
    stamp = project.stamps / "download.json"
    splits = json.loads(stamp.read_bytes()) if stamp.exists() else {}
    corpora = [files for split in SPLITS for files in splits.get("corpora", {}).get(split, {}).values()]
    made = [project.clean / f"{split}.{tag}" for split in ("train", "dev") for tag in run.clean.languages]
    made += sorted((project.clean / "test").iterdir()) + ([project.selected / "model.bin"] if run.scored else [])
    return {str(path.relative_to(project.root)): sha256(path) for path in made} | {
        name: found for files in corpora for name, found in files.items()
    }
