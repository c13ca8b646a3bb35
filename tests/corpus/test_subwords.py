import re
from collections import Counter

import polars as pl
import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st
from projects import toy_pairs
from tokens import sentence

from nmt.engine.model.vocabulary import Vocabulary
from nmt.engine.text.normalize import prepare_lines
from nmt.pipeline.corpus import subwords
from nmt.pipeline.corpus.subwords import Encoder, count_words, learn
from nmt.system.errors import NmtError

TEXTS = [pl.Series(side) for side in zip(*toy_pairs(300), strict=True)]
COUNTS = count_words(TEXTS)
MODEL = learn(COUNTS, 350)
PROCESSOR = sentencepiece.SentencePieceProcessor(model_proto=MODEL)


@given(st.lists(st.text() | st.text("red dog\u00a0ß，"), min_size=1), st.booleans(), st.integers(0, 8))
def test_encoding_by_words_gives_sentencepieces_own_ids_whichever_words_are_common(lines, normalize, common):
    lines = prepare_lines(lines, normalize)
    counts = count_words([pl.Series(lines[:common] * 2, dtype=pl.String)])
    side = Encoder(Vocabulary(PROCESSOR, PROCESSOR), "source", len(PROCESSOR), counts).encode(pl.Series(lines))
    assert [sentence(side, index) for index in range(len(lines))] == PROCESSOR.encode(lines)


def test_common_words_that_share_a_slot_keep_their_own_ids():
    lines = [f"red {number} dog{number}" for number in range(3000)]
    counts = count_words([pl.Series(lines)] * 2)
    side = Encoder(Vocabulary(PROCESSOR, PROCESSOR), "source", len(PROCESSOR), counts).encode(pl.Series(lines))
    assert [sentence(side, index) for index in range(len(lines))] == PROCESSOR.encode(lines)


def test_words_are_counted_over_all_chunks(monkeypatch):
    monkeypatch.setattr(subwords, "MAX_WORDS", 10)
    expected = Counter(word for texts in TEXTS for text in texts for word in text.split())
    counts = count_words(texts[start : start + 7] for texts in TEXTS for start in range(0, len(texts), 7))
    assert counts.rows() == sorted(expected.items(), key=lambda item: (-item[1], item[0]))[:10]


def test_characters_that_training_never_saw_come_back_unchanged():
    assert len(PROCESSOR) == 350
    assert PROCESSOR.decode(PROCESSOR.encode("red 猫，（ｆ）🙂")) == "red 猫，（ｆ）🙂"


def test_the_sizes_that_the_messages_offer_work():
    with pytest.raises(NmtError, match="too large") as large:
        learn(COUNTS, 5000)
    assert learn(COUNTS, int(re.search(r"Set it to (\d+)", str(large.value))[1]))
    with pytest.raises(NmtError, match="too small") as small:
        learn(COUNTS, 270)
    assert learn(COUNTS, int(re.search(r"above (\d+)", str(small.value))[1]) + 1)
