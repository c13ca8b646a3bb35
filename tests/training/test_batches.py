import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokens import random_tokens, sentence

from nmt.engine.model.architecture import BEGIN, END, UNKNOWN
from nmt.pipeline.training.batches import Batches, pack, row_widths, share, word_dropout
from nmt.pipeline.training.feed import repeated

LENGTHS = st.lists(st.tuples(st.integers(0, 140), st.integers(0, 140)), min_size=1, max_size=60)


@given(LENGTHS, st.integers(1, 2000), st.integers(1, 5))
def test_an_epoch_has_every_pair_once_on_any_number_of_ranks(lengths, batch_tokens, ranks):
    tokens = random_tokens(lengths)
    batches = Batches(tokens, batch_tokens, seed=1)
    steps = [batches.pairs(step + 1) for step in range(batches.steps_per_epoch)]
    assert all(len(pairs) for pairs in steps)
    seen = np.concatenate([share(tokens, pairs, rank, ranks) for pairs in steps for rank in range(ranks)])
    assert sorted(seen) == list(range(len(lengths)))


@given(LENGTHS, st.integers(1, 1000))
def test_packing_keeps_every_pair_whole(lengths, pass_tokens):
    tokens = random_tokens(lengths)
    found = []
    for rows in pack(tokens, share(tokens, np.arange(len(lengths)), 0, 1), pass_tokens):
        assert rows.source.size <= pass_tokens or len(rows.source) == 1
        for row in range(len(rows.source)):
            for pair in set(rows.target_pair[row]) - {0}:
                source, target = rows.source_pair[row] == pair, rows.target_pair[row] == pair
                labels = rows.labels[row][target].tolist()
                assert rows.target[row][target].tolist() == [BEGIN, *labels[:-1]]
                assert rows.target_position[row][target].tolist() == list(range(len(labels)))
                found.append((rows.source[row][source].tolist(), labels))
    wanted = [([*sentence(tokens.source, i), END], [*sentence(tokens.target, i), END]) for i in range(len(lengths))]
    assert sorted(found) == sorted(wanted)


@given(st.integers(1, 60), st.integers(1, 20), st.sampled_from([1, 8]))
def test_splitting_into_passes_adds_no_padding(rows, pass_rows, multiple):
    tokens = random_tokens([(60, 60)] * rows)  # a pair fills a row
    sizes = [len(each.source) for each in pack(tokens, np.arange(rows), 64 * pass_rows, multiple)]
    assert rows <= sum(sizes) < rows + multiple
    assert max(sizes) < pass_rows + multiple
    assert max(sizes) - min(sizes) <= multiple
    assert all(size and size % multiple == 0 for size in sizes)


def test_a_batch_depends_on_the_seed_and_the_step_alone():
    tokens = random_tokens(np.random.default_rng(0).integers(1, 30, (500, 2)))
    walked = Batches(tokens, 500, seed=1)
    steps = [walked.pairs(step).tolist() for step in range(1, 41)]
    assert Batches(tokens, 500, seed=1).pairs(40).tolist() == steps[-1]
    assert Batches(tokens, 500, seed=2).pairs(40).tolist() != steps[-1]
    assert len({tuple(pairs) for pairs in steps}) == 40


def test_batches_have_the_asked_size_one_length_bucket_and_little_padding():
    random = np.random.default_rng(0)
    lengths = random.gamma(2, 10, 8000).astype(int)[:, None] + random.integers(1, 4, (8000, 2))
    tokens = random_tokens(lengths)
    batches = Batches(tokens, 4096, seed=1)
    steps = [batches.pairs(step + 1) for step in range(batches.steps_per_epoch)]
    assert all(abs((tokens.target.lengths[pairs] + 1).sum() - 4096) < 250 for pairs in steps)
    assert sum(len(set(row_widths(tokens, pairs))) > 1 for pairs in steps) <= 2
    passes = [rows for pairs in steps for rows in pack(tokens, share(tokens, pairs, 0, 2), 4096)]
    assert np.mean([(rows.target_pair > 0).mean() for rows in passes]) > 0.9


def test_word_dropout_hides_its_share_of_inputs_and_no_label():
    tokens = random_tokens([(30, 30)] * 200)
    (rows,) = pack(tokens, np.arange(200), 10**6)
    hidden = word_dropout(rows, 0.2, np.random.RandomState(1))
    for before, after in ((rows.source, hidden.source), (rows.target, hidden.target)):
        assert set(after[before != after]) == {UNKNOWN}
        assert (before != after).sum() / 6000 == pytest.approx(0.2, abs=0.02)
    assert (hidden.labels == rows.labels).all()


def test_final_weights_repeat_pairs_in_proportion():
    chosen = repeated(np.array([0, 3, 0.25, 0.25, 0.25, 0.25, 1], np.float32))
    assert chosen.tolist() == [1, 1, 1, 2, 6]
