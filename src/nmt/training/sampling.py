"""Subword sampling: training sees some pieces as two shorter ones, as in BPE-dropout (Provilkov et al. 2020).

It works on ids, so the corpus is tokenized only once.
"""

import re

import numpy as np

from nmt.corpus.tokens import Integers, Side, Tokens
from nmt.model.vocabulary import Vocabulary
from nmt.training.batches import MIN_ROW_WIDTH

WHOLE = -1
_MARK = re.compile(r"<.+>|>>.+<<")  # bytes, control symbols and language tags, which do not spell their own text


def halves(vocabulary: Vocabulary, vocab_size: int) -> Integers:
    """[piece, 2]: the pieces that spell each one, or WHOLE. Only the first `vocab_size` are trained and count.

    Of several cuts it takes the one whose parts BPE learnt first.
    """
    ids = {
        piece: index
        for index, piece in enumerate(vocabulary.pieces[:vocab_size])
        if not _MARK.fullmatch(piece) and piece not in vocabulary.prefix
    }
    table = np.full((vocab_size, 2), WHOLE)
    for piece, index in ids.items():
        cuts = [(piece[:at], piece[at:]) for at in range(1, len(piece)) if piece[:at] in ids and piece[at:] in ids]
        if cuts:
            first = min(cuts, key=lambda cut: max(ids[part] if len(part) > 1 else 0 for part in cut))
            table[index] = [ids[part] for part in first]
    return table


def sampled(tokens: Tokens, pairs: Integers, table: Integers, share: float, random: np.random.RandomState) -> Tokens:
    """These pairs alone, with `share` of the pieces that have halves split into them."""

    def split(side: Side) -> Side:
        lengths = side.lengths[pairs]
        owner = np.repeat(np.arange(len(pairs)), lengths)
        ids = side.ids[(side.starts[pairs] - np.cumsum(lengths) + lengths)[owner] + np.arange(len(owner))]
        cut = (table[ids, 0] != WHOLE) & (random.random_sample(len(ids)) < share)
        grown = lengths + np.bincount(owner[cut], minlength=len(pairs))
        fits = grown <= max(MIN_ROW_WIDTH - 1, lengths.max())  # so that the batch needs no wider rows
        parts = np.where((cut & fits[owner])[:, None], table[ids], np.stack([ids, np.full(len(ids), WHOLE)], 1))
        return Side.of(parts[parts != WHOLE], np.where(fits, grown, lengths))

    return Tokens(split(tokens.source), split(tokens.target), tokens.source_stretch)
