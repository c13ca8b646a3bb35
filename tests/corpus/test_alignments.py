import numpy as np
import tensorflow as tf

from nmt.engine.decode.prompts import MATCH_SIGN
from nmt.pipeline.corpus import alignments
from nmt.pipeline.corpus.alignments import AlignmentTable
from nmt.pipeline.corpus.tokens import Side, Tokens
from nmt.pipeline.training.batches import Rows, pack
from nmt.pipeline.training.network.guidance import pulls

WORDS, SIGN = 40, 99
PIECES = [*map(str, range(SIGN)), MATCH_SIGN]


def tokens_of(sources, targets):
    return Tokens(*(Side.of(np.concatenate(side), np.array(list(map(len, side)))) for side in (sources, targets)))


def corpus(count):
    """Piece n translates to n + WORDS, and the words come in any order."""
    random = np.random.default_rng(0)
    sources = [3 + random.choice(WORDS, random.integers(2, 7), replace=False) for _ in range(count)]
    return sources, [random.permutation(each) + WORDS for each in sources]


def test_the_table_finds_each_pieces_translation_and_nothing_in_a_near_match(tmp_path):
    sources, targets = corpus(1500)
    with_matches = [np.concatenate([source, [SIGN], target]) for source, target in zip(sources, targets, strict=True)]
    AlignmentTable.learn(tokens_of(with_matches, targets), PIECES).save(tmp_path)
    table, words = AlignmentTable.load(tmp_path), np.arange(3, 3 + WORDS)
    assert table.partners[words + WORDS, 0].tolist() == words.tolist()
    assert table.strengths[words + WORDS, 0].min() > 0.8
    assert table.partners.max() < 3 + WORDS


def test_a_larger_corpus_gives_the_table_of_its_sample(monkeypatch):
    monkeypatch.setattr(alignments, "MAX_LINKS", 5000)
    sources, targets = corpus(2000)
    small, large = (AlignmentTable.learn(tokens_of(sources[:count], targets[:count]), PIECES) for count in (500, 2000))
    np.testing.assert_equal(small._asdict(), large._asdict())


def test_one_head_is_pulled_to_the_next_pieces_source_within_its_own_pair():
    table = AlignmentTable.learn(tokens_of(*corpus(1500)), PIECES)
    tokens = tokens_of([[5, 6, 7], [5, 6]], [[47, 45, 46], [46, 45]])
    (rows,) = pack(tokens, np.arange(2), 1000)
    table, tensors = AlignmentTable(*map(tf.constant, table)), Rows(*map(tf.constant, rows))
    found = {layer: each.numpy()[0] for layer, each in pulls(4, 1, table, tensors, tf.constant(1.0)).items()}
    assert found[1][0].argmax(0)[:7].tolist() == [2, 0, 1, 3, 5, 4, 6]  # both pairs share the row
    assert found[0][3].argmax(0)[1:4].tolist() == [2, 0, 1]
    assert not found[1][1:].any()
    assert not found[1][0][rows.source_pair[0, :, None] != rows.target_pair[0]].any()
