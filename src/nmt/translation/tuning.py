"""What is settled on the dev set once a model is chosen: whether to cut paragraphs, and how confident to be."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from nmt.metrics.scoring import CHRF, bleu_metric
from nmt.model.card import CARD
from nmt.text.markup import Syntax
from nmt.text.sentences import sentences
from nmt.translation import confidence
from nmt.translation.translator import Translator

MAX_PAIRS = 1000
MIN_PARAGRAPHS = 20


def tune(folder: Path, sources: list[str], references: list[str], tokenize: str, device: str) -> None:
    translator, step = Translator(folder, device=device), -(-len(sources) // MAX_PAIRS)
    card, engine = translator.card, translator.engine
    engine = replace(
        engine, memory=engine.memory.hiding(pl.DataFrame({"source": sources, "target": references})), splits=True
    )
    sources, references = sources[::step], references[::step]
    results = engine.explain(sources, Syntax())

    paragraphs = [line for line, source in enumerate(sources) if len(sentences([source], card.text.source_lang)) > 1]
    splits = True
    if len(paragraphs) >= MIN_PARAGRAPHS:
        whole = replace(engine, splits=False).explain([sources[line] for line in paragraphs], Syntax())
        metric, wanted = bleu_metric(card.text.target_lang, tokenize), [[references[line] for line in paragraphs]]
        cut_bleu, whole_bleu = (
            metric.corpus_score([each.text for each, _ in own], wanted).score
            for own in ([results[line] for line in paragraphs], whole)
        )
        splits = cut_bleu >= whole_bleu

    single = [
        (leaves[0].features, each.text, reference)
        for (each, leaves), reference in zip(results, references, strict=True)
        if len(leaves) == 1 and leaves[0].features
    ]
    scores = [CHRF().sentence_score(text, [reference]).score / 100 for _, text, reference in single]
    weights = confidence.calibrate([features for features, _, _ in single], scores)
    skills = card.engine.model_copy(update={"splits_paragraphs": splits, "confidence": weights})
    card.model_copy(update={"engine": skills}).save(folder / CARD)
