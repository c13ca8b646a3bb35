"""Every code of a source stands in its translation once, unchanged and properly nested, whatever the model does."""

import html
import re
from collections import Counter

import pytest
from engines import bad_model, engine, word_for_word
from hangs import within_cpu_seconds
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import nmt
from nmt.engine.text.markup import Format, Syntax
from nmt.pipeline.corpus.codes import codes_intact
from nmt.system.errors import NmtError

TEXT, HTML, XML = map(Syntax, Format)
PLACEHOLDERS = [
    "%s", "%d", "%1$s", "%(n)d", "%.2f", "%1", "%PRODUCTNAME", "{name}", "{0}", "{}",
    "{{x}}", "${HOME}", "$(ARG1)", "$user",
    "https://a.example/x_1?y=2", "me@a.example", "/usr/share/doc", r"C:\Temp\a.txt", "😀", "👩‍💻",
]  # fmt: skip
FIND = re.compile("<[^<>]*>|" + "|".join(map(re.escape, sorted(PLACEHOLDERS, key=len, reverse=True))))
atoms = st.sampled_from(["red", "dog sees", "fish.", "Two birds,", "<x/>", "<br/>", *PLACEHOLDERS])
segments = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner, min_size=2, max_size=4).map(" ".join)
        | st.tuples(st.sampled_from(["b", "i", "a"]), inner).map(lambda pair: f"<{pair[0]}>{pair[1]}</{pair[0]}>")
    ),
    max_leaves=14,
)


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
        ("Close fil_e", "Schli_eßen Datei", TEXT),
        ('the file is "<"&MAX(A1)', 'die Datei is "<"&MAX(A1)', TEXT),
        ("the file A1&B1", "die Datei A1&B1", TEXT),
        ("the file sheet1_name", "die Datei sheet1_name", TEXT),
        ("OPEN THE FILE", "ÖFFNEN DIE DATEI", TEXT),
        ("100% the file_name", "100% die file_name", TEXT),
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


@pytest.mark.parametrize(
    "code",
    [
        *"%02x %5u %3ld %ls %*2$d %<count>d %<PRIu64> %qs %1% %#@files@ %hours% :attribute $t(a.b) && ✌🏽".split(),
        *["%(file name)s", "{ -brand-name }", "<%= x %>", "<?php echo $a->b; ?>", ":ref:`the-file`"],
    ],
)
@pytest.mark.parametrize("syntax", [TEXT, HTML])
def test_a_programs_code_is_hidden_from_the_model_and_comes_back_whole(code, syntax):
    code = html.escape(code, quote=False) if syntax is HTML and code[0] != "<" else code
    own = engine(str.upper)
    assert own.translate([f"open {code} now"], syntax)[0].text == f"OPEN {code} NOW"
    assert re.fullmatch(r"open (\[1\] )?now", own.decoder.inputs[0])


@pytest.mark.parametrize("name", ["max_size", "user_id", "User_id", "__init__", "setup.py", "getValue", "iPhone", "~5"])
@pytest.mark.parametrize("line", ["Set {} now", "{}", "{} file"])
def test_a_name_stays_as_it_is(name, line):
    shouting = engine(lambda text: re.sub("[_~]", "", text).upper())
    assert shouting.translate([line.format(name)])[0].text == line.upper().format(name)


@pytest.mark.parametrize("scrap", ["[1-", "[N1]", "[1", "1]", "[ 1 ]", "[1] [2", "[1] ]"])
def test_no_scrap_of_a_stand_in_is_left(scrap):
    assert engine(lambda text: f"Hallo {scrap} Freund").translate(["Hello %s friend"])[0].text == "Hallo %s Freund"
    assert engine(lambda text: f"Hallo {scrap} Freund").translate(["Hello friend"])[0].text == "Hallo Freund"


def test_brackets_of_the_source_are_no_scraps():
    assert engine(GERMAN).translate(["Open [A1] or [2-5] %s"])[0].text == "Öffnen [A1] or [2-5] %s"


@pytest.mark.parametrize(
    ("language", "wanted"),
    [
        ("de", "=0 {jetzt} one {Die Datei} other {# Dateien}"),
        ("ja", "=0 {jetzt} other {# Dateien}"),
        ("pl", "=0 {jetzt} one {Die Datei} few {# Dateien} many {# Dateien} other {# Dateien}"),
        ("ru", "=0 {jetzt} one {# Dateien} few {# Dateien} many {# Dateien} other {# Dateien}"),
    ],
)
def test_an_icu_plural_gets_the_target_languages_categories(language, wanted):
    own = engine(lambda text: GERMAN(text).replace("The", "Die"), target_lang=language)
    assert own.translate(["{n, plural, =0 {now} one {The file} other {# files}}"])[0].text == f"{{n, plural, {wanted}}}"
