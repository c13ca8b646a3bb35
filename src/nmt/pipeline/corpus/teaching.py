"""Writing training pairs as the engine will show them: with stand-ins, near matches and terms."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl
import regex

from nmt.engine.decode.prompts import match_context, with_term
from nmt.engine.memory.memory import Memory, Preparation, entries_of
from nmt.engine.model.settings import EngineSettings
from nmt.pipeline.corpus.cleaning.counts import BACK_TRANSLATED

MATCH_SHARE = 0.9  # of the pairs that have a match; the rest keep the model good without one
TERM_SHARE = 0.2
LEXICON_PAIRS = 100_000
MIN_DICE = 0.4
_TERM = r"\p{L}[\p{L}\p{M}]{3,}"


class Teacher:
    def __init__(self, settings: EngineSettings, normalize: bool, train: Iterable[pl.DataFrame], seed: int) -> None:
        """`train` has the real training pairs. They alone serve as matches, so no held-out text reaches training."""
        self._settings, self._preparation = settings, Preparation(normalize, tuple(settings.patterns))
        self._random = np.random.RandomState(seed)
        self._memory, self._lexicon = (
            Memory(self._preparation),
            Lexicon(pl.DataFrame(schema={"source": pl.String, "target": pl.String})),
        )
        if settings.matches or settings.terms:
            pairs = pl.concat(train)
            if settings.matches:
                self._memory = self._memory.with_entries(
                    entries_of([pairs.to_dict(as_series=False)], self._preparation)
                )
            if settings.terms and len(pairs):
                self._lexicon = Lexicon(pairs.gather_every(-(-len(pairs) // LEXICON_PAIRS)))

    def masked(self, pairs: pl.DataFrame) -> pl.DataFrame:
        if not self._settings.stand_ins:
            return pairs
        rows = []
        for marked, target in pairs.iter_rows():
            mark = BACK_TRANSLATED * marked.startswith(BACK_TRANSLATED)
            masked = self._preparation.pair(marked.removeprefix(mark), target)
            rows.append((mark + masked[0].text, masked[1].text))
        return pl.DataFrame(rows, pairs.schema, orient="row")

    def taught(self, pairs: pl.DataFrame) -> pl.DataFrame:
        pairs, sources = self.masked(pairs), []
        matches = self._memory.near(pairs["source"].str.strip_prefix(BACK_TRANSLATED).to_list(), not_equal=True)
        for (source, target), match in zip(pairs.iter_rows(), matches, strict=True):
            if self._random.random_sample() < TERM_SHARE:
                source = self._lexicon.annotated(source, target, self._random)
            sources.append(
                source + match_context(match) if match and self._random.random_sample() < MATCH_SHARE else source
            )
        return pairs.with_columns(source=pl.Series(sources, dtype=pl.String))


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
