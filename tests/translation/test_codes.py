"""Every code of a source stands in its translation once, unchanged and properly nested, whatever the model does."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from engines import engine, word_for_word
from hangs import within_cpu_seconds
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import nmt
from nmt.metrics.codes import codes_intact
from nmt.system.errors import NmtError
from nmt.text.markup import Format, Syntax
from nmt.translation.decoder import Hypothesis

TEXT, HTML, XML = map(Syntax, Format)
PLACEHOLDERS = [
    "%s", "%d", "%1$s", "%(n)d", "%.2f", "%1", "%PRODUCTNAME", "{name}", "{0}", "{}",
    "{{x}}", "${HOME}", "$(ARG1)", "$user",
    "https://a.example/x_1?y=2", "me@a.example", "/usr/share/doc", r"C:\Temp\a.txt", "😀", "👩‍💻",
]  # fmt: skip
FIND = re.compile("<[^<>]*>|" + "|".join(map(re.escape, sorted(PLACEHOLDERS, key=len, reverse=True))))
JUNK = [
    "rot",
    "Hund",
    ",",
    ".",
    "%",
    "%s",
    "%x",
    "{",
    "}",
    "{y}",
    "<b>",
    "</i>",
    "<",
    "&",
    "$",
    "[1]",
    "[1]",
    "[2]",
    "[9]",
    "😀",
    "\n",
    "‖",
]
atoms = st.sampled_from(["red", "dog sees", "fish.", "Two birds,", "<x/>", "<br/>", *PLACEHOLDERS])
segments = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner, min_size=2, max_size=4).map(" ".join)
        | st.tuples(st.sampled_from(["b", "i", "a"]), inner).map(lambda pair: f"<{pair[0]}>{pair[1]}</{pair[0]}>")
    ),
    max_leaves=14,
)


def bad_model(seed):
    chance = random.Random(seed)

    def answer(text):
        pieces = [
            chance.choice(["", " ", " "]) + chance.choice(JUNK + text.split()) for _ in range(chance.randrange(12))
        ]
        ends, width = tuple(np.cumsum(list(map(len, pieces))).tolist()), len(text) + 1
        attention = np.random.RandomState(seed).rand(len(pieces), width) if pieces and seed % 2 else None
        return Hypothesis("".join(pieces), -1, False, attention, tuple(range(1, width + 1)), ends)

    return answer


def assert_codes_survive(source, translation, syntax):
    wanted, found = FIND.findall(source), FIND.findall(translation)
    assert Counter(found) == Counter(wanted), translation
    assert codes_intact(source, translation, syntax), translation
    unnumbered = ("%s", "%d", "%.2f", "{}")
    assert [code for code in found if code in unnumbered] == [code for code in wanted if code in unnumbered]
    etree.fromstring(
        f"<root>{translation if syntax is not TEXT else ''.join(re.findall('<[^<>]*>', translation))}</root>"
    )


@settings(max_examples=600)
@given(segments, st.integers(0, 10**6), st.sampled_from([TEXT, HTML, XML]), st.booleans())
def test_codes_survive_a_deliberately_bad_model(source, seed, syntax, stand_ins):
    (result,) = engine(bad_model(seed), stand_ins=stand_ins).translate([source], syntax)
    assert_codes_survive(source, result.text, syntax)


crowded = st.lists(
    st.sampled_from(["<b>red</b>", "<b>red</b> ", "<i>a</i>", "<i><b>red</b> red</i> ", "<x/>", "red ", ", "]),
    min_size=20,
    max_size=80,
).map("".join)


@given(crowded, st.integers(0, 10**6))
def test_codes_survive_repeated_words_and_more_tags_than_words(source, seed):
    with within_cpu_seconds(20):
        (result,) = engine(bad_model(seed)).translate([source], XML)
    assert_codes_survive(source, result.text, XML)


@pytest.mark.parametrize("piece", ["<span>a</span>", "<b>Save</b> ", '<a href="x">a link</a>, ', "<b>a</b>,", "a <x/>"])
@pytest.mark.parametrize("answer", [str.upper, lambda text: "Wort"])
def test_a_thousand_tags_are_placed(piece, answer):
    with within_cpu_seconds(20):
        (result,) = engine(answer).translate([piece * 1000], XML)
    assert_codes_survive(piece * 1000, result.text, XML)


@pytest.fixture(scope="module")
def translator(trained):
    return nmt.Translator(trained.root / "models/selected")


@given(segments)
def test_codes_survive_a_real_model_that_never_saw_one(translator, source):
    assert_codes_survive(source, translator.translate([source], format="xml")[0], XML)


GERMAN = word_for_word(
    Open="Öffnen",
    the="die",
    file="Datei",
    files="Dateien",
    Close="Schließen",
    Printer="Drucker",
    now="jetzt",
    Save="Speichern",
)


@pytest.mark.parametrize(
    ("source", "wanted", "syntax"),
    [
        ("Open <b>the file</b>.", "Öffnen <b>die Datei</b>.", TEXT),
        (" \tOpen the\nfile \n", " \tÖffnen die\nDatei \n", TEXT),
        ("Open:\n\nthe file", "Öffnen:\n\ndie Datei", TEXT),
        ("Open &lt;b&gt; &amp; Close", "Öffnen &lt;b&gt; &amp; Schließen", TEXT),
        ("Open &lt;b&gt; &amp;amp; 1 &lt; 2", "Öffnen &lt;b&gt; &amp;amp; 1 &lt; 2", HTML),
        ("Open <code>the file</code> now", "Öffnen <code>the file</code> jetzt", HTML),
        (
            'Open <span translate="no">the <b>file</b></span>',
            'Öffnen <span translate="no">the <b>file</b></span>',
            HTML,
        ),
        ("<p>Open</p>\n<p>the file</p>", "<p>Öffnen</p>\n<p>die Datei</p>", HTML),
        (
            "{n, plural, one {# file} other {# <b>files</b>}} now",
            "{n, plural, one {# Datei} other {# <b>Dateien</b>}} jetzt",
            TEXT,
        ),
        ("~Close", "S~chließen", TEXT),
        ("_Printer", "_Drucker", TEXT),
        ("Sa_ve", "_Speichern", TEXT),
        ('the file is "<"&MAX(A1)', 'die Datei is "<"&MAX(A1)', TEXT),
        ("the file A1&B1", "die Datei A1&B1", TEXT),
        ("the file sheet1_name", "die Datei sheet1_name", TEXT),
        ("OPEN THE FILE", "ÖFFNEN DIE DATEI", TEXT),
        ("100% the file_name", "100% die Datei_name", TEXT),
    ],
)
def test_the_text_around_codes_is_translated(source, wanted, syntax):
    assert engine(GERMAN).translate([source], syntax)[0].text == wanted


def test_a_sentence_reaches_the_model_whole_and_a_paragraph_in_sentences():
    own = engine(GERMAN)
    own.translate(["Ask <b>Dr. Smith</b> for %s. <i>He left. Call</i> me."], TEXT)
    assert own.decoder.inputs == ["Ask Dr. Smith for [1].", "He left.", "Call me."]


def test_a_pair_of_tags_follows_its_words(translator):
    assert translator.translate(["red dog <b>sees</b> two <i>blue fish</i>"]) == [
        "rot Hund zwei <i>blau Fisch</i> <b>sieht</b>"
    ]


def test_a_users_own_pattern_is_a_code(trained):
    translator = nmt.Translator(trained.root / "models/selected", patterns=[r"@@\w+@@"])
    assert translator.translate(["red dog sees @@user@@ blue fish"])[0].count("@@user@@") == 1
    with pytest.raises(NmtError, match="no regular expression"):
        nmt.Translator(trained.root / "models/selected", patterns=["("])


@pytest.mark.parametrize("line", ["<b>" * 99 + "a" + "</b>" * 99, "{n, select, other {" * 30 + "a" + "}}" * 30])
def test_nesting_past_the_limit_is_refused(line):
    with pytest.raises(NmtError, match="nested more than"):
        engine(GERMAN).translate([line], TEXT)
