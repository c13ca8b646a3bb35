import random

import polars as pl
import pytest

from nmt.pipeline.corpus.noise import VARIANTS, with_copies
from nmt.pipeline.project.params.schema import Augment

ALWAYS = Augment(title_case=0.999, typos=0.999, no_stop=0.999)


def frame(sources, target="Ziel."):
    return pl.DataFrame({"source": sources, "target": target})


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        ("capitals", ("OPEN THE IPHONE AT a.org/help.", "Ziel.")),
        ("title_case", ("Open The iPhone At a.org/help.", "Ziel.")),
        ("no_stop", ("Open the iPhone at a.org/help", "Ziel")),
    ],
)
def test_a_variant_changes_plain_words_only(name, pair):
    assert VARIANTS[name]("Open the iPhone at a.org/help.", "Ziel.", random.Random(0)) == pair


def test_capitals_take_in_words_that_are_joined():
    source, _ = VARIANTS["capitals"]("It's a well-known --dry-run.", "", random.Random(0))
    assert source == "IT'S A WELL-KNOWN --dry-run."


def test_typos_swap_two_letters_in_a_tenth_of_the_longer_words():
    words = VARIANTS["typos"]("a tiny mistake " * 2000, "", random.Random(0))[0].split()
    assert (set(words[0::3]), set(words[1::3])) == ({"a"}, {"tiny"})
    assert {"".join(sorted(word)) for word in words[2::3]} == {"aeikmst"}
    assert sum(word != "mistake" for word in words[2::3]) == pytest.approx(200, abs=40)


@pytest.mark.parametrize(
    "source",
    [
        "Delete {count, plural, one {that folder} other {those}}.",
        "Press <b>the button</b>.",
        "Type `remove all`.",
        "Hello @@user name@@.",
    ],
)
def test_no_copy_touches_a_code(source):
    assert with_copies(frame([source]), ALWAYS, [r"@@.*?@@"], [1]).rows() == [(source, "Ziel.")]


def test_copies_follow_the_originals_at_their_share_and_by_the_seed():
    pairs = frame([f"Please restart computer number {number} now." for number in range(4000)])
    first, again, other = (with_copies(pairs, Augment(title_case=0.1), [], [seed]) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    assert first[:4000].equals(pairs)
    assert len(first) == pytest.approx(4400, abs=60)
    assert first[4000:]["source"].str.starts_with("Please Restart Computer").all()


def test_a_name_that_the_target_repeats_is_never_misspelt():
    copies = with_copies(frame(["Ask Margaret about windows"] * 200, "Frag Margaret"), Augment(typos=0.999), [], [1])
    assert len(copies) > 220
    assert copies["source"].str.contains("Margaret").all()
