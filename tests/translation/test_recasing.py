import io

import pytest
from engines import engine
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from nmt.engine.decode.recasing import in_usual_case
from nmt.engine.model.vocabulary import Vocabulary

TEXT = [
    "US troops leave Germany and the weather is nice today .",
    "The troops said that it is nice in Germany , and so did NATO .",
    "NATO-led troops , NATO-wide , said (NATO) .",
    "It is a range of cells for the new border .",
]


@pytest.fixture(scope="module", params=["unigram", "bpe"])
def vocabulary(request):
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter([*TEXT, *(" ".join(line.split()[::-1]) for line in TEXT)] * 20),
        model_writer=model,
        model_type=request.param,
        vocab_size=200,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    pieces = SentencePieceProcessor(model_proto=model.getvalue())
    return Vocabulary(pieces, pieces)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("US TROOPS LEAVE GERMANY", "US troops leave Germany"),
        ("IT'S NICE. THE TROOPS AND I LEAVE NATO, B2.", "It's nice. The troops and I leave NATO, B2."),
        ("The Weather Is Nice Today.", "The weather is nice today."),
        ("The NATO Troops Leave Germany for the Border", "The NATO troops leave Germany for the border"),
    ],
)
def test_each_word_gets_the_case_that_the_vocabulary_knows(vocabulary, text, shown):
    assert in_usual_case(text, vocabulary) == shown


@pytest.mark.parametrize(
    "text",
    [
        "The New Border Troops",
        "It is the New Border Troops of Nice Today.",
        "The Troops said New Border Weather Today",
        "Leave Troops - New Border - Range Today",
        "SUM(Range; Cells; Border; Weather; Today)",
        "US",
    ],
)
def test_names_menus_and_formulas_stay(vocabulary, text):
    assert in_usual_case(text, vocabulary) == text


@given(st.text("AİẞǄΣΐ\u0345 .'B2", max_size=12))
def test_every_character_keeps_its_offset(vocabulary, ending):
    assert len(in_usual_case(text := f"TROOPS {ending}", vocabulary)) == len(text)


def test_a_model_with_case_marks_gets_title_case_as_written_and_capitals_come_back():
    own = engine(lambda text: text)
    lines = ["The Weather Is Nice Today.", "THE WEATHER IS NICE."]
    assert [each.text for each in own.translate(lines)] == lines
    assert sorted(own.decoder.inputs) == ["The Weather Is Nice Today.", "The weather is nice."]
