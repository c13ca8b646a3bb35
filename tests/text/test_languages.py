"""One way to match languages serves tags, headings, file names, catalogs and scoring."""

import importlib.metadata
import random
from collections import defaultdict

import polars as pl
import pytest
from corpora import read

from nmt.engine.metrics.scoring import bleu_metric
from nmt.engine.text import languages
from nmt.engine.text.languages import Match
from nmt.pipeline.frames import identify
from nmt.system.errors import NmtError


@pytest.mark.parametrize(
    ("tag", "wanted", "fit"),
    [
        ("zh-CN", "zh-Hans", Match.CLOSE),
        ("zh_TW", "zh-Hant", Match.CLOSE),
        ("zh-CHS", "zh-Hans", Match.EXACT),
        ("zh-TW", "zh-Hans", Match.NONE),
        ("zh-HK", "zh-CN", Match.NONE),
        ("zh-TW", "zh", Match.LOOSE),
        ("sr@latin", "sr-Cyrl", Match.NONE),
        ("sr_RS.UTF-8@latin", "sr-Latn", Match.CLOSE),
        ("sr", "sr-Cyrl", Match.CLOSE),
        ("nob", "no", Match.EXACT),
        ("nn", "nb", Match.NONE),
        ("en-GB", "en-US", Match.NONE),
        ("ger", "de-DE", Match.CLOSE),
    ],
)
def test_tags_match_by_language_and_likely_script(tag, wanted, fit):
    assert languages.match(tag, wanted) == fit


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("English,Traditional Chinese,Simplified Chinese", "zh-Hans"),
        ("English,Chinese (Simplified),Chinese (Traditional)", "zh-TW"),
        ("English,Chinese (Taiwan),Chinese (China)", "zh"),
        ("English,zh-TW,zh-CN", "zh-Hans"),
        ("English,Norwegian Nynorsk,Norwegian Bokmål", "nb"),
        ("English,Serbian (Cyrillic),Serbian (Latin)", "sr-Latn"),
        ("English,Portuguese (Portugal),Brazilian Portuguese", "pt-BR"),
        ("English,ID,Indonesian", "id"),
        ("English,No,Norwegian", "no"),
        ("source,id,target", "id"),
        ("English,French,German (formal)", "de"),
        ("Source text (English),Notes,Target text (German)", "de"),
    ],
)
def test_a_heading_finds_its_own_language_and_script(save, header, language):
    assert read(save("a.csv", f"{header}\nyes,wrong,right\n"), languages=("en", language)) == [("yes", "right")]


def test_id_and_no_are_languages_where_their_columns_hold_text(save):
    assert read(save("a.csv", "en,id\nThe door,Pintu itu\n"), languages=("en", "id")) == [("The door", "Pintu itu")]
    with pytest.raises(NmtError, match="`columns`"):
        read(save("a.csv", "id,en\n1,The door\n2,The wall\n"), languages=("en", "id"))


def catalog(text, language=""):
    return f'msgid ""\nmsgstr "Language: {language}\\n"\n\nmsgid "door"\nmsgstr "{text}"\n'


@pytest.mark.parametrize(
    "other",
    ["zh_Hans/LC_MESSAGES/app.po", "es_419/app.po", "pt-BR/app.po", "app.fr.po", "app_fr.po", "fil/LC_MESSAGES/de.po"],
)
def test_a_catalog_without_a_language_takes_it_from_its_path(save, tmp_path, other):
    save("all/de/LC_MESSAGES/sw.po", catalog("Tür"))
    save(f"all/{other}", catalog("wrong"))
    assert read(tmp_path / "all") == [("door", "Tür")]


def test_scripts_are_never_mixed_but_a_lone_other_script_is_read_with_a_warning(save, tmp_path, capsys):
    latin = save("all/latin.po", catalog("vrata", "sr@latin"))
    save("all/usual.po", catalog("врата", "sr"))
    assert read(tmp_path / "all", languages=("en", "sr")) == [("door", "врата")]
    assert read(tmp_path / "all", languages=("en", "sr-Latn")) == [("door", "vrata")]
    assert "Warning" not in capsys.readouterr().err
    assert read(latin, languages=("en", "sr")) == [("door", "vrata")]
    assert "sr@latin is read" in capsys.readouterr().err


def test_file_names_tell_scripts_apart(save, tmp_path):
    for name, text in (("a.en", "door"), ("a.zh_CN", "门"), ("a.zh-Hant", "門")):
        save(f"all/{name}", f"{text}\n")
    assert read(tmp_path / "all", languages=("en", "zh-Hans")) == [("door", "门")]
    assert read(tmp_path / "all", languages=("en", "zh")) == [("door", "门")]
    assert read(tmp_path / "all", languages=("en", "zh-TW")) == [("door", "門")]


@pytest.mark.parametrize(
    ("tag", "tokenizer", "joiner"),
    [("chi", "zh", ""), ("yue", "zh", ""), ("jpn", "ja-mecab", ""), ("dz", "char", " "), ("jav", "13a", " ")],
)
def test_the_script_decides_the_tokenizer_and_the_spacing(tag, tokenizer, joiner):
    assert bleu_metric(tag).tokenizer_signature.startswith(tokenizer)
    assert languages.joiner(tag) == joiner


@pytest.mark.parametrize(
    ("tag", "text"),
    [
        ("de", "Fügt eine vertikale Linie in den Dialog ein."),
        ("mk", "Вредноста мора да биде број."),
        ("pa-Arab", "ایہ فائل کھولی نئیں جا سکدی، مہربانی کر کے فیر کوشش کرو۔"),
        ("pa", "ایہ فائل کھولی نئیں جا سکدی، مہربانی کر کے فیر کوشش کرو۔"),
    ],
)
def test_the_language_filter_keeps_correct_text_and_drops_english(tag, text):
    texts = pl.Series([text, "I would like to thank the committee for its excellent work."])
    assert identify.is_other_language(texts, tag).to_list() == [False, True]


@pytest.mark.quality
def test_no_language_of_django_loses_two_percent_and_wrong_languages_still_go(monkeypatch):
    texts = defaultdict(list)
    for file in importlib.metadata.files("django"):
        if file.suffix == ".po" and not (tag := file.parts[-3]).startswith("en"):
            try:
                texts[tag] += [
                    target for source, target in read(file.locate(), languages=("en", tag)) if source != target
                ]
            except NmtError as error:
                assert "holds no" in str(error)
    pool = random.Random(0).sample([(tag, text) for tag in texts for text in texts[tag]], 600)
    wrong = {tag: pl.Series([text for other, text in pool if other[:2] != tag[:2]]) for tag in texts}
    lost = {tag: identify.is_other_language(pl.Series(own), tag).mean() for tag, own in texts.items() if own}
    assert len(lost) > 90
    assert max(lost.values()) <= 0.02, lost
    dropped = sum(identify.is_other_language(wrong[tag], tag).sum() for tag in texts)
    monkeypatch.setattr(identify, "_is_confirmed", lambda *_: True)
    assert dropped >= 0.9 * sum(identify.is_other_language(wrong[tag], tag).sum() for tag in texts)
