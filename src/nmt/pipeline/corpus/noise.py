"""Text as people type it: in capitals, in Title Case, with typos, or without its final stop.

`evaluate` scores dev in each form. Training gets copies of some pairs in all but capitals, which the engine never shows
to a model. Only plain words change.
"""

import random
import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
import regex

from nmt.engine.decode.prompts import match_context
from nmt.pipeline.project.params.schema import Augment

Pair = tuple[str, str]
Change = Callable[[str, str, random.Random], Pair]

LONGER_WORD = 5  # letters
TYPO_SHARE = 0.1  # of the longer words
_BEFORE, _LETTERS, _AFTER = r"""(?<![^\s(“„"'])""", r"[^\W\d_]+", r"""(?=[)”“"'.,;:!?]*(?:\s|$))"""
_PLAIN_WORD = re.compile(_BEFORE + _LETTERS + _AFTER)
_JOINED_WORDS = re.compile(rf"{_BEFORE}{_LETTERS}(?:[-'’]{_LETTERS})*{_AFTER}")
_STOP = re.compile(r"(?<![.\d]) ?[.。]$")
_NO_PROSE = r"[<>{}%$⟦\\`&|]"  # between such signs, even a plain word may belong to a code


def _changed_words(text: str, change: Callable[[str], str]) -> str:
    return _PLAIN_WORD.sub(lambda found: change(found[0]), text)


def in_capitals(source: str, target: str, _: random.Random) -> Pair:
    return _JOINED_WORDS.sub(lambda found: found[0].upper(), source), target


def in_title_case(source: str, target: str, _: random.Random) -> Pair:
    return _changed_words(source, lambda word: word.title() if word.islower() else word), target


def with_typos(source: str, target: str, chance: random.Random) -> Pair:
    def misspelt(word: str) -> str:
        return _swapped(word, chance) if len(word) >= LONGER_WORD and chance.random() < TYPO_SHARE else word

    return _changed_words(source, misspelt), target


def _with_more_typos(source: str, target: str, chance: random.Random) -> Pair:
    """A word that the target has too stays, or the model would learn to respell names."""

    def misspelt(word: str) -> str:
        if len(word) < LONGER_WORD or chance.random() > 3 * TYPO_SHARE or word in target:
            return word
        place = chance.randrange(1, len(word))
        return _swapped(word, chance) if chance.random() < 0.7 else word[:place] + word[place + 1 :]

    return _changed_words(source, misspelt), target


def _swapped(word: str, chance: random.Random) -> str:
    place = chance.randrange(1, len(word) - 1)
    return word[:place] + word[place + 1] + word[place] + word[place + 2 :]


def without_stop(source: str, target: str, _: random.Random) -> Pair:
    return (_STOP.sub("", source), _STOP.sub("", target)) if _STOP.search(source) else (source, target)


# By their names in the scores and under `augment`.
VARIANTS: dict[str, Change] = {
    "capitals": in_capitals,
    "title_case": in_title_case,
    "typos": with_typos,
    "no_stop": without_stop,
}
_IN_TRAINING = VARIANTS | {"typos": _with_more_typos}


def with_copies(pairs: pl.DataFrame, shares: Augment, patterns: Sequence[str], seed: Sequence[int]) -> pl.DataFrame:
    """The pairs, and after them the copies. Those have no near match, and any further column as it was."""
    draws, parts = np.random.RandomState(seed), [pairs]
    chance = random.Random(int(draws.randint(2**31)))
    for name, share in ((name, share) for name, share in shares if share):
        chosen = pairs.filter(draws.random_sample(len(pairs)) < share)
        chosen = chosen.with_columns(pl.col("source").str.split(match_context("")).list.first())
        chosen = chosen.filter(~pl.col("source").str.contains(_NO_PROSE))
        change = _IN_TRAINING[name]
        copies = [
            (source, target) if any(regex.search(each, source) for each in patterns) else change(source, target, chance)
            for source, target in chosen.select("source", "target").iter_rows()
        ]
        changed = pl.DataFrame(copies, {"source": pl.String, "target": pl.String}, orient="row")
        parts.append(chosen.with_columns(changed).filter(changed["source"] != chosen["source"]))
    return pl.concat(parts)
