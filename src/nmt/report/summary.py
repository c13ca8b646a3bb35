"""The closing summary and the metrics of a finished run."""

import statistics
from dataclasses import dataclass
from typing import Any, Self

from nmt import layout
from nmt.architecture import parameter_count
from nmt.corpus.counts import CleanManifest
from nmt.storage import MANIFEST, read_lines
from nmt.training.checkpoints import State, StepRecord, checkpoints_in
from nmt.training.selection import Selection
from nmt.translation.card import CARD, ModelCard
from nmt.translation.evaluation import SCORES, Results

SAMPLE_NOTE = "Software strings resemble each other, which flatters this score."
EXAMPLES = 3
PLACES = {
    "model": layout.SELECTED,
    "metrics": layout.METRICS,
    "hypotheses": layout.EVALUATION,
    "checkpoints": layout.CHECKPOINTS,
    "training log": layout.TRAIN_LOG,
    "curves": f"dvc plots show, or tensorboard --logdir {layout.TENSORBOARD}",
    "dropped pairs": layout.CLEAN / "dropped.txt",
}


@dataclass(frozen=True)
class Outcome:
    clean: CleanManifest
    state: State
    history: list[StepRecord]
    selection: Selection
    card: ModelCard
    results: Results

    @classmethod
    def load(cls) -> Self:
        last = checkpoints_in(layout.CHECKPOINTS)[-1]
        return cls(
            CleanManifest.load(layout.CLEAN / MANIFEST),
            last.state(),
            last.history(),
            Selection.load(layout.SELECTION),
            ModelCard.load(layout.SELECTED / CARD),
            Results.load(layout.EVALUATION / SCORES),
        )

    def metrics(self) -> dict[str, Any]:
        tokens = sum(record.target_tokens for record in self.history)
        seconds = sum(record.seconds for record in self.history)
        return {
            "test": {
                name: {
                    key: round(getattr(scores, key), 2) for key in ("bleu", "bleu_interval", "chrf", "chrf_interval")
                }
                for name, scores in self.results.test.items()
            },
            "dev": {"bleu": round(self.selection.chosen.dev_bleu, 2), "loss": round(self._dev_loss(), 4)},
            "model": {
                "parameters": parameter_count(self.card.model, self.card.vocab_size),
                "vocab_size": self.card.vocab_size,
            },
            "train": {
                "pairs": sum(corpus.kept.pairs for corpus in self.clean.corpora),
                "steps": self.state.step,
                "seconds": round(seconds, 1),
                "target_tokens_per_second": round(tokens / seconds, 1),
            },
        }

    def _dev_loss(self) -> float:
        """Of the selected checkpoint, or the mean over those that were averaged."""
        return statistics.mean(each.dev_loss for each in self.state.evaluations if each.step in self.card.steps)

    def summary(self, sample: bool) -> str:
        metrics = self.metrics()
        lines = [
            f"{self.clean.source_lang} → {self.clean.target_lang}: {metrics['model']['parameters']:,} parameters, "
            f"trained on "
            f"{metrics['train']['pairs']:,} pairs for {self.state.step:,} steps, at "
            f"{metrics['train']['target_tokens_per_second']:,.0f} target tokens/s.",
            self.selection.reason,
            "",
            *self._examples(),
        ]
        for name, scores in self.results.test.items():
            lines += [
                f"Test set {name}, {scores.sentences:,} sentences: {scores} (95% intervals)",
                f"  BLEU {scores.bleu_signature}",
                f"  chrF {scores.chrf_signature}",
            ]
        lines += [SAMPLE_NOTE] * sample
        lines += ["", *(f"  {name:<14} {place}" for name, place in PLACES.items())]
        return "\n".join([*lines, "", f"Translate with: nmt translate < text.{self.clean.source_lang}", ""])

    def _examples(self) -> list[str]:
        """Evenly spaced sentences of readable length, chosen without a look at their translations."""
        name = next(iter(self.results.test))
        source, reference = (read_lines(layout.CLEAN / "test" / f"{name}.{tag}") for tag in self.clean.languages)
        hypothesis = read_lines(layout.EVALUATION / f"{name}.{self.clean.target_lang}")
        readable = [index for index, text in enumerate(source) if 25 <= len(text) <= 90] or list(range(len(source)))
        return [
            f"  source     {source[index]}\n  model      {hypothesis[index]}\n  reference  {reference[index]}\n"
            for index in readable[:: max(1, len(readable) // EXAMPLES)][:EXAMPLES]
        ]


def scores_markdown(sample: bool) -> str:
    lines = ["| test set | sentences | BLEU | chrF | signatures |", "|---|---|---|---|---|"]
    for name, scores in Results.load(layout.EVALUATION / SCORES).test.items():
        signatures = f"`{scores.bleu_signature}` `{scores.chrf_signature}`".replace("|", "\\|")
        lines.append(
            f"| `{name}` | {scores.sentences} | {scores.bleu:.2f} ± {scores.bleu_interval:.2f} "
            f"| {scores.chrf:.2f} ± {scores.chrf_interval:.2f} | {signatures} |"
        )
    return "\n".join([*lines, "", SAMPLE_NOTE * sample])
