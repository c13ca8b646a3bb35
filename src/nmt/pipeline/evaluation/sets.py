"""Scoring a model on held-out sets, as it ships and by itself."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import polars as pl
from sacrebleu.metrics import BLEU

from nmt.engine.decode.checks import changed_numbers
from nmt.engine.memory.memory import MIN_MATCH, Memory
from nmt.engine.metrics.metric import Segments
from nmt.engine.metrics.scoring import Metrics, Scores, bleu_metric
from nmt.engine.model.card import CARD
from nmt.engine.text.doubts import Cause, doubts_of
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.units import Outcome, Unit
from nmt.engine.translation.engine import Engine, Translation
from nmt.pipeline.corpus.codes import codes_intact, has_codes, without_tags
from nmt.pipeline.corpus.tokens import evenly_spaced
from nmt.pipeline.evaluation.figures import EngineFigures, MatchBand, Tally
from nmt.pipeline.evaluation.robustness import PAIRS, Robustness
from nmt.system.progress import Progress, say
from nmt.system.settings import rare
from nmt.system.storage import Record, sha256, write_lines

SCORES = "scores.json"
LINES_AT_ONCE = 500
TAGGED_EXAMPLES = 3
BAND_EDGES = (1.0, 0.85, 0.7, MIN_MATCH, 0.0)
XML = Syntax(Format.XML)


class Tagged(NamedTuple):
    line: int
    source: str
    hypothesis: str
    reference: str


class Results(Record):
    version: int = 2
    model: str
    """The sha256 of the card of the model that was scored."""
    beam_size: int
    test: dict[str, Scores]
    guard: dict[str, Scores] = {}
    before: dict[str, Scores] = {}
    """Of the model that training started from. This and `engine` go by `test/NAME` or `guard/NAME`."""
    engine: dict[str, EngineFigures] = {}
    tagged: dict[str, list[Tagged]] = rare({})
    """For each test set, some of its segments that have tags."""
    robustness: Robustness | None = rare(None)


@dataclass(frozen=True)
class TranslatedSet:
    hypotheses: list[str]
    """Without tags."""
    alone: list[str]
    """The same, without the memory."""
    figures: EngineFigures
    tagged: list[Tagged]


def _translate(engine: Engine, lines: list[tuple[str, Syntax]], label: str) -> list[Outcome]:
    done: dict[tuple[str, Syntax], Outcome] = {}
    distinct = list(dict.fromkeys(lines))
    with Progress(label, len(distinct), "lines") as progress:
        for start in range(0, len(distinct), LINES_AT_ONCE):
            part = distinct[start : start + LINES_AT_ONCE]
            done.update(zip(part, engine.translate_units([Unit.of(*line) for line in part]), strict=True))
            progress.advance(len(part))
    return [done[line] for line in lines]


def _lines_of(pairs: pl.DataFrame) -> list[tuple[str, Syntax]]:
    rows = pairs.iter_rows(named=True)
    return [(row["source_xml"], XML) if row.get("source_xml") else (row["source"], Syntax()) for row in rows]


def _plain(translations: list[Translation], lines: list[tuple[str, Syntax]]) -> list[str]:
    return [
        without_tags(each.text, XML) if syntax is XML else each.text
        for each, (_, syntax) in zip(translations, lines, strict=True)
    ]


def hypotheses_of(engine: Engine, pairs: pl.DataFrame, label: str) -> list[str]:
    """Those of `translate_set`, without the further translating that its figures need."""
    engine, lines = engine.for_scoring(pairs.select("source", "target").iter_rows()), _lines_of(pairs)
    outcomes = _translate(engine, lines, f"translating {label}")
    return _plain([Translation.of(outcome, *line) for outcome, line in zip(outcomes, lines, strict=True)], lines)


def translate_set(engine: Engine, pairs: pl.DataFrame, metric: BLEU, label: str) -> TranslatedSet:
    """A source that has inline codes is translated with them. The set is hidden from the memory."""
    engine = engine.for_scoring(pairs.select("source", "target").iter_rows())
    lines = _lines_of(pairs)
    outcomes, references = _translate(engine, lines, f"translating {label}"), pairs["target"].to_list()
    results = [Translation.of(outcome, *line) for outcome, line in zip(outcomes, lines, strict=True)]

    def bleu(hypotheses: list[str], rows: list[int]) -> float:
        return float(metric.corpus_score([hypotheses[row] for row in rows], [[references[row] for row in rows]]).score)

    helped = [line for line, each in zip(lines, results, strict=True) if each.origin != "model"]
    bare = replace(engine, memory=Memory(engine.memory.preparation))
    alone = {
        line: Translation.of(outcome, *line)
        for line, outcome in zip(helped, _translate(bare, helped, f"{label}, without the memory"), strict=True)
    }
    hypotheses = _plain(results, lines)
    own = _plain([alone.get(line, each) for line, each in zip(lines, results, strict=True)], lines)
    bands = []
    for high, low in pairwise((2.0, *BAND_EDGES)) if engine.memory.tables else ():
        if rows := [row for row, each in enumerate(results) if low <= (each.match or 0) < high]:
            bands.append(
                MatchBand(similarity=low, segments=len(rows), bleu=bleu(hypotheses, rows), model_bleu=bleu(own, rows))
            )
    coded = [
        (line, syntax, each) for (line, syntax), each in zip(lines, results, strict=True) if has_codes(line, syntax)
    ]
    terms = [
        term.is_used(text)
        for source, text in zip(pairs["source"], hypotheses, strict=True)
        for term in engine.glossary.find(source)
    ]
    figures = EngineFigures(
        model_bleu=bleu(own, list(range(len(lines)))),
        with_codes=len(coded),
        codes_intact=sum(codes_intact(line, each.text, syntax) for line, syntax, each in coded),
        terms=len(terms),
        terms_used=sum(terms),
        bands=bands,
        carried=_carried(engine, lines, results),
        untranslated=_untranslated(pairs["source"].to_list(), outcomes),
    )
    return TranslatedSet(hypotheses, own, figures, _tagged(pairs, results))


def segments_of(pairs: pl.DataFrame, hypotheses: list[str]) -> Segments:
    return Segments(hypotheses, [pairs["target"].to_list()], pairs["source"].to_list())


def _tagged(pairs: pl.DataFrame, results: list[Translation]) -> list[Tagged]:
    """Evenly spaced, without a look at their translations."""
    found = [
        Tagged(line, row["source_xml"], result.text, row.get("target_xml") or row["target"])
        for line, (row, result) in enumerate(zip(pairs.iter_rows(named=True), results, strict=True), 1)
        if row.get("source_xml")
    ]
    return [found[place] for place in evenly_spaced(len(found), TAGGED_EXAMPLES)]


def _untranslated(sources: list[str], outcomes: list[Outcome]) -> float:
    """In percent of the sources' characters."""
    left = sum(len(source) * outcome.untranslated for source, outcome in zip(sources, outcomes, strict=True))
    return 100 * left / max(1, sum(map(len, sources)))


def _carried(engine: Engine, lines: list[tuple[str, Syntax]], results: list[Translation]) -> dict[str, Tally]:
    tallies = {kind: Tally() for kind in ("tags", "placeholders", "numbers", "terms")}

    def count(kind: str, is_kept: bool, is_guessed: bool = False) -> None:
        tallies[kind].segments += 1
        tallies[kind].kept += is_kept
        tallies[kind].guessed += is_kept and is_guessed

    for (line, syntax), result in zip(lines, results, strict=True):
        guesses = [each.subject for each in doubts_of(result.warnings, Cause.GUESSED_PLACE)]
        for kind, tags in (("tags", True), ("placeholders", False)):
            if has_codes(line, syntax, tags):
                is_guessed = any(has_codes(each, Syntax(patterns=syntax.patterns), tags) for each in guesses)
                count(kind, codes_intact(line, result.text, syntax, tags), is_guessed)
        source, text = (without_tags(side, syntax) for side in (line, result.text))
        if changed_numbers(source, ""):
            count("numbers", not changed_numbers(source, text))
        if terms := engine.glossary.find(source):
            is_guessed = bool(doubts_of(result.warnings, Cause.GUESSED_TERM))
            count("terms", all(term.is_used(text) for term in terms), is_guessed)
    return {kind: tally for kind, tally in tallies.items() if tally.segments}


def evaluate(
    model: Path,
    sets: dict[str, pl.DataFrame],
    dev: pl.DataFrame,
    folder: Path,
    metrics: Metrics,
    tokenize: str,
    device: str,
    start: Path | None = None,
) -> Results:
    """`sets` go by `test/NAME` or `guard/NAME`. Each test set's hypotheses are kept in `folder`, beside the scores."""
    engine = Engine.load(model, device)
    card = engine.decoder.card
    language, bleu = card.text.target_lang, bleu_metric(card.text.target_lang, tokenize)
    results = Results(model=sha256(model / CARD), beam_size=card.beam_size, test={})
    starting = Engine.load(start, device) if start else None
    after, before = {}, {}
    for key, pairs in sets.items():
        split, name = key.split("/")
        translated = translate_set(engine, pairs, bleu, name)
        after[key], results.engine[key] = segments_of(pairs, translated.hypotheses), translated.figures
        if split == "test":
            write_lines(folder / f"{name}.{language}", translated.hypotheses)
            results.tagged = results.tagged | {name: translated.tagged}
        if starting:
            before[key] = segments_of(pairs, hypotheses_of(starting, pairs, f"{name}, with the starting model"))
    for metric in metrics.values():
        metric.prepare([*after.values(), *before.values()])
    for key, segments in after.items():
        split, name = key.split("/")
        getattr(results, split)[name] = scores = Scores.of(metrics, segments)
        say(f"{name}: {scores}")
    results.before = {key: Scores.of(metrics, segments) for key, segments in before.items()}
    sample = dev[evenly_spaced(len(dev), PAIRS)].select("source", "target").rows()
    results.robustness = Robustness.of(replace(engine, memory=Memory(engine.memory.preparation)), sample, tokenize)
    results.save(folder / SCORES)
    return results
