"""Writing training pairs as the engine will show them: with stand-ins, near matches and terms."""

import multiprocessing
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import polars as pl
import regex

from nmt.engine.decode.prompts import match_context, with_term
from nmt.engine.memory.index import nearest_others
from nmt.engine.memory.memory import MIN_MATCH, Preparation
from nmt.engine.model.settings import EngineSettings
from nmt.pipeline.corpus.cleaning.counts import BACK_TRANSLATED
from nmt.pipeline.corpus.tokens import SIDES
from nmt.system import machine

MATCH_SHARE = 0.9  # of the pairs that have a match; the rest keep the model good without one
TERM_SHARE = 0.2
# These bound the work, whatever the size of the corpus.
SAMPLE_PAIRS = 100_000  # for the lexicon of terms, and of approved text for near matches
MAX_TERMS = 100_000
LOOKUPS_FOR_A_PROCESS = 5000  # fewer are done before one has started
MIN_DICE = 0.4
_TERM = r"\p{L}[\p{L}\p{M}]{3,}"
_MAY_HAVE_CODES = r"""[^\p{L}\p{Nd} .,;:!?'"()’“”„–-]|:[^ ]|www\.|  |ℹ"""


def sample_of(chunks: Iterable[pl.DataFrame], pairs: int) -> pl.DataFrame:
    """Evenly spaced, from that many pairs."""
    empty = pl.DataFrame(schema=dict.fromkeys(SIDES, pl.String))
    return pl.concat([empty, *(chunk.gather_every(-(-pairs // SAMPLE_PAIRS) or 1) for chunk in chunks)])


class Teacher:
    def __init__(
        self, settings: EngineSettings, normalize: bool, of_people: pl.DataFrame, approved: pl.DataFrame, seed: int
    ) -> None:
        """The two are samples of the training pairs, so no held-out text reaches training as a match."""
        self._settings, self._preparation = settings, Preparation(normalize, tuple(settings.patterns))
        self._random = np.random.RandomState(seed)
        self._lexicon = Lexicon(of_people) if settings.terms and len(of_people) else None
        self._matches = _near_matches(self.masked(approved)) if settings.matches else {}
        self.terms = self.matches = 0
        """How many it has written."""

    def masked(self, pairs: pl.DataFrame) -> pl.DataFrame:
        if not self._settings.stand_ins:
            return pairs
        sign = "" if self._settings.patterns else _MAY_HAVE_CODES
        places = (pairs["source"].str.contains(sign) | pairs["target"].str.contains(sign)).arg_true()
        rows = []
        for marked, target in pairs[places].iter_rows():
            mark = BACK_TRANSLATED * marked.startswith(BACK_TRANSLATED)
            masked = self._preparation.pair(marked.removeprefix(mark), target)
            rows.append((mark + masked[0].text, masked[1].text))
        changed = pl.DataFrame(rows, pairs.schema, orient="row")
        return pl.DataFrame({side: pairs[side].clone().scatter(places, changed[side]) for side in SIDES})

    def taught(self, pairs: pl.DataFrame) -> pl.DataFrame:
        pairs = self.masked(pairs)
        sources, (for_terms, for_matches) = pairs["source"].clone(), self._random.random_sample((2, len(pairs)))
        if self._lexicon:
            places = np.flatnonzero(for_terms < TERM_SHARE)[: MAX_TERMS - self.terms]
            annotated = [
                self._lexicon.annotated(source, target, self._random) for source, target in pairs[places].iter_rows()
            ]
            sources.scatter(places, pl.Series(annotated, dtype=pl.String))
            self.terms += len(places)
        if self._matches:
            found = pairs["source"].replace_strict(self._matches, default="", return_dtype=pl.String)
            contexts = found.scatter(np.flatnonzero(for_matches >= MATCH_SHARE), "")
            sources += contexts
            self.matches += int((contexts != "").sum())
        return pairs.with_columns(source=sources)


def _near_matches(pairs: pl.DataFrame) -> dict[str, str]:
    """For each source that has a near match among the others, what the model is shown of that."""
    sources, targets = (side.to_list() for side in pairs.unique("source", keep="last", maintain_order=True))
    workers = min(machine.core_count(), len(sources) // LOOKUPS_FOR_A_PROCESS) or 1
    shares, search = [slice(first, None, workers) for first in range(workers)], partial(nearest_others, sources)
    if workers == 1:
        found = [search(shares[0], MIN_MATCH)]
    else:  # the search is Python's own work, so threads would only take turns
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            found = list(pool.map(search, shares, [MIN_MATCH] * workers))
    return {
        source: match_context(targets[row])
        for share, rows in zip(shares, found, strict=True)
        for source, row in zip(sources[share], rows, strict=True)
        if row is not None
    }


class Lexicon:
    """Words that translate each other, by how often they occur in the same pairs."""

    def __init__(self, pairs: pl.DataFrame) -> None:
        def occurrences(side: str) -> pl.DataFrame:
            words = (
                pairs.select(pl.col(side).str.extract_all(_TERM).list.unique())
                .with_row_index()
                .explode(side, empty_as_null=False)
            )
            counted = words.with_columns(pl.len().over(side).alias(f"{side}_count"))
            return counted.filter(pl.col(f"{side}_count").is_between(2, max(20, len(pairs) // 50)))

        source, target = occurrences("source"), occurrences("target")
        together = source.join(target, "index").group_by("source", "target", "source_count", "target_count").len()
        dice = (2 * pl.col("len") / (pl.col("source_count") + pl.col("target_count"))).alias("dice")
        links = together.with_columns(dice).filter(pl.col("dice") >= MIN_DICE, pl.col("len") > 1)
        self._translations = defaultdict(list)
        for word, translation in links.sort("dice", "target", descending=True).select("source", "target").iter_rows():
            self._translations[word].append(translation)
        self._counts = dict(target.select("target", "target_count").unique().iter_rows())

    def annotated(self, source: str, target: str, random: np.random.RandomState) -> str:
        """Give one word its translation. Rare words are chosen, which the model cannot translate without the hint."""
        present, candidates = set(regex.findall(_TERM, target)), []
        for found in regex.finditer(_TERM, source) if self._translations else ():
            translation = next((each for each in self._translations.get(found[0], ()) if each in present), None)
            candidates += (
                [(self._counts[translation] * random.uniform(1, 4), found, translation)] if translation else []
            )
        if not candidates:
            return source
        _, found, translation = min(candidates, key=lambda each: each[0])
        # A glossary has the base form, which is mostly the shortest. So the model learns to inflect.
        base = next((translation[:-cut] for cut in (2, 1) if translation[:-cut] in self._counts), translation)
        return source[: found.start()] + with_term(found[0], base) + source[found.end() :]
