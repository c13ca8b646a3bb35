import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import toy_pairs
from sentencepiece import SentencePieceProcessor
from tokens import sentence

from nmt.corpus.subwords import count_words, learn
from nmt.corpus.tokens import Side, Tokens
from nmt.model.vocabulary import PieceList, Vocabulary
from nmt.training.batches import row_widths
from nmt.training.sampling import WHOLE, halves, sampled

TEXTS = [text for pair in toy_pairs(300) for text in pair]
PROCESSOR = SentencePieceProcessor(model_proto=learn(count_words([pl.Series(TEXTS)]), 400))
TABLE = halves(Vocabulary(PROCESSOR, PROCESSOR), 400)


def corpus(texts):
    encoded = PROCESSOR.encode(texts)
    side = Side.of(np.array([each for ids in encoded for each in ids], "<u2"), list(map(len, encoded)))
    return Tokens(side, side)


@given(st.lists(st.lists(st.sampled_from([*TEXTS[:20], "ü€"]), max_size=25), min_size=1, max_size=9), st.floats(0, 1))
def test_sampling_keeps_the_text_and_the_width_of_the_rows(sentences, share):
    texts = [" ".join(parts) for parts in sentences]
    tokens, pairs = corpus(texts), np.arange(len(texts))[::-2]
    found = sampled(tokens, pairs, TABLE, share, np.random.RandomState(1))
    for side in (found.source, found.target):
        spelt = [PROCESSOR.decode([int(each) for each in sentence(side, index)]) for index in range(len(pairs))]
        assert spelt == [texts[pair] for pair in pairs]
    assert row_widths(found, slice(None)).max() == row_widths(tokens, pairs).max()


def test_it_splits_its_share_of_the_pieces_and_each_side_on_its_own():
    tokens = corpus(TEXTS)
    found = sampled(tokens, np.arange(len(TEXTS)), TABLE, 0.2, np.random.RandomState(1))
    divisible = (TABLE[tokens.source.ids, 0] != WHOLE).sum()
    for side in (found.source, found.target):
        assert (len(side.ids) - len(tokens.source.ids)) / divisible == pytest.approx(0.2, abs=0.02)
    assert (found.source.lengths != found.target.lengths).any()


def test_marks_the_prefix_and_untrained_pieces_take_no_part():
    pieces = ["<unk>", "<s>", "</s>", "<", "s>", "a", "b", "ab", "ba", "abb", "bc", "c"]
    table = halves(Vocabulary(PROCESSOR, PROCESSOR, PieceList(pieces=pieces, prefix=["ba"])), len(pieces) - 1)
    found = {pieces[index]: [pieces[part] for part in parts] for index, parts in enumerate(table) if parts[0] != WHOLE}
    assert found == {"ab": ["a", "b"], "abb": ["ab", "b"]}


@pytest.mark.slow
def test_a_run_has_the_same_samples_on_any_number_of_ranks(untrained):
    untrained.set({"train.max_steps": 6, "train.precision": "float32", "model.dropout": 0})
    runs = []
    for share, workers in ((0.0, 1), (0.2, 1), (0.2, 2)):
        untrained.set({"train.subword_sampling": share, "cluster.workers": workers})
        shutil.rmtree(untrained.root / ".nmt/runs", ignore_errors=True)
        untrained.run("nmt", "stage", "train")
        runs.append([(record.target_tokens, record.loss) for record in untrained.last_checkpoint().history()])
    plain, one, two = np.array(runs)
    assert (one[:, 0] > plain[:, 0]).all()
    np.testing.assert_allclose(one, two, rtol=1e-3)
