"""The closing summary and the metrics of a finished run."""

import statistics
from pathlib import Path
from typing import Any

from nmt.engine.metrics.scoring import Scores
from nmt.pipeline.corpus.cleaning.counts import DROPPED
from nmt.pipeline.corpus.cleaning.unserved import unserved_notes
from nmt.pipeline.project.layout import Project
from nmt.pipeline.report.facts import Facts
from nmt.pipeline.report.run import Run, Scored

SAMPLE_NOTE = "Software strings resemble each other, which flatters this score."
EXAMPLES = 3


def _places(project: Project) -> dict[str, Path | str]:
    return {
        "report": project.page,
        "model": project.selected,
        "metrics": project.metrics,
        "hypotheses": project.evaluation,
        "checkpoints": project.checkpoints,
        "training log": project.train_log,
        "curves": f"dvc plots show, or tensorboard --logdir {project.tensorboard}",
        "dropped pairs": project.clean / DROPPED,
    }


def metrics(run: Run, scored: Scored, facts: Facts) -> dict[str, Any]:
    tokens = sum(record.target_tokens for record in run.history)
    seconds = sum(record.seconds for record in run.history)
    losses = [each.dev_loss for each in run.state.evaluations if each.step in scored.card.steps]
    chosen, robustness = scored.selection.chosen, scored.results.robustness
    return {
        "test": {name: _figures(scores) for name, scores in scored.results.test.items()},
        "dev": {
            "bleu": round(chosen.dev_bleu, 2),
            "loss": round(statistics.mean(losses), 4) if losses else None,
        }
        | ({} if chosen.dev_score is None else {run.params.select.metric: round(chosen.dev_score, 4)}),
        "robustness": {name: round(share, 3) for name, share in robustness.shares().items()} if robustness else {},
        "engine": {
            key.replace("/", "-"): {
                name: round(value, 2) for name, value in figures.model_dump(exclude={"bands", "carried"}).items()
            }
            for key, figures in scored.results.engine.items()
        },
        "model": {"parameters": run.parameters, "vocab_size": run.tokens.vocab_size},
        "train": {
            "pairs": sum(corpus.kept.pairs for corpus in run.clean.corpora),
            "steps": run.state.step,
            "seconds": round(seconds, 1),
            "target_tokens_per_second": round(tokens / seconds, 1),
        },
        "verdicts": {name: verdict.answer for name, verdict in facts.verdicts.items()},
    }


def _figures(scores: Scores) -> dict[str, float | str]:
    figures = scores.flat()
    for name, each in scores.by_metric().items():
        figures |= {name: round(each.value, each.digits), f"{name}_interval": round(each.interval, each.digits)}
    return figures


def verdict_lines(facts: Facts) -> list[str]:
    return [
        f"{each.question:<32}{each.headline}{f' {each.advice}' if each.tone == 'warning' else ''}"
        for each in facts.verdicts.values()
    ]


def summary(run: Run, scored: Scored, facts: Facts, train: dict[str, Any]) -> str:
    """`train` is that section of the metrics."""
    source, target = run.clean.languages
    lines = [
        f"{source} → {target}: {run.parameters:,} parameters, trained on {run.tokens.pairs:,} pairs for "
        f"{train['steps']:,} steps, at {train['target_tokens_per_second']:,.0f} target tokens/s.",
        scored.selection.reason,
        "",
        *_examples(scored),
    ]
    for name, scores in scored.results.test.items():
        lines += [
            f"Test set {name}, {scores.sentences:,} sentences: {scores} (95% intervals)",
            *(f"  {each.label} {each.signature}" for each in scores.by_metric().values()),
        ]
        lines += [f"  {figures}."] if (figures := str(scored.results.engine.get(f"test/{name}", ""))) else []
    for name, scores in scored.results.guard.items():
        lines.append(f"Guard set {name}, on which retraining must not get worse: {scores}")
    lines += [
        f"Before training, on {key.replace('/', ' set ')}: {scores}" for key, scores in scored.results.before.items()
    ]
    if facts.student:
        lines.append(str(facts.student))
    if facts.sample:
        lines.append(SAMPLE_NOTE)
    lines += unserved_notes(run.clean, run.params)
    lines += ["", *verdict_lines(facts), "", *(f"  {name:<14} {place}" for name, place in _places(run.project).items())]
    return "\n".join([*lines, "", f"Translate with: nmt translate --model {run.project.selected} < text.{source}", ""])


def _examples(scored: Scored) -> list[str]:
    """Evenly spaced sentences of readable length, chosen without a look at their translations."""
    source, hypothesis, reference = scored.texts(next(iter(scored.results.test)))
    readable = [index for index, text in enumerate(source) if 25 <= len(text) <= 90] or list(range(len(source)))
    return [
        f"  source     {source[index]}\n  model      {hypothesis[index]}\n  reference  {reference[index]}\n"
        for index in readable[:: max(1, len(readable) // EXAMPLES)][:EXAMPLES]
    ]
