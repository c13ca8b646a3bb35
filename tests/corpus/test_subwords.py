import re

import polars as pl
import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st
from projects import toy_pairs
from tokens import sentence

from nmt.corpus.subwords import Encoder, learn
from nmt.model.vocabulary import Vocabulary
from nmt.system.errors import NmtError
from nmt.text.normalize import prepare_lines

TEXTS = [pl.Series(side) for side in zip(*toy_pairs(300), strict=True)]
MODEL = learn(TEXTS, 350)
PROCESSOR = sentencepiece.SentencePieceProcessor(model_proto=MODEL)


@given(st.lists(st.text() | st.text("red dog\u00a0ß，"), min_size=1), st.booleans())
def test_encoding_by_words_gives_sentencepieces_own_ids(lines, normalize):
    lines = prepare_lines(lines, normalize)
    side = Encoder(Vocabulary(PROCESSOR, PROCESSOR), "source", len(PROCESSOR)).encode(pl.Series(lines))
    assert [sentence(side, index) for index in range(len(lines))] == PROCESSOR.encode(lines)


def test_characters_that_training_never_saw_come_back_unchanged():
    assert len(PROCESSOR) == 350
    assert PROCESSOR.decode(PROCESSOR.encode("red 猫，（ｆ）🙂")) == "red 猫，（ｆ）🙂"


def test_the_sizes_that_the_messages_offer_work():
    with pytest.raises(NmtError, match="too large") as large:
        learn(TEXTS, 5000)
    assert learn(TEXTS, int(re.search(r"Set it to (\d+)", str(large.value))[1]))
    with pytest.raises(NmtError, match="too small") as small:
        learn(TEXTS, 270)
    assert learn(TEXTS, int(re.search(r"above (\d+)", str(small.value))[1]) + 1)
