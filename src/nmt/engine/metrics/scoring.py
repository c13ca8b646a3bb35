"""BLEU and chrF by sacreBLEU, and a set's scores by every metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from nmt.engine.metrics.commands import CommandMetric
from nmt.engine.metrics.metric import BOOTSTRAP_SAMPLES, Metric, Result, Segments
from nmt.engine.metrics.settings import Score
from nmt.engine.text import languages
from nmt.engine.text.normalize import check_texts
from nmt.system.errors import NmtError
from nmt.system.settings import checked

_TOKENIZERS = {"Hans": "zh", "Hant": "zh", "Jpan": "ja-mecab", "Kore": "ko-mecab", "Hang": "ko-mecab"}  # by script
MIN_ALIGNMENT = 5.0  # in chrF; see `alignment_of`
MIN_PAIRS = 10  # with fewer, the bootstrap takes one lucky sentence for a significant gain
Metrics = dict[str, Metric]  # by their names in params.yaml


class SacreMetric(Metric):
    """sacreBLEU gives a segment's statistics only through private methods. Its version is pinned."""

    def __init__(self, label: str, metric: BLEU | CHRF) -> None:
        self.label, self._metric = label, metric

    def statistics(self, segments: Segments) -> np.ndarray:
        return np.array(self._metric._extract_corpus_statistics(segments.hypotheses, segments.references))

    def value(self, totals: np.ndarray) -> float:
        return float(self._metric._compute_score_from_stats(totals.tolist()).score)

    def signature(self) -> str:
        self._metric.n_bootstrap = BOOTSTRAP_SAMPLES
        return str(self._metric.get_signature())


@dataclass(frozen=True)
class Scores:
    """Each interval is the half-width of a 95% bootstrap confidence interval."""

    bleu: float
    bleu_interval: float
    bleu_signature: str
    chrf: float
    chrf_interval: float
    chrf_signature: str
    sentences: int
    others: dict[str, Result] = field(default_factory=dict)
    """By the metrics of `score.metrics`."""

    @classmethod
    def of(cls, metrics: Metrics, segments: Segments) -> "Scores":
        results = {name: metric.result(segments) for name, metric in metrics.items()}
        bleu, chrf = ((each.value, each.interval, each.signature) for each in map(results.pop, ("bleu", "chrf")))
        return cls(*bleu, *chrf, len(segments.hypotheses), results)

    def __str__(self) -> str:
        return ", ".join(map(str, self.by_metric().values()))

    def by_metric(self) -> dict[str, Result]:
        return {
            "bleu": Result("BLEU", self.bleu, self.bleu_interval, self.bleu_signature),
            "chrf": Result("chrF", self.chrf, self.chrf_interval, self.chrf_signature),
        } | self.others

    def flat(self) -> dict[str, float | str]:
        """As NAME, NAME_interval and NAME_signature."""
        figures: dict[str, float | str] = {}
        for name, each in self.by_metric().items():
            figures |= {name: each.value, f"{name}_interval": each.interval, f"{name}_signature": each.signature}
        return figures


def bleu_metric(target_lang: str, tokenize: str = "auto") -> BLEU:
    if tokenize == "auto":
        script = languages.script(target_lang)
        # sacreBLEU has no word tokenizer for the other scripts without spaces.
        tokenize = _TOKENIZERS.get(script, "13a" if languages.has_spaces(target_lang) else "char")
    try:
        return BLEU(tokenize=tokenize, force=tokenize == "none")
    except RuntimeError:  # nmt-engine comes without the large dictionaries
        raise NmtError(f'The tokenizer {tokenize} is not installed. Run: pip install "sacrebleu[ja,ko]"') from None


def metrics_of(settings: Score, target_lang: str, root: Path = Path(), store: Path | None = None) -> Metrics:
    """Commands run in `root`, and keep their scores in `store`."""
    metrics: Metrics = {
        "bleu": SacreMetric("BLEU", bleu_metric(target_lang, settings.tokenize)),
        "chrf": SacreMetric("chrF", CHRF()),
    }
    return metrics | {name: CommandMetric(name, each, root, store) for name, each in settings.metrics.items()}


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    target_lang: str,
    *,
    tokenize: str = "auto",
) -> Scores:
    """Score detokenized hypotheses against one or more sets of references, each as long as they are."""
    if isinstance(hypotheses, str) or any(isinstance(lines, str) for lines in references):
        raise TypeError("score takes a list of hypotheses, and a list of lists of references: [references] for one set")
    settings = checked(Score, {"tokenize": tokenize})
    if not hypotheses or not references or any(len(lines) != len(hypotheses) for lines in references):
        raise NmtError("Give at least one hypothesis, and in each set of references one line for each.")
    check_texts(hypotheses)
    return Scores.of(metrics_of(settings, target_lang), Segments(hypotheses, references))


def alignment_of(hypotheses: list[str], references: list[str]) -> float:
    """By how much chrF is higher against each hypothesis's own reference than against the next one's.

    A model gains BLEU even on a misaligned corpus, by learning its style. Then this is near 0.
    """
    own, other = (
        CHRF().corpus_score(hypotheses, [each]).score for each in (references, references[1:] + references[:1])
    )
    return float(own - other)
