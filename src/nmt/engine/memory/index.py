"""Finding the most similar of many segments.

Similarity is 1 minus the edit distance in words, over the longer length. A sign counts as a word, and letter case
does not count.
"""

import zlib
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

# A stand-in is one word. Memories store what `hashed_words` gives, so a change here needs a new name for that column.
_WORD = regex.compile(r"\[\d+\]|[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|\S", regex.V1)
ALMOST_EQUAL = 0.99  # the similarity of segments that differ only in case or spacing
_FIRST_CHARACTER, _CHARACTERS = 0xE000, 0x110000 - 0xE000


class Effort(NamedTuple):
    postings: int
    """The most that are read for one query, from its rarest words and word pairs on."""
    candidates: int


THOROUGH, QUICK = Effort(150_000, 300), Effort(3000, 30)


class Index:
    """An inverted index of words and word pairs narrows the segments down, and the edit distance decides."""

    def __init__(self, words: list[bytes], text: Callable[[int], str], effort: Effort = THOROUGH) -> None:
        """For each row, its `hashed_words` and its text."""
        self._effort = effort
        self._text, self._words = text, np.frombuffer(b"".join(words), "<u4")
        self._lengths = np.fromiter(map(len, words), np.int32, len(words)) // 4
        self._starts = np.cumsum(self._lengths) - self._lengths
        features, rows = _features(self._words, self._lengths)
        postings = np.sort(features.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64))
        postings = postings[np.diff(postings, prepend=np.uint64(0)) != 0]
        self._features, self._rows = (postings >> np.uint64(32)).astype(np.uint32), postings.astype(np.int32)

    def best(
        self, queries: list[str], at_least: float, hidden: np.ndarray | None = None, not_equal: bool = False
    ) -> list[tuple[int, float] | None]:
        """For each query, a row and its similarity. `hidden` marks rows that must not be found."""
        each = (np.frombuffer(words, "<u4") for words in hashed_words(queries))
        return [self._best(query, own, at_least, hidden, not_equal) for query, own in zip(queries, each, strict=True)]

    def _best(
        self, query: str, words: np.ndarray, at_least: float, hidden: np.ndarray | None, not_equal: bool
    ) -> tuple[int, float] | None:
        features = np.unique(_features(words, np.array([len(words)]))[0])
        starts, ends = (np.searchsorted(self._features, features, side) for side in ("left", "right"))
        order = np.argsort(ends - starts, kind="stable")
        postings, candidates = self._effort
        order = order[: max(1, np.searchsorted(np.cumsum((ends - starts)[order]), postings))]
        found = np.concatenate([self._rows[:0], *(self._rows[starts[each] : ends[each]][:postings] for each in order)])
        rows, shared = _counted(found, len(self._lengths))
        longer, shorter = (extreme(self._lengths[rows], len(words)) for extreme in (np.maximum, np.minimum))
        possible = (shorter >= at_least * longer) & (True if hidden is None else ~hidden[rows])
        rows, promise = rows[possible], ((shared + 0.1 * shorter) / longer)[possible]
        if len(rows) > candidates:
            rows = rows[_most_promising(promise, candidates)]
        if not len(rows):
            return None
        scores = process.cdist(
            [_as_string(words)], self._strings(rows), scorer=Levenshtein.normalized_similarity, dtype=np.float64
        )[0]
        for place in np.flatnonzero(scores == 1):
            is_equal = self._text(int(rows[place])) == query
            scores[place] = 0 if not_equal else 1 if is_equal else ALMOST_EQUAL
        if scores.max() < at_least:
            return None
        # Of equally similar segments, the one that is spelt most alike, and then the newest.
        ties = np.sort(rows[scores == scores.max()])[-20:].tolist()
        return max(ties, key=lambda row: (fuzz.ratio(query, self._text(row)), row)), float(scores.max())

    def _strings(self, rows: np.ndarray) -> list[str]:
        lengths = self._lengths[rows]
        ends = np.cumsum(lengths)
        joined = _as_string(
            self._words[np.repeat(self._starts[rows] - (ends - lengths), lengths) + np.arange(ends[-1])]
        )
        return [joined[end - length : end] for end, length in zip(ends.tolist(), lengths.tolist(), strict=True)]


def nearest_others(texts: list[str], rows: slice, at_least: float) -> list[int | None]:
    """For each of these rows, another text that is close to it, if a quick search finds one."""
    index = Index(hashed_words(texts), texts.__getitem__, QUICK)
    return [found and found[0] for found in index.best(texts[rows], at_least, not_equal=True)]


def _counted(rows: np.ndarray, total: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and how often each occurs. Sorting is quicker only where they are few among all."""
    if 4 * len(rows) < total:
        return np.unique(rows, return_counts=True)
    counts = np.bincount(rows)
    present = np.flatnonzero(counts > 0)
    return present, counts[present]


def _most_promising(promise: np.ndarray, count: int) -> np.ndarray:
    """Their places. Of equal ones the last are taken, where `argpartition` would go by the processor's instructions."""
    least = np.partition(promise, -count)[-count]
    better, equal = np.flatnonzero(promise > least), np.flatnonzero(promise == least)
    return np.concatenate([better, equal[len(better) - count :]])


def hashed_words(texts: Iterable[str]) -> list[bytes]:
    """Four bytes for each word."""
    hashed = cache(lambda word: zlib.crc32(word.encode()).to_bytes(4, "little"))
    return [b"".join(map(hashed, _WORD.findall(text.lower()))) for text in texts]


def _features(words: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word and each pair of neighbours, with its row."""
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    together = rows[1:] == rows[:-1]
    pairs = (words[:-1] * np.uint32(0x9E3779B1) + words[1:])[together]
    return np.concatenate([words, pairs]), np.concatenate([rows, rows[1:][together]])


def _as_string(words: np.ndarray) -> str:
    """One character for each word, which is what rapidfuzz compares fastest."""
    return (words % np.uint32(_CHARACTERS) + np.uint32(_FIRST_CHARACTER)).astype("<u4").tobytes().decode("utf-32-le")
