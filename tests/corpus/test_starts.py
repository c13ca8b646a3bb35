"""`auto` takes the published model that does best on the user's text, and none that fails to translate it."""

from types import SimpleNamespace

import polars as pl
import pytest
from engines import engine
from projects import toy_pairs

from nmt.pipeline.corpus.sources import audition, published
from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError

OPUS, BIG = "Helsinki-NLP/opus-mt-en-de", "Helsinki-NLP/opus-mt-tc-big-en-de"


@pytest.mark.parametrize(
    ("scores", "is_larger", "best"),
    [
        ({OPUS: 40, published.T5: 55}, False, published.T5),
        ({OPUS: 60, published.T5: 55}, False, OPUS),
        ({OPUS: None, BIG: 58, published.T5: 55}, False, BIG),
        ({OPUS: 56, BIG: 57, published.LARGER_T5: 59, published.T5: 55}, True, published.LARGER_T5),
    ],
)
def test_the_candidate_that_scores_best_is_taken(monkeypatch, scores, is_larger, best):
    def score(_, name):
        if scores[name] is None:
            raise NmtError(f"{name} does not translate your text.")
        return scores[name]

    monkeypatch.setattr(published, "named_model", lambda *_: SimpleNamespace(revision=None))
    monkeypatch.setattr(published, "licence_of", lambda *_: "apache-2.0")
    start = published.choose_start(Project(), ("en", "de"), score, is_larger)
    assert start.name == best
    assert all(name in start.reason for name in scores)


@pytest.mark.parametrize("repeats", [1, 20])
def test_a_model_that_only_copies_is_refused_on_short_and_on_long_text(monkeypatch, repeats):
    rows = [[f"{side} Nr{number * 7919}x " * repeats for side in pair] for number, pair in enumerate(toy_pairs(30))]
    copier = engine(str)
    monkeypatch.setattr(audition.Engine, "load", lambda *_: copier)
    found = SimpleNamespace(card=copier.decoder.card, folder=None)
    with pytest.raises(NmtError, match="does not translate your text"):
        audition.audition(found, "the copier", pl.DataFrame(rows, ["source", "target"], orient="row"))
