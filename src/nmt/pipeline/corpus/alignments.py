"""Which subwords translate each other, by IBM Model 1 in both directions, with a preference for the diagonal.

Training looks each batch's pairs of subwords up in this table, so nothing is stored for single sentences.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy

from nmt.engine.decode.prompts import MATCH_SIGN
from nmt.engine.model.architecture import END
from nmt.pipeline.corpus.tokens import Integers, Side, Tokens

ALIGNMENTS = "alignments.safetensors"
ROUNDS = 5
SHARPNESS = 4  # of the preference for the diagonal, as in fast_align
MAX_LINKS = 16_000_000  # between a source and a target subword. The sample ends there, whatever the corpus's size
PARTNERS = 32


class AlignmentTable(NamedTuple):
    partners: np.ndarray
    """[target piece, PARTNERS]: the source pieces that it is most often a translation of."""
    strengths: np.ndarray
    """For each of those, from 0 to 1."""
    starts_match: np.ndarray
    """For each piece, whether a near match follows it. No subword is aligned to that."""

    @classmethod
    def learn(cls, tokens: Tokens, pieces: list[str]) -> Self:
        """From the first pairs, which are a fair sample since the corpus is shuffled."""
        size, starts_match = len(pieces), np.array([MATCH_SIGN in piece for piece in pieces])
        source, target, prior, by_source, by_target = _links(tokens, starts_match)
        cells, cell = _distinct(target * size + source)
        of_target, of_source = np.divmod(cells, size)
        forward = backward = np.ones(len(cells), np.float32)
        for _ in range(ROUNDS):
            links = _shares(forward[cell] * prior, by_target) * _shares(backward[cell] * prior, by_source)
            counts = np.bincount(cell, np.sqrt(links)).astype(np.float32)
            forward, backward = _shares(counts, of_source, 1e-3), _shares(counts, of_target, 1e-3)

        strength = np.sqrt(forward * backward)
        order = np.lexsort((-strength, of_target))
        place = np.arange(len(order)) - np.searchsorted(of_target, of_target)
        best, place = order[place < PARTNERS], place[place < PARTNERS]
        partners, strengths = np.zeros((size, PARTNERS), np.int32), np.zeros((size, PARTNERS), np.float32)
        partners[of_target[best], place], strengths[of_target[best], place] = of_source[best], strength[best]
        # Rounded, so that the last bits of a processor's exp() seldom reach the file.
        return cls(partners, np.round(strengths, 3), starts_match)

    def save(self, folder: Path) -> None:
        (folder / ALIGNMENTS).write_bytes(safetensors.numpy.save(self._asdict()))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**safetensors.numpy.load_file(folder / ALIGNMENTS))


def _links(tokens: Tokens, starts_match: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each possible link: its two pieces, its prior, and the numbers of its two tokens. End marks take part."""
    sizes = (tokens.source.lengths + 1) * (tokens.target.lengths + 1)
    count = max(1, int(np.searchsorted(np.cumsum(sizes), MAX_LINKS)))
    source, source_pair, source_place = _with_ends(tokens.source, count, starts_match)
    target, target_pair, target_place = _with_ends(tokens.target, count, np.zeros_like(starts_match))
    lengths = np.bincount(source_pair)
    fan, firsts = lengths[target_pair], (np.cumsum(lengths) - lengths)[target_pair]
    by_target = np.repeat(np.arange(len(target)), fan)
    by_source = np.arange(len(by_target)) + np.repeat(firsts - (np.cumsum(fan) - fan), fan)
    prior = np.exp(-SHARPNESS * np.abs(source_place[by_source] - target_place[by_target]))
    return source[by_source], target[by_target], prior, by_source, by_target


def _with_ends(side: Side, count: int, starts_match: np.ndarray) -> tuple[Integers, Integers, np.ndarray]:
    """The first sentences' pieces up to any match, with each one's sentence and its place there from 0 to 1."""
    ends = np.cumsum(side.lengths[:count])
    ids = np.insert(side.ids[: ends[-1]].astype(np.int64), ends, END)
    sentence = np.repeat(np.arange(count), side.lengths[:count] + 1)
    signs = np.cumsum(starts_match[ids])
    is_own = (signs == np.append(0, signs[ends + np.arange(count)])[sentence]) | (ids == END)
    ids, sentence = ids[is_own], sentence[is_own]
    lengths = np.bincount(sentence)
    position = np.arange(len(ids)) - (np.cumsum(lengths) - lengths)[sentence]
    return ids, sentence, ((position + 0.5) / lengths[sentence]).astype(np.float32)


def _distinct(keys: Integers) -> tuple[Integers, Integers]:
    """As np.unique with its inverse, in a third of the time: each key carries its place through a plain sort."""
    bits = len(keys).bit_length()
    ordered = np.sort(keys.astype(np.uint64) << np.uint64(bits) | np.arange(len(keys), dtype=np.uint64))
    values, places = (ordered >> np.uint64(bits)).astype(np.int64), ordered & np.uint64(2**bits - 1)
    is_new = np.append(True, values[1:] != values[:-1])
    inverse = np.empty(len(keys), np.int64)
    inverse[places] = np.cumsum(is_new) - 1
    return values[is_new], inverse


def _shares(weights: np.ndarray, groups: Integers, damping: float = 1e-12) -> np.ndarray:
    return np.asarray(weights / (np.bincount(groups, weights) + damping).astype(np.float32)[groups])
