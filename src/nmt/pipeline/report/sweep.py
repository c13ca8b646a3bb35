"""The results of a sweep: one table, and overlaid curves."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from pydantic import BaseModel

from nmt.engine.metrics.commands import mean
from nmt.engine.metrics.metric import Result, Segments, p_value
from nmt.engine.metrics.scoring import metrics_of
from nmt.engine.metrics.settings import Score
from nmt.pipeline.report import charts
from nmt.pipeline.telemetry.records import Evaluation
from nmt.pipeline.telemetry.timing import Timing
from nmt.system.storage import Record
from nmt.system.tables import Rows

SIGNIFICANCE = 0.05


class TrialOutcome(BaseModel):
    timing: Timing
    """Of training."""
    target_tokens_per_second: float
    dev_bleu: float
    evaluations: list[Evaluation]
    target_lang: str
    tokenize: str
    hypotheses: list[str]
    references: list[str]
    scores: dict[str, Result] = {}
    """On dev, by every metric."""
    metric: str = "bleu"
    """The one that ranks the trials."""
    statistics: list[list[float]] = []
    """Each line's, if that metric is a command."""

    @property
    def merit(self) -> float:
        return self.dev_bleu if self.metric == "bleu" else self.scores[self.metric].value

    def p_value(self, other: "TrialOutcome") -> float:
        if self.statistics:
            return p_value(mean, np.array(self.statistics), np.array(other.statistics))
        metric = metrics_of(Score.model_validate({"tokenize": self.tokenize}), self.target_lang)[self.metric]
        return metric.p_value(*(Segments(each.hypotheses, [self.references]) for each in (self, other)))


class SweepTrial(BaseModel):
    name: str
    """Its DVC experiment."""
    values: dict[str, Any]
    outcome: TrialOutcome | None = None
    failure: str | None = None

    def label(self) -> str:
        return ", ".join(f"{key}={shown(value)}" for key, value in self.values.items())


def shown(value: Any) -> str:
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


class Sweep(Record):
    name: str
    trials: list[SweepTrial]
    current: str | None = None
    """The trial that was running, if the sweep was interrupted."""

    def ranked(self) -> list[SweepTrial]:
        """The best on dev first, and those that failed last. A tie goes to the faster."""
        return sorted(
            self.trials,
            key=lambda each: (-each.outcome.merit, each.outcome.timing.real) if each.outcome else (math.inf, 0),
        )

    def best(self) -> SweepTrial | None:
        """None unless all that finished were scored on the same references, with the same tokenizer and metric."""
        outcomes = [each.outcome for each in self.trials if each.outcome]
        return (
            self.ranked()[0]
            if len({(each.tokenize, each.metric, *each.references) for each in outcomes}) == 1
            else None
        )

    def rows(self) -> Rows:
        trials = self.ranked()
        labels = {name: each.label for own in trials if own.outcome for name, each in own.outcome.scores.items()}
        others = {name: label for name, label in labels.items() if name != "bleu"}
        figures = ["real s", "user s", "sys s", "tokens/s", "dev BLEU", *["±"] * bool(labels)]
        figures += [
            *(heading for label in others.values() for heading in (f"dev {label}", f"± {label}")),
            "gap",
            "p",
            "significant",
        ]
        rows, best = [["experiment", *trials[0].values, *figures]], self.best()
        for trial in trials:
            cells, own = [""] * (len(figures) - 1) + ["failed"], trial.outcome
            if own:
                cells = [f"{seconds:.1f}" for seconds in (own.timing.real, own.timing.user, own.timing.system)]
                cells += [f"{own.target_tokens_per_second:.0f}", f"{own.dev_bleu:.2f}"]
                shown_scores = [part for name in labels for part in _value_and_interval(own.scores.get(name))]
                cells += shown_scores[1:]
                cells += _gap(best.outcome, own) if best and best.outcome else ["", "", "not comparable"]
            rows.append([trial.name, *map(shown, trial.values.values()), *cells])
        return rows

    def signatures(self) -> list[str]:
        outcomes = (trial.outcome for trial in self.trials if trial.outcome)
        return list(dict.fromkeys(f"{each.label} {each.signature}" for own in outcomes for each in own.scores.values()))

    def plot(self, path: Path) -> None:
        figure = Figure(figsize=(10, 4 + 0.12 * len(self.trials)), layout="constrained")
        curves = [(trial.label(), trial.outcome.evaluations) for trial in self.ranked() if trial.outcome]
        titles = {"dev_loss": "dev loss", "dev_bleu": "dev BLEU, greedy search"}
        for axes, (name, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
            lines = [
                charts.Line(label, [each.step for each in points], [getattr(each, name) for each in points])
                for label, points in curves
            ]
            charts.draw(axes, lines, "step")
            axes.set_title(title)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
        figure.savefig(path, format="png", dpi=120)


def _value_and_interval(result: Result | None) -> list[str]:
    return [f"{each:.{result.digits}f}" for each in (result.value, result.interval)] if result else ["", ""]


def _gap(best: TrialOutcome, other: TrialOutcome) -> list[str]:
    if other is best:
        return ["", "", "best"]
    digits, chance = best.scores[best.metric].digits if best.scores else 2, best.p_value(other)
    return [f"{other.merit - best.merit:.{digits}f}", f"{chance:.3f}", "yes" if chance < SIGNIFICANCE else "no"]
