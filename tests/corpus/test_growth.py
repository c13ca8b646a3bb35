"""A starting model's vocabulary grows to spell a new corpus."""

import numpy as np
import pytest
import safetensors.numpy
from published import write_marian

from nmt.engine.model.architecture import UNKNOWN, WEIGHTS
from nmt.engine.model.vocabulary import Vocabulary
from nmt.pipeline.corpus.growth import grow
from nmt.pipeline.corpus.sources.models import named_model
from nmt.pipeline.project.layout import Project

WORDS = {"{x}": 3, "Öl": 1, "a<b\\c~": 2, "漢": 9, "reddog": 50, "red": 5}, {"Äpfel": 4, "rotHund": 50, "{x}": 3}


@pytest.fixture(params=["published", "own"])
def start(request, tmp_path):
    if request.param == "own":
        return request.getfixturevalue("trained").root / "models/selected"
    return named_model(Project(tmp_path), str(write_marian(tmp_path / "marian")), ("en", "de")).folder


def test_every_character_can_be_spelt_and_old_pieces_keep_their_rows(start, tmp_path):
    old, before = Vocabulary.load(start), safetensors.numpy.load_file(start / WEIGHTS)
    grown, after = grow(old, before, WORDS, 20)
    (tmp_path / "saved").mkdir()
    grown.save(tmp_path / "saved")
    new = Vocabulary.load(tmp_path / "saved")
    for speller, words in zip((new.source, new.target), WORDS, strict=True):
        for word in words:
            pieces = speller.encode(word, out_type=str)
            assert all(new.ids.get(piece, UNKNOWN) != UNKNOWN for piece in pieces), word
            assert speller.decode(pieces) == word
    rows = [new.ids[piece] for piece in old.pieces]
    np.testing.assert_array_equal(after["embedding"][rows], before["embedding"])

    assert new.source.encode("reddog", out_type=str) == ["▁reddog"]
    parts = before["embedding"][[old.ids[piece] for piece in old.source.encode("reddog", out_type=str)]].mean(0)
    row = after["embedding"][new.ids["▁reddog"]]
    assert row @ parts / np.linalg.norm(row) / np.linalg.norm(parts) > 0.95
