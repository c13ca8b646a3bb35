"""BLEU and chrF by sacreBLEU."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sacrebleu.metrics
from sacrebleu.significance import PairedTest

from nmt.engine.metrics.settings import Score
from nmt.engine.text import languages
from nmt.engine.text.normalize import check_texts
from nmt.system.errors import NmtError
from nmt.system.settings import checked

BOOTSTRAP_SAMPLES = 1000
_TOKENIZERS = {"Hans": "zh", "Hant": "zh", "Jpan": "ja-mecab", "Kore": "ko-mecab", "Hang": "ko-mecab"}  # by script

MIN_ALIGNMENT = 5.0  # in chrF; see `alignment_of`
MIN_PAIRS = 10  # with fewer, the bootstrap takes one lucky sentence for a significant gain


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


class Result(NamedTuple):
    label: str
    value: float
    interval: float
    signature: str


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
        return ", ".join(f"{each.label} {each.value:.2f} ± {each.interval:.2f}" for each in self.by_metric())

    def by_metric(self) -> list[Result]:
        return [
            Result(label, *(getattr(self, key + part) for part in ("", "_interval", "_signature")))
            for key, (label, _) in METRICS.items()
        ]


def bleu_metric(target_lang: str, tokenize: str = "auto") -> BLEU:
    if tokenize == "auto":
        script = languages.script(target_lang)
        # sacreBLEU has no word tokenizer for the other scripts without spaces.
        tokenize = _TOKENIZERS.get(script, "13a" if languages.has_spaces(target_lang) else "char")
    try:
        return BLEU(tokenize=tokenize, force=tokenize == "none")
    except RuntimeError:  # nmt-engine comes without the large dictionaries
        raise NmtError(f'The tokenizer {tokenize} is not installed. Run: pip install "sacrebleu[ja,ko]"') from None


# For each metric in `Scores`: its label, and how it is made from a target language and a tokenizer.
METRICS: dict[str, tuple[str, Callable[[str, str], Any]]] = {
    "bleu": ("BLEU", bleu_metric),
    "chrf": ("chrF", lambda *_: CHRF()),
}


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
    figures: dict[str, Any] = {}
    for key, (_, make) in METRICS.items():
        metric = make(target_lang, tokenize)
        result = metric.corpus_score(hypotheses, references, n_bootstrap=BOOTSTRAP_SAMPLES)
        # sacreBLEU 2.6 offers the interval only in this attribute and in formatted text.
        figures |= {
            key: result.score,
            f"{key}_interval": float(result._ci),
            f"{key}_signature": str(metric.get_signature()),
        }
    return Scores(**figures, sentences=len(hypotheses))


@dataclass(frozen=True)
class Comparison:
    baseline: float
    p_value: float


def compare(metric: BLEU, baseline: list[str], hypotheses: list[str], references: list[str]) -> Comparison:
    """sacreBLEU's paired bootstrap."""
    logging.getLogger("sacrebleu").setLevel(logging.WARNING)
    systems = [("baseline", baseline), ("other", hypotheses)]
    results: Any = PairedTest(systems, {"BLEU": metric}, [references], "bs", BOOTSTRAP_SAMPLES)()[1]
    first, second = results["BLEU"]
    # For two systems that never differ, sacreBLEU gives its smallest p-value.
    return Comparison(first.score, 1.0 if first.score == second.score else second.p_value)


def alignment_of(hypotheses: list[str], references: list[str]) -> float:
    """By how much chrF is higher against each hypothesis's own reference than against the next one's.

    A model gains BLEU even on a misaligned corpus, by learning its style. Then this is near 0.
    """
    own, other = (
        CHRF().corpus_score(hypotheses, [each]).score for each in (references, references[1:] + references[:1])
    )
    return float(own - other)


def bleu_counts(metric: BLEU, hypotheses: list[str], references: list[str]) -> list[int]:
    """BLEU's ten counts. Those of the parts of a corpus add up to the whole's."""
    if not hypotheses:
        return [0] * 10
    result = metric.corpus_score(hypotheses, [references])
    return [*result.counts, *result.totals, result.sys_len, result.ref_len]


def bleu_from_counts(counts: list[int]) -> float:
    return BLEU.compute_bleu(counts[:4], counts[4:8], counts[8], counts[9], smooth_method="exp").score
