"""What dev settles for a chosen model: how wide to search, whether to cut paragraphs, and how confident to be."""

from dataclasses import replace
from pathlib import Path

from sacrebleu.metrics import BLEU, CHRF

from nmt.engine.decode import confidence
from nmt.engine.metrics.metric import Segments
from nmt.engine.metrics.scoring import SacreMetric, bleu_metric
from nmt.engine.model.card import CARD
from nmt.engine.text.segment import text_of
from nmt.engine.text.sentences import sentences
from nmt.engine.text.units import Unit
from nmt.engine.translation.engine import Engine

MAX_PAIRS = 1000
MIN_PARAGRAPHS = 20
WIDE_BEAM = 4
# A narrower search is measurably worse if it loses more BLEU than this, and is unlikely to do so by chance.
TOLERANCE, SIGNIFICANCE = 0.3, 0.1


def tune(folder: Path, sources: list[str], references: list[str], tokenize: str, device: str) -> None:
    settle_search(folder, sources, references, tokenize, device)
    calibrate(folder, sources, references, device)


def _on_dev(
    folder: Path, sources: list[str], references: list[str], device: str
) -> tuple[Engine, list[str], list[str]]:
    """The engine, and a sample of the pairs."""
    engine, step = Engine.load(folder, device), -(-len(sources) // MAX_PAIRS)
    return engine.for_scoring(zip(sources, references, strict=True)), sources[::step], references[::step]


def settle_search(folder: Path, sources: list[str], references: list[str], tokenize: str, device: str) -> None:
    """Write into the model's card the beam for `auto`, and whether paragraphs are cut into sentences."""
    engine, sources, references = _on_dev(folder, sources, references, device)
    engine, card = replace(engine, splits=True), engine.decoder.card
    metric = bleu_metric(card.text.target_lang, tokenize)
    if card.decode.beam_size == "auto":
        _narrow_search(engine, sources, references, metric)
        decode = card.decode.model_copy(update={"beam_size": engine.decoder.beam_size})
        card = card.model_copy(update={"decode": decode, "wide_beam": WIDE_BEAM})
    lines = [line for line, source in enumerate(sources) if len(sentences([source], card.text.source_lang)) > 1]
    splits = True
    if len(lines) >= MIN_PARAGRAPHS:
        paragraphs, wanted = [sources[line] for line in lines], [[references[line] for line in lines]]
        cut = metric.corpus_score(engine.hypotheses(paragraphs), wanted).score
        whole = metric.corpus_score(replace(engine, splits=False).hypotheses(paragraphs), wanted).score
        splits = cut >= whole
    card.model_copy(update={"engine": card.engine.model_copy(update={"splits_paragraphs": splits})}).save(folder / CARD)


def calibrate(folder: Path, sources: list[str], references: list[str], device: str) -> None:
    """Write into the model's card the weights of its confidence."""
    engine, sources, references = _on_dev(folder, sources, references, device)
    card, rows, scores = engine.decoder.card, [], []
    outcomes = engine.translate_units([Unit([source]) for source in sources])
    for outcome, reference in zip(outcomes, references, strict=True):
        if len(outcome.features) == 1 and outcome.features[0]:  # one sentence, from the model
            rows.append(outcome.features[0])
            scores.append(CHRF().sentence_score(text_of(outcome.parts), [reference]).score / 100)
    skills = card.engine.model_copy(update={"confidence": confidence.calibrate(rows, scores)})
    card.model_copy(update={"engine": skills}).save(folder / CARD)


def _narrow_search(engine: Engine, sources: list[str], references: list[str], metric: BLEU) -> None:
    """Leaves the engine with the narrowest beam that is not measurably worse."""
    engine.decoder.beam_size = engine.decoder.wide_beam = WIDE_BEAM
    bleu, wide = SacreMetric("BLEU", metric), Segments(engine.hypotheses(sources), [references])
    wanted = bleu.score(wide)
    for beam in (1, 2):
        engine.decoder.beam_size = beam
        narrow = Segments(engine.hypotheses(sources), [references])
        if wanted - bleu.score(narrow) <= TOLERANCE or bleu.p_value(narrow, wide) >= SIGNIFICANCE:
            return
    engine.decoder.beam_size = WIDE_BEAM
