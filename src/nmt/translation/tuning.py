"""What dev settles for a chosen model: how wide to search, whether to cut paragraphs, and how confident to be."""

from dataclasses import replace
from pathlib import Path

from nmt.metrics.scoring import BLEU, CHRF, bleu_metric, compare
from nmt.model.card import CARD
from nmt.text.segment import text_of
from nmt.text.sentences import sentences
from nmt.text.units import Outcome, Unit
from nmt.translation import confidence
from nmt.translation.engine import Engine

MAX_PAIRS = 1000
MIN_PARAGRAPHS = 20
WIDE_BEAM = 4
# A narrower search is measurably worse if it loses more BLEU than this, and is unlikely to do so by chance.
TOLERANCE, SIGNIFICANCE = 0.3, 0.1


def tune(folder: Path, sources: list[str], references: list[str], tokenize: str, device: str) -> None:
    engine, step = Engine.load(folder, device), -(-len(sources) // MAX_PAIRS)
    card = engine.decoder.card
    metric = bleu_metric(card.text.target_lang, tokenize)
    engine = replace(engine, memory=engine.memory.hiding(zip(sources, references, strict=True)), splits=True)
    sources, references = sources[::step], references[::step]
    units = [Unit([source]) for source in sources]
    if card.decode.beam_size == "auto":
        results = _narrowest_search(engine, units, references, metric)
        decode = card.decode.model_copy(update={"beam_size": engine.decoder.beam_size})
        card = card.model_copy(update={"decode": decode, "wide_beam": WIDE_BEAM})
    else:
        results = engine.translate_units(units)
    texts = _texts(results)

    paragraphs = [line for line, source in enumerate(sources) if len(sentences([source], card.text.source_lang)) > 1]
    splits = True
    if len(paragraphs) >= MIN_PARAGRAPHS:
        whole = replace(engine, splits=False).translate([sources[line] for line in paragraphs])
        wanted = [[references[line] for line in paragraphs]]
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


def _narrowest_search(engine: Engine, units: list[Unit], references: list[str], metric: BLEU) -> list[Outcome]:
    """Leaves the engine with that beam, and returns its translations."""
    engine.decoder.beam_size = engine.decoder.wide_beam = WIDE_BEAM
    wide = engine.translate_units(units)
    wanted = metric.corpus_score(_texts(wide), [references]).score
    for beam in (1, 2):
        engine.decoder.beam_size = beam
        narrow = engine.translate_units(units)
        found = compare(metric, _texts(narrow), _texts(wide), references)
        if wanted - found.baseline <= TOLERANCE or found.p_value >= SIGNIFICANCE:
            return narrow
    engine.decoder.beam_size = WIDE_BEAM
    return wide


def _texts(outcomes: list[Outcome]) -> list[str]:
    return [text_of(each.parts) for each in outcomes]
