import unicodedata
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import toy_pairs

from nmt.engine.memory.memory_table import pair_hash
from nmt.engine.text.normalize import prepare_lines
from nmt.pipeline.corpus.chunks import read_pairs
from nmt.pipeline.corpus.cleaning.cleaner import clean_corpora
from nmt.pipeline.corpus.sources.raw import gather
from nmt.pipeline.frames.columns import normalize_texts, tidy_texts
from nmt.pipeline.frames.folding import checksums, fold, keys
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Data
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError

HELD = [("The cat sleeps.", "Die Katze schläft."), ("Fish &amp;  chips", "Fisch &amp;  Pommes")]


@pytest.fixture
def clean(save, tmp_path):
    def clean(*train, held=HELD, target_lang="de", overrides=None, **rules):
        def corpus(name, pairs):
            if not isinstance(pairs[0], tuple):
                return [str(path) for path in pairs]
            return str(save(f"{name}.tsv", "".join(f"{source}\t{target}\n" for source, target in pairs)))

        given = [corpus("held", held)] if held else []
        corpora = [corpus(f"corpus{index}", pairs) for index, pairs in enumerate(train)]
        corpora[0] = {"files": corpora[0], "clean": overrides or {}, "trust": "approved"}
        data = Data(source_lang="en", target_lang=target_lang, seed=1, train=corpora, dev=given, test=given)
        gather(Params(data=data), Project(tmp_path, home=Path()))
        manifest = clean_corpora(Project(tmp_path), Params(data=data, clean={"held_out": {"gate": 0}} | rules))
        for counts in manifest.corpora:
            for unit in ("pairs", "words", "bytes"):
                parts = [counts.kept, *counts.dropped.values()]
                assert sum(getattr(part, unit) for part in parts) == getattr(counts.read, unit)
        assert len(clean.pairs("train", target_lang)) == sum(counts.kept.pairs for counts in manifest.corpora)
        return manifest

    def pairs(stem, target_lang="de"):
        return [
            row for chunk in read_pairs(tmp_path / "data/clean" / stem, ("en", target_lang)) for row in chunk.rows()
        ]

    clean.pairs = pairs
    return clean


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (" a \u00a0\u3000 b\t", "a b"),
        ("Tom &amp;amp; Jerry&#39;s &#x20AC;&nbsp;5", "Tom & Jerry's € 5"),
        ("a&#10;b", "a b"),
        ("/?x=1&copy=2 AT&T; &notit;", "/?x=1&copy=2 AT&T; &notit;"),
        ("Zu\u00adsammen\x00 \u200b \ufeffarbeit", "Zusammen arbeit"),
        ("می\u200cخواهم，（ｆ）½", "می\u200cخواهم，（ｆ）½"),
    ],
)
def test_normalisation(text, wanted):
    assert prepare_lines([text], normalize=True) == [wanted]


@given(st.lists(st.text()))
def test_prepared_text_is_one_composed_line(lines):
    for normalize in (False, True):
        prepared = prepare_lines(lines, normalize)
        assert len(prepared) == len(lines)
        assert all(len(line.splitlines()) <= 1 and unicodedata.is_normalized("NFC", line) for line in prepared)


@given(st.lists(st.text() | st.text(" \t\xa0\x1f\u200b&#;amp10eßΣ\u0301"), min_size=1))
def test_a_corpus_is_prepared_and_folded_as_the_engine_does_it_line_by_line(lines):
    lines = ["".join(each for each in line if unicodedata.category(each) != "Cn") for line in lines]
    tidied = tidy_texts(pl.Series(lines))
    assert tidied.to_list() == prepare_lines(lines, normalize=False)
    assert normalize_texts(tidied).to_list() == prepare_lines(lines, normalize=True)
    assert checksums(keys(tidied, fold(tidied))).tolist() == [pair_hash(line, "") >> 32 for line in lines]


def test_folding_forgets_case_and_punctuation_in_any_script():
    texts = pl.Series(["„Große Straße!“", "GROSSE STRASSE", "", "ЁЖ, 2", "猫だ。", "?!"])
    assert fold(texts).to_list() == ["grossestrasse", "grossestrasse", "", "ёж2", "猫だ", ""]


def test_each_rule_drops_its_pair_and_keeps_an_example(clean, tmp_path):
    good = [
        ("A dog &amp; a  bird", "Ein Hund und ein Vogel"),
        ("%(count)s files in {folder_name}", "Dateien: %(count)s"),
    ]
    bad = {
        "empty": ("Something", "\u200b"),
        "too long": ("word " * 81, "Wort " * 80),
        "length ratio": ("Yes", "Ja " * 10),
        "long word": ("A word", "x" * 61),
        "few letters": ("1.234 - 5 km", "1,234 - 6 km"),
        "copy": ("Google Maps!", "google maps"),
        "wrong language": (
            "I would like to thank the committee for its excellent work.",
            "Je voudrais remercier la commission pour son excellent travail.",
        ),
        "duplicate": ("A dog & a bird", "Ein Hund und ein Vogel"),
        "also in a held-out set": ("the CAT sleeps", "Eine Katze döst"),
    }
    counts = clean(good, list(bad.values())).corpora[1]
    assert {rule: [each.pair for each in dropped.examples] for rule, dropped in counts.dropped.items()} == {
        rule: [place] for place, rule in enumerate(bad, 1)
    }
    assert clean.pairs("train") == [("A dog & a bird", good[0][1]), good[1]]
    assert "Google Maps!" in (tmp_path / "data/clean/dropped.txt").read_text()
    assert clean.pairs("dev") == clean.pairs("test/held") == HELD  # references stay untouched


def test_held_out_pairs_stay_in_their_set_as_the_corpus_grows(clean):
    sets = []
    for pairs in (list(toy_pairs(1000)), list(toy_pairs(3000))[::-1]):
        clean(pairs, held=None, held_out={"dev": 0.1, "test": 0.05, "gate": 0.02})
        sets.append([set(clean.pairs(stem)) for stem in ("train", "dev", "test/held-out", "gate")])
    assert all(before < after for before, after in zip(*sets, strict=True))
    total = len(set(toy_pairs(3000)))
    assert sum(map(len, sets[1])) == total
    assert [len(part) / total for part in sets[1]] == pytest.approx([0.83, 0.1, 0.05, 0.02], abs=0.02)


def test_a_corpus_too_small_to_split_says_so(clean):
    with pytest.raises(NmtError, match=r"too small to hold out a dev set.*data\.dev"):
        clean([("A dog", "Ein Hund")], held=None)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("zh", "委员会今天上午在北京举行会议，讨论了明年的预算和新的交通计划。"),
        ("th", "คณะกรรมการประชุมกันเมื่อเช้านี้ที่กรุงเทพเพื่อหารือเกี่ยวกับงบประมาณของปีหน้าและแผนการขนส่งใหม่"),
    ],
)
def test_scripts_without_spaces_are_kept(clean, language, text):
    source = "The committee met this morning in the capital to discuss next year's budget and the new transport plan."
    assert clean([(source, text)], target_lang=language).corpora[0].kept.pairs == 1


@pytest.mark.parametrize(("name", "code"), [("jpn", "ja"), ("rus", "ru"), ("nob", "nb"), ("deu", "de")])
def test_the_defaults_keep_real_news_in_any_script(clean, shared, name, code):
    files = [shared / f"ntrex/newstest2019-{part}.txt" for part in ("src.eng", f"ref.{name}")]
    assert clean(files, target_lang=code).corpora[0].kept.pairs >= 0.97 * 1997


def test_swapped_sides_get_a_warning(clean, shared, capsys):
    files = [shared / f"newstest/newstest2013.{language}" for language in ("en", "de")]
    clean(files, files[::-1])
    warnings = [line for line in capsys.readouterr().err.splitlines() if "swapped" in line]
    assert len(warnings) == 1
    assert "newstest2013-2" in warnings[0]


@pytest.mark.quality
def test_tatoebas_real_leak_is_removed(clean, shared):
    test = [shared / f"tatoeba/tatoeba-test-v2021-08-07.{language}" for language in ("en", "de")]
    counts = clean([shared / "tatoeba/deu-eng.zip"], held=test).corpora[0]
    assert counts.read.pairs == 169_197
    assert 5700 < counts.dropped["also in a held-out set"].pairs < 15_000
    for trained, held in zip(
        zip(*clean.pairs("train"), strict=True), zip(*clean.pairs("dev"), strict=True), strict=True
    ):
        assert not set(trained) & set(held)


ANIMALS = [("The dog barks.", "Der Hund bellt."), ("A secret bird sings loudly today.", "Ein Vogel singt heute laut.")]


def test_a_corpus_has_limits_of_its_own(clean):
    first, second = clean(ANIMALS, ANIMALS[::-1], overrides={"max_words": 3}, drop_duplicates=False).corpora
    assert (list(first.dropped), first.kept.pairs, second.kept.pairs) == (["too long"], 1, 2)


def test_a_filters_pairs_are_counted_shown_and_kept_out_of_the_memory(clean, tmp_path):
    command = {"name": "secrets", "command": """awk -F'\t' '{print !($1 ~ /secret/ && ENVIRON["NMT_SOURCE_LANG"])}'"""}
    too_long = ("secret " * 90, "geheim " * 90)
    manifest = clean([*ANIMALS, too_long, ANIMALS[0]], filters=[command, "sed s/.*/Keep/"])
    assert manifest.rules() == ["too long", "filter secrets", "duplicate"]
    assert [each.pair for each in manifest.corpora[0].dropped["filter secrets"].examples] == [2]
    assert clean.pairs("train") == ANIMALS[:1]
    assert "secret" not in str(pl.read_parquet(tmp_path / "data/clean/memory.parquet").rows())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sed s/.*/1/; exit 3", "failed with status 3"),
        ("echo 1", "answered 1 lines for 2 pairs"),
        ("yes 1 | head -n 3", "answered 3 lines for 2 pairs"),
        ("cat", "answered 'The dog barks.* in line 1"),
    ],
)
def test_a_filter_that_does_not_answer_each_pair_stops_the_stage(clean, tmp_path, command, message):
    with pytest.raises(NmtError, match=f"on corpus0, {message}"):
        clean(ANIMALS, overrides={"filters": command})
    assert not (tmp_path / "data/clean").exists()


def test_a_secret_in_a_filter_is_in_no_count(clean):
    manifest = clean(ANIMALS, filters="awk '{print NR % 2}' # https://me:hunter2@host/")
    assert (len(manifest.rules()), "hunter2" in manifest.model_dump_json()) == (1, False)
