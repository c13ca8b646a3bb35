import os
from collections import Counter

import numpy as np
import pytest

from nmt.engine.formats.base import decoding
from nmt.pipeline.corpus import shuffling


@pytest.fixture
def shuffle(save, tmp_path):
    save("in.en", "".join(f"source {number}\n" for number in range(3000)))
    save("in.de", "".join(f'"Ziel" {number}\n' for number in range(3000)))

    def shuffle(seed=1, corpora=((3000, 1.0),)):
        shuffling.shuffle(tmp_path / "in", tmp_path / "out", ("en", "de"), list(corpora), seed)
        order = [int(line.split()[1]) for line in (tmp_path / "out.en").read_text().splitlines()]
        assert (tmp_path / "out.de").read_text() == "".join(f'"Ziel" {number}\n' for number in order)
        return order

    return shuffle


def test_it_is_a_full_permutation_that_only_the_seed_decides(shuffle, monkeypatch):
    order = shuffle()
    assert sorted(order) == list(range(3000))
    assert abs(np.corrcoef(order, range(3000))[0, 1]) < 0.06
    assert shuffle(seed=2) != order
    monkeypatch.setattr(shuffling, "PILE_BYTES", 20_000)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 5000)
    assert shuffle() == order


def test_weights_repeat_or_sample_a_corpus(shuffle):
    counts = Counter(shuffle(corpora=[(1000, 2.5), (0, 3.0), (1000, 1.0), (1000, 0.25)]))
    parts = [Counter(counts[number] for number in range(start, start + 1000)) for start in (0, 1000, 2000)]
    assert parts == [{2: 500, 3: 500}, {1: 1000}, {0: 750, 1: 250}]


@pytest.mark.integration
def test_the_data_stages_give_the_same_bytes_on_one_core_as_on_all(project):
    checksums = "sh", "-c", "find data -type f | sort | xargs sha256sum"
    before = project.run(*checksums)
    project.run("taskset", "-c", str(min(os.sched_getaffinity(0))), "dvc", "repro", "--force", "tokenize")
    assert project.run(*checksums) == before


@pytest.mark.parametrize(
    ("new", "old_share", "wanted"), [(100, 0.5, 900), (10, 0.5, 200), (600, 0.5, 600), (0, 0.5, 0)]
)
def test_a_warm_start_repeats_new_pairs_within_limits_and_keeps_the_old(new, old_share, wanted):
    old = np.arange(1000) >= new
    counts = shuffling.emphasize(np.ones(1000, np.int64), old, old_share, np.random.RandomState(1))
    assert (counts[~old].sum(), counts[old].sum()) == (wanted, 1000 - new)
