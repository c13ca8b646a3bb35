"""A test set's scores by sentence length, and its best and worst translations."""

from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import BaseModel
from sacrebleu.metrics import CHRF

from nmt.engine.metrics.scoring import Scores, bleu_metric
from nmt.pipeline.report.run import Scored

BANDS = 5
SHOWN = 5
FEWEST_WORDS = 4  # BLEU counts runs of four, and a shorter segment shows little of a model


class Band(BaseModel):
    """Sentences whose references have from `shortest` to `longest` of BLEU's tokens."""

    shortest: int
    longest: int
    sentences: int
    bleu: float | None
    """None where no reference is long enough to have one."""
    chrf: float | None = None


class ScoredSentence(BaseModel):
    line: int
    source: str
    hypothesis: str
    reference: str
    chrf: float


class Quality(BaseModel):
    scores: Scores
    by_length: list[Band]
    best: list[ScoredSentence]
    worst: list[ScoredSentence]

    @classmethod
    def of(cls, scored: Scored, name: str, tokenize: str) -> Self:
        sources, hypotheses, references = scored.texts(name)
        metric, chrf = bleu_metric(scored.card.text.target_lang, tokenize), CHRF()
        lengths = np.array([len(metric.tokenizer(reference).split()) for reference in references])
        edges = sorted({-1, *np.quantile(lengths, np.arange(1, BANDS + 1) / BANDS, method="lower").tolist()})
        bands = []
        for low, high in pairwise(edges):
            lines = np.flatnonzero((lengths > low) & (lengths <= high))
            texts = [hypotheses[line] for line in lines], [[references[line] for line in lines]]
            band = Band(shortest=lengths[lines].min(), longest=high, sentences=len(lines), bleu=None)
            band.bleu = metric.corpus_score(*texts).score if high >= FEWEST_WORDS else None
            band.chrf = chrf.corpus_score(*texts).score
            bands.append(band)

        translations = [
            ScoredSentence(
                line=line,
                source=source,
                hypothesis=hypothesis,
                reference=reference,
                chrf=chrf.sentence_score(hypothesis, [reference]).score,
            )
            for line, (source, hypothesis, reference) in enumerate(zip(sources, hypotheses, references, strict=True), 1)
        ]
        sentences = [each for each in translations if len(metric.tokenizer(each.reference).split()) > FEWEST_WORDS]
        ranked = sorted(
            sentences if len(sentences) >= 2 * SHOWN else translations,
            key=lambda each: (-each.chrf, -len(each.reference)),
        )
        return cls(
            scores=scored.results.test[name], by_length=bands, best=ranked[:SHOWN], worst=ranked[SHOWN:][::-1][:SHOWN]
        )
