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


class Band(BaseModel):
    """Sentences whose references have from `shortest` to `longest` of BLEU's tokens."""

    shortest: int
    longest: int
    sentences: int
    bleu: float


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
        metric.effective_order = True  # a band of short sentences has no 4-grams
        lengths = np.array([len(metric.tokenizer(reference).split()) for reference in references])
        edges = sorted({-1, *np.quantile(lengths, np.arange(1, BANDS + 1) / BANDS, method="lower").tolist()})
        bands = []
        for low, high in pairwise(edges):
            lines = np.flatnonzero((lengths > low) & (lengths <= high))
            bleu = metric.corpus_score([hypotheses[i] for i in lines], [[references[i] for i in lines]]).score
            bands.append(Band(shortest=lengths[lines].min(), longest=high, sentences=len(lines), bleu=bleu))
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
        ranked = sorted(translations, key=lambda each: (-each.chrf, -len(each.reference)))
        return cls(
            scores=scored.results.test[name], by_length=bands, best=ranked[:SHOWN], worst=ranked[SHOWN:][::-1][:SHOWN]
        )
