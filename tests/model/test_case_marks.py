import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt.engine.model.case_marks import CAPITAL, CAPITALS, LITERAL, marked, restored
from nmt.engine.model.vocabulary import Vocabulary

HARD = f"aAbBiIİıßẞǅǆǄΣσςΐŉﬁ\u0301\u0345Ⅷⓐ中ก 1_-'.{CAPITAL}{CAPITALS}{LITERAL}"
TEXTS = st.text(HARD, max_size=12) | st.text(max_size=12)


@settings(max_examples=1500)
@given(TEXTS, st.integers(0, 20))
@example("iPhone STRAßE İstanbul ǅungla ΟΔΟΣ McDonald's", 3)
def test_any_text_comes_back_exactly_wherever_it_is_cut(text, cut):
    shown = marked(text)
    assert "".join(restored([shown[:cut], shown[cut:]])) == text


def test_every_letter_comes_back_alone_doubled_and_inside_a_word():
    letters = [each for each in map(chr, range(0x20000)) if each.swapcase() != each or each.istitle()]
    text = " ".join(f"{each} {each}{each} a{each}b A{each}" for each in letters)
    assert restored([marked(text)]) == [text]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Save the FILE", f"{CAPITAL} save the {CAPITALS} file"),
        ("iPhone (OK)", f"i{CAPITAL}phone ({CAPITALS}ok)"),
        ("文件 ไฟล์", "文件 ไฟล์"),
    ],
)
def test_capitals_become_marks(text, shown):
    assert marked(text) == shown


@given(TEXTS)
def test_whatever_a_model_writes_has_no_mark_left_that_it_did_not_escape(text):
    assert not {CAPITAL, CAPITALS} & set(restored([text.replace(LITERAL, "")])[0])


def test_all_spellings_share_their_pieces_and_each_piece_keeps_its_offset(trained):
    vocabulary = Vocabulary.load(trained.root / "models/selected")
    plain, title, capitals = map(vocabulary.source_pieces, ("horse", "Horse", "HORSE"))
    assert title[1:] == capitals[1:] == plain
    assert vocabulary.texts(vocabulary.source_pieces("red HORSE")) == [" red", " ", "HORSE"]
    text = f"Red iPhone, İß {CAPITAL} 文 CAT"
    assert "".join(vocabulary.texts(vocabulary.source_pieces(text))) == f" {text}"
