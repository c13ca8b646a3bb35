"""Sentences of different lengths share a batch, and threads share a decoder, with no change in the result."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from projects import toy_pairs

from nmt.engine.decode import decoder as module
from nmt.engine.decode.decoder import Decoder, Query
from nmt.engine.translation.engine import Engine


@pytest.fixture
def decoder(trained):
    return Decoder(trained.root / "models/selected", "cpu", None)


def best(decoder, texts):
    return [(found[0].text, found[0].is_cut) for found in decoder.search(list(map(Query, texts)))]


def test_a_longer_neighbour_does_not_lift_a_sentences_limit(decoder, monkeypatch):
    monkeypatch.setattr(module, "LENGTH_MARGIN", 0)
    decoder.card.text.length_ratio, decoder.card.text.longest_source, decoder.workers = 0.5, 100, 1
    short = "red dog sees two blue fish"
    (alone,) = best(decoder, [short])
    assert alone[1]
    searches, search = [], decoder._search
    monkeypatch.setattr(
        decoder, "_search", lambda sources, **how: searches.append(len(sources)) or search(sources, **how)
    )
    assert best(decoder, [" ".join([short] * 6), short, short])[1:] == [alone, alone]
    assert searches == [3, 2]  # those that ran over are searched again together


def test_threads_get_what_one_thread_gets(decoder):
    sources = [source for source, _ in toy_pairs(64, seed=4)]
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda start: best(decoder, sources[start : start + 4]), range(0, 64, 4))
    assert [each for part in parts for each in part] == best(decoder, sources)


@pytest.mark.parametrize("penalty", [0.0, 0.6, 1.0])
def test_a_hypothesis_has_the_mean_log_probability_of_its_subwords_and_its_end(decoder, penalty):
    decoder.card.decode = decoder.card.decode.model_copy(update={"length_penalty": penalty})
    found = decoder.search([Query("red dog")])[0][0]
    source, target = decoder.vocabulary.source_pieces("red dog"), found.text.strip()
    (scored,) = decoder._engine.score_batch([source], [decoder.vocabulary.target_pieces(target)])
    assert found.log_probability == pytest.approx(sum(scored.log_probs) / len(scored.log_probs), rel=0.02)


def test_only_a_sentence_that_fails_a_check_gets_the_wide_beam(trained, monkeypatch):
    engine, searches = Engine.load(trained.root / "models/selected", with_memory=False), []
    engine.decoder.beam_size, engine.decoder.wide_beam, search = 1, 4, engine.decoder.search

    def noting(queries):
        found = search(queries)
        searches.extend((query.text, len(each)) for query, each in zip(queries, found, strict=True))
        return found

    monkeypatch.setattr(engine.decoder, "search", noting)
    good, bad = "red dog sees two blue fish", "red dog sees 4711 blue fish"
    engine.translate([good, bad])
    assert searches[:3] == [(good, 1), (bad, 1), (bad, 4)]
    assert good not in dict(searches[1:])
