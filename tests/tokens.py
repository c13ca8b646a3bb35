"""Random tokenized corpora."""

import numpy as np

from nmt.pipeline.corpus.tokens import Side, Tokens


def random_tokens(lengths, vocab_size=400, seed=0):
    """`lengths` has each pair's source and target length."""
    random = np.random.default_rng(seed)
    return Tokens(*(Side.of(random.integers(3, vocab_size, side.sum()), side) for side in np.array(lengths).T))


def sentence(side, index):
    return side.ids[side.starts[index] :][: side.lengths[index]].tolist()
