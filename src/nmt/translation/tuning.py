"""What is settled on the dev set once a model is chosen: whether to cut paragraphs, and how confident to be."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from nmt.metrics.scoring import CHRF, bleu_metric
from nmt.model.card import CARD
from nmt.text.segment import text_of
from nmt.text.sentences import sentences
from nmt.text.units import Unit
from nmt.translation import confidence
from nmt.translation.engine import Engine

MAX_PAIRS = 1000
MIN_PARAGRAPHS = 20


def tune(folder: Path, sources: list[str], references: list[str], tokenize: str, device: str) -> None:
    engine, step = Engine.load(folder, device), -(-len(sources) // MAX_PAIRS)
    card = engine.decoder.card
    engine = replace(
        engine, memory=engine.memory.hiding(pl.DataFrame({"source": sources, "target": references})), splits=True
    )
    sources, references = sources[::step], references[::step]
    results = engine.translate_units([Unit([source]) for source in sources])
    texts = [text_of(each.parts) for each in results]

    paragraphs = [line for line, source in enumerate(sources) if len(sentences([source], card.text.source_lang)) > 1]
    splits = True
    if len(paragraphs) >= MIN_PARAGRAPHS:
        whole = replace(engine, splits=False).translate([sources[line] for line in paragraphs])
        metric, wanted = bleu_metric(card.text.target_lang, tokenize), [[references[line] for line in paragraphs]]
        cut_bleu, whole_bleu = (
            metric.corpus_score(own, wanted).score
            for own in ([texts[line] for line in paragraphs], [each.text for each in whole])
        )
        splits = cut_bleu >= whole_bleu

    single = [
        (each.features[0], text, reference)
        for each, text, reference in zip(results, texts, references, strict=True)
        if len(each.features) == 1 and each.features[0]
    ]
    scores = [CHRF().sentence_score(text, [reference]).score / 100 for _, text, reference in single]
    weights = confidence.calibrate([features for features, _, _ in single], scores)
    skills = card.engine.model_copy(update={"splits_paragraphs": splits, "confidence": weights})
    card.model_copy(update={"engine": skills}).save(folder / CARD)
