"""BLEU and chrF by sacreBLEU."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sacrebleu.metrics
from sacrebleu.significance import PairedTest

from nmt.corpus import languages
from nmt.corpus.normalize import check_texts
from nmt.errors import NmtError
from nmt.params.schema import Score
from nmt.params.section import checked

BOOTSTRAP_SAMPLES = 1000
_TOKENIZERS = {"Hans": "zh", "Hant": "zh", "Jpan": "ja-mecab", "Kore": "ko-mecab", "Hang": "ko-mecab"}  # by script


class _FloatScores:
    """sacreBLEU's bootstrap fails on a mix of NumPy's floats and Python's, as when a resample scores 0."""

    def _compute_score_from_stats(self, stats: Any) -> Any:
        result = super()._compute_score_from_stats(stats)  # type: ignore[misc]
        result.score = float(result.score)
        return result


class BLEU(_FloatScores, sacrebleu.metrics.BLEU):
    pass


class CHRF(_FloatScores, sacrebleu.metrics.CHRF):
    pass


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

    def __str__(self) -> str:
        return f"BLEU {self.bleu:.2f} ± {self.bleu_interval:.2f}, chrF {self.chrf:.2f} ± {self.chrf_interval:.2f}"


def bleu_metric(target_lang: str, tokenize: str = "auto") -> BLEU:
    if tokenize == "auto":
        script = languages.script(target_lang)
        # sacreBLEU has no word tokenizer for the other scripts without spaces.
        tokenize = _TOKENIZERS.get(script, "13a" if languages.has_spaces(target_lang) else "char")
    return BLEU(tokenize=tokenize, force=tokenize == "none")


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
    checked(Score, {"tokenize": tokenize})
    if not hypotheses or not references or any(len(lines) != len(hypotheses) for lines in references):
        raise NmtError("Give at least one hypothesis, and in each set of references one line for each.")
    check_texts(hypotheses)
    figures: list[Any] = []
    for metric in (bleu_metric(target_lang, tokenize), CHRF()):
        result = metric.corpus_score(hypotheses, references, n_bootstrap=BOOTSTRAP_SAMPLES)
        # sacreBLEU 2.6 offers the interval only in this attribute and in formatted text.
        figures += [result.score, float(result._ci), str(metric.get_signature())]
    bleu, bleu_interval, bleu_signature, chrf, chrf_interval, chrf_signature = figures
    return Scores(bleu, bleu_interval, bleu_signature, chrf, chrf_interval, chrf_signature, len(hypotheses))


@dataclass(frozen=True)
class Comparison:
    baseline: float
    bleu: float
    p_value: float

    @property
    def gain(self) -> float:
        return self.bleu - self.baseline


def compare(metric: BLEU, baseline: list[str], hypotheses: list[str], references: list[str]) -> Comparison:
    """sacreBLEU's paired bootstrap."""
    logging.getLogger("sacrebleu").setLevel(logging.WARNING)
    systems = [("baseline", baseline), ("other", hypotheses)]
    results: Any = PairedTest(systems, {"BLEU": metric}, [references], "bs", BOOTSTRAP_SAMPLES)()[1]
    first, second = results["BLEU"]
    # For two systems that never differ, sacreBLEU gives its smallest p-value.
    return Comparison(first.score, second.score, 1.0 if first.score == second.score else second.p_value)


def bleu_counts(metric: BLEU, hypotheses: list[str], references: list[str]) -> list[int]:
    """BLEU's ten counts. Those of the parts of a corpus add up to the whole's."""
    if not hypotheses:
        return [0] * 10
    result = metric.corpus_score(hypotheses, [references])
    return [*result.counts, *result.totals, result.sys_len, result.ref_len]


def bleu_from_counts(counts: list[int]) -> float:
    return BLEU.compute_bleu(counts[:4], counts[4:8], counts[8], counts[9], smooth_method="exp").score
