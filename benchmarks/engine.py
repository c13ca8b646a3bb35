"""Codes, matches, terms, confidence and speed of the fine-tuned t5-small.

It needs the run `published` of fine_tuning.py. A paragraph is new if its source is not in the memory.
"""

import csv
import os
import re
import statistics
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import pairwise
from operator import truediv
from pathlib import Path
from timeit import timeit

import polars as pl
from fine_tuning import LIBREOFFICE, trained_model
from harness import CORPORA, aligned_pairs, bleu, in_turn, pairs_in, run_parts, spread
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import CHRF

from nmt.engine.decode.decoder import Query
from nmt.engine.memory.glossary import Glossary
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.masking import mask
from nmt.engine.text.segment import pairs_of
from nmt.engine.translation.engine import Engine, Translation
from nmt.pipeline.corpus.codes import codes_intact, has_codes, without_tags
from nmt.system import machine

TEXT, HTML, XML = map(Syntax, (Format.TEXT, Format.HTML, Format.XML))
BANDS = (1.01, 0.85, 0.7, 0.5, 0)
MARKUP_EVERY, INTERFACE_STRINGS, TERM_PARAGRAPHS, SPEED_EVERY = 5, 1000, 300, 3
# A second opinion on the codes, which shares nothing with the engine's parser.
CODE = re.compile(r"</?[a-z][^<>]*>|%PRODUCT[A-Z]+|\$\(\w+\)|%\d")
MODEL = os.environ.get("NMT_BENCHMARK_MODEL")  # a model folder, in place of the fine-tuned t5-small
Pairs = list[tuple[str, str]]


@cache
def enclosed(line: str, syntax: Syntax) -> list[tuple[str, str]]:
    """Each opening tag, with the text up to its closing tag."""
    masked = mask(syntax.parse(line))
    offsets = {tag.code: tag.offset for tag in masked.tags}
    pairs = sorted(pairs_of(list(offsets)).items(), key=lambda pair: offsets[pair[0]])
    return [(opening.text, masked.text[offsets[opening] : offsets[closing]].strip()) for opening, closing in pairs]


def engine(with_memory: bool = True) -> Engine:
    return Engine.load(Path(MODEL) if MODEL else trained_model("published"), with_memory=with_memory)


_done: dict[tuple[bool, Syntax, str], Translation] = {}


def translated(lines: list[str], syntax: Syntax = TEXT, with_memory: bool = True) -> list[Translation]:
    new = [line for line in lines if (with_memory, syntax, line) not in _done]
    _done.update(
        zip(((with_memory, syntax, line) for line in new), engine(with_memory).translate(new, syntax), strict=True)
    )
    return [_done[with_memory, syntax, line] for line in lines]


def texts(pairs: Pairs, syntax: Syntax = TEXT, with_memory: bool = True) -> list[str]:
    return [each.text for each in translated([source for source, _ in pairs], syntax, with_memory)]


def targets(pairs: Pairs) -> list[str]:
    return [target for _, target in pairs]


def evenly(pairs: list, count: int) -> list:
    return pairs[:: max(1, len(pairs) // count)][:count]


@cache
def memory() -> dict[str, str]:
    return dict(pairs_in(LIBREOFFICE / "train.tmx.xz"))


@cache
def new_paragraphs() -> Pairs:
    return [pair for pair in dict(pairs_in(LIBREOFFICE / "test.tmx.xz")).items() if pair[0] not in memory()]


@cache
def interface() -> Pairs:
    return list(dict(pairs_in(LIBREOFFICE / "interface-de.tar.xz")).items())


def codes() -> None:
    markup = [pair for stem in ("eurlex", "glossary") for pair in aligned_pairs(f"markup/dev-{stem}")]
    for label, pairs, syntax, count in (
        ("test.html.en", aligned_pairs("libreoffice/test.html"), HTML, None),
        ("markup", markup[::MARKUP_EVERY], XML, None),
        ("interface", interface(), TEXT, INTERFACE_STRINGS),
    ):
        pairs = [pair for pair in pairs if has_codes(pair[0], syntax)]
        pairs, intact = evenly(pairs, count or len(pairs)), 0
        for (source, _), text in zip(pairs, texts(pairs, syntax), strict=True):
            if codes_intact(source, text, syntax) and Counter(CODE.findall(source)) == Counter(CODE.findall(text)):
                intact += 1
            else:
                print(f"  broken: {source!r} → {text!r}")
        print(f"{label}: all codes intact in {intact:,} of {len(pairs):,} segments")


def tags() -> None:
    tagged = [pair for pair in aligned_pairs("libreoffice/test.html") if "<" in pair[0]]
    new = [pair for pair in tagged if without_tags(pair[0], HTML) not in memory()]
    for label, pairs in (("all tagged segments", tagged), ("the new ones", new)):
        plain = [(without_tags(source, HTML), without_tags(target, HTML)) for source, target in pairs]
        with_tags = texts(pairs, HTML)
        stripped, contents = [without_tags(text, HTML) for text in with_tags], []
        for text, reference in zip(with_tags, targets(pairs), strict=True):
            ours, theirs = enclosed(text, HTML), enclosed(reference, HTML)
            for tag in dict(theirs):  # equal tags are paired in their order, where both sides have as many
                found, wanted = ([content for each, content in side if each == tag] for side in (ours, theirs))
                contents += zip(found, wanted, strict=True) if len(found) == len(wanted) else []
        print(
            f"{label}, {len(pairs)}: BLEU {bleu(stripped, targets(plain)):.2f} with tags, "
            f"{bleu(texts(plain), targets(plain)):.2f} given plain; chrF "
            f"{CHRF().corpus_score([each for each, _ in contents], [targets(contents)]).score:.1f} inside "
            f"{len(contents)} tag pairs, {CHRF().corpus_score(stripped, [targets(plain)]).score:.1f} of whole segments"
        )


def matches() -> None:
    """The bands come from a search of the whole memory, not from the engine's index."""
    pairs, known = new_paragraphs(), targets(list(memory().items()))
    words = [[re.findall(r"\w+|\S", source.lower()) for source in side] for side in (dict(pairs), memory())]
    table = process.cdist(*words, scorer=Levenshtein.normalized_similarity, workers=-1)
    systems = {
        "with matches": texts(pairs),
        "without": texts(pairs, with_memory=False),
        "the copy": [known[row] for row in table.argmax(1)],
    }
    for high, low in (*pairwise(BANDS), (BANDS[0], 0.5)):
        rows = [row for row, best in enumerate(table.max(1)) if low <= round(float(best), 5) < high]
        scores = (
            f"{label} {bleu([own[row] for row in rows], [pairs[row][1] for row in rows]):.2f}"
            for label, own in systems.items()
        )
        print(f"{low} to {min(1, high)}, {len(rows)} paragraphs: {', '.join(scores)}")


def terms() -> None:
    """As in Dinu et al., a line is given only the terms that its reference uses."""
    news, by_line = aligned_pairs("newstest/newstest2017"), defaultdict(list)
    with (CORPORA / "terms/iate.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            by_line[news[int(row["line"]) - 1]].append((row["en"], row["de"]))
    short = [(re.sub("[~_]", "", source), re.sub("[~_]", "", target)) for source, target in interface()]
    catalog = Glossary(
        pair for pair in short if all(re.fullmatch(r"\w{4,}( \w+){0,2}", side) for side in pair) and pair[0] != pair[1]
    )
    drawn = {
        (source, target): found
        for source, target in new_paragraphs()
        if (found := [(source[t.start : t.end], t.target) for t in catalog.find(source) if t.target in target])
    }
    for label, given in (("IATE", by_line), ("interface", dict(evenly(list(drawn.items()), TERM_PARAGRAPHS)))):
        pairs = list(given)
        with ThreadPoolExecutor(machine.core_count()) as pool:
            guided = list(pool.map(_with_terms, pairs, given.values()))
        for name, own in (("without", texts(pairs)), ("with", guided)):
            used = [
                term.lower() in text.lower()
                for text, entries in zip(own, given.values(), strict=True)
                for term in targets(entries)
            ]
            print(
                f"{label}, {len(pairs)} lines, {name} the glossary: {statistics.fmean(used):.1%} of {len(used)} terms "
                f"letter for letter, BLEU {bleu(own, targets(pairs)):.2f}"
            )


def _with_terms(pair: tuple[str, str], entries: Pairs) -> str:
    return replace(engine(), glossary=Glossary(entries)).translate([pair[0]], TEXT)[0].text


def confidence() -> None:
    pairs = new_paragraphs()
    results = zip(translated(list(dict(pairs))), targets(pairs), strict=True)
    rows = [(each.confidence, CHRF().sentence_score(each.text, [target]).score / 100) for each, target in results]
    table = pl.DataFrame(rows, ["confidence", "chrf"], orient="row")
    spearman = table.select(pl.corr("confidence", "chrf", method="spearman")).item()
    print(
        f"{len(rows)} new paragraphs: Spearman {spearman:.2f}; "
        f"mean confidence {table['confidence'].mean():.2f}, mean chrF {table['chrf'].mean():.2f}"
    )


def speed() -> None:
    """Plain decoding is the search alone, on the same paragraphs without their tags."""
    tagged = list(dict(aligned_pairs("libreoffice/test.html")[::SPEED_EVERY]))
    queries = [Query(without_tags(line, HTML)) for line in tagged]
    headings = [pair for pair in interface() if all(re.fullmatch(r"\w{4,} \w+", side) for side in pair)]
    full = replace(engine(), glossary=Glossary(headings))
    full.translate(tagged[:10], HTML)  # builds the memory's index
    plain, whole = in_turn(
        {
            "plain": lambda: timeit(lambda: full.decoder.search(queries), number=1),
            "whole": lambda: timeit(lambda: full.translate(tagged, HTML), number=1),
        }
    ).values()
    print(
        f"{len(tagged)} paragraphs with tags, the memory and {len(headings)} terms: "
        f"{spread(map(truediv, plain, whole), '.2f')} of plain decoding's speed, which is "
        f"{spread((len(tagged) / each for each in plain), '.1f')} paragraphs a second"
    )


PARTS = {part.__name__: part for part in (speed, matches, confidence, tags, terms, codes)}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
