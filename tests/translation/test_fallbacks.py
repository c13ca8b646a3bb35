"""What the engine does when a model or a memory fails its checks, and what that may earn."""

import random

import numpy as np
import polars as pl
import pytest
from engines import engine

import nmt
from nmt.engine.memory import index
from nmt.engine.metrics.scoring import bleu_metric
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.units import Unit
from nmt.engine.translation.documents import Summary, translate_file
from nmt.pipeline.evaluation.sets import translate_set

SOURCE = "Microsoft Office 365 Business Premium is here"


def test_the_source_stands_in_for_each_sentence_that_the_model_leaves_empty():
    own = engine(lambda text: "" if "Second" in text else "Erster Satz.")
    (result,) = own.translate(["First sentence. Second sentence."])
    assert (result.text, "left untranslated" in result.warnings) == ("Erster Satz. Second sentence.", True)


def test_a_fallback_earns_no_score_and_counts_as_untranslated():
    pairs = pl.DataFrame({"source": [SOURCE, "a" * len(SOURCE)], "target": [SOURCE.replace("is", "ist"), "b"]})
    mute = engine(lambda text: "" if "Office" in text else "c")
    assert mute.translate([SOURCE])[0].text == SOURCE
    scored = translate_set(mute, pairs, bleu_metric("de"), "a set")
    assert (scored.hypotheses, scored.figures.model_bleu) == (["", "c"], 0)
    assert mute.hypotheses([SOURCE]) == [""]
    assert "50.0% of the text left untranslated" in str(scored.figures)


@pytest.mark.parametrize(
    ("source", "target", "warning"),
    [
        ("It costs 9.9 USD", "Es kostet 19.9 USD", "changed number: 9.9"),
        ("Delete %s?", "Löschen?", "check its placeholders: %s is missing"),
        ("Tap <b>Share</b> now.", "Tippe <b>Teilen.", "check its tags: </b> is missing"),
        ("Tap <b>Share</b> now.", "Tippe </b>Teilen<b>.", "check its tags: </b> has no partner in its place"),
    ],
)
def test_a_hit_that_fails_a_check_keeps_its_text_and_is_marked_for_review(save, source, target, warning):
    own = engine(lambda _: "never", [(source, target)])
    (result,) = own.translate([source])
    assert (result.text, result.origin, result.warnings, result.confidence) == (target, "memory", [warning], 0.75)
    path = save("a.po", f'msgid "{source}"\nmsgstr ""\n')
    written = translate_file(path, "a.po", ("en", "de"), own.translate_units, Summary()).decode()
    assert f'# nmt: {warning}\n#, fuzzy\nmsgid "{source}"\nmsgstr "{target}"' in written


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("1,000.5 MB of %1$s", "1.000,5 MB von %1$s"),
        ("Press <Enter>", "Drücke <Eingabe>"),
        ("See https://a.example/v2", "Siehe https://a.example/de"),
        ("A <b>long</b> line", "Eine <b><i>lange</i></b><br>Zeile"),
    ],
)
def test_a_hit_that_only_differs_as_translations_do_is_final(source, target):
    (outcome,) = engine(lambda _: "never", [(source, target)]).translate_units([Unit.of(source, Syntax())])
    assert (outcome.warnings, outcome.is_approved) == ([], True)


@pytest.mark.parametrize("syntax", [Syntax(), Syntax(Format.HTML)])
def test_a_sign_that_the_model_cannot_write_passes_through(syntax):
    source = "x &lt; 5" if syntax.format is Format.HTML else "x < 5"
    (result,) = engine(lambda text: text.replace("<", "exe")).translate([source], syntax)
    assert result.text == source


def test_a_model_from_scratch_gets_a_stand_in_for_a_character_that_it_never_saw(trained):
    translator = nmt.Translator(trained.root / "models/selected")
    for text in ("<", "→", "Łódź"):
        assert text in translator.translate([f"red dog sees two blue fish {text}"])[0]


def test_of_equally_promising_matches_the_newest_are_compared_on_any_processor():
    chance = random.Random(0)
    promise = np.array([chance.choice([0.1, 0.2, 0.3]) for _ in range(500)])
    ranked = sorted(range(len(promise)), key=lambda row: (promise[row], row))
    assert sorted(index._most_promising(promise, 100)) == sorted(ranked[-100:])
