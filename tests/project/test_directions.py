"""What each direction gets of one params.yaml."""

import pytest

from nmt.engine.projects.names import direction_name, languages_of
from nmt.pipeline.project.params.editing import edited, for_direction
from nmt.pipeline.project.params.loading import parse_directions
from nmt.system.errors import NmtError

SHARED = """\
version: 2
data:
  source_lang: en
  seed: 1
  train: [memories, de.tmx, [a.en, a.fr], tour-de-france.tmx]
train: {max_steps: 500, seed: 7}
warm_start: {model: org/name, revision: abc, sha256: def}
directions:
"""


def parsed(directions):
    return parse_directions(SHARED + directions, "params.yaml")


def corpora(params):
    return [(each.files[-1].path, each.swap) for each in params.data.train]


@pytest.mark.parametrize(
    "pair",
    [("en", "de"), ("pt-BR", "en"), ("en", "zh-Hant-TW"), ("en-US", "en-GB"), ("es-419", "fil"), ("en", "pt_br")],
)
def test_a_name_gives_its_languages_back(pair):
    assert languages_of(direction_name(*pair)) == pair


def test_a_direction_overrides_single_keys_and_whole_lists():
    found = parsed("  en-de:\n  en-fr: {train: {max_steps: 900}, data: {train: b.tmx}, warm_start: {model: other}}\n")
    german, french = found["en-de"], found["en-fr"]
    assert [(each.train.max_steps, each.train.seed) for each in (german, french)] == [(500, 7), (900, 7)]
    assert (corpora(french), german.warm_start.sha256, french.warm_start.sha256) == ([("b.tmx", False)], "def", None)


def test_a_corpus_that_is_named_for_another_language_is_left_out():
    found = parsed("  en-de: {}\n  en-fr: {}\n")
    assert [path for path, _ in corpora(found["en-de"])] == ["memories", "de.tmx", "tour-de-france.tmx"]
    assert [path for path, _ in corpora(found["en-fr"])] == ["memories", "a.fr", "tour-de-france.tmx"]


def test_a_reverse_direction_turns_its_opposites_corpora_round_and_hashes_the_same_side():
    mono = "{path: news.de, language: de, translate_with: de-en}"
    found = parsed(f"  en-de: {{data: {{train: [own.tsv, {mono}]}}}}\n  de-en: {{}}\n")
    assert (corpora(found["de-en"]), found["de-en"].clean.held_out.side) == ([("own.tsv", True)], "target")
    assert (found["en-de"].translator, found["de-en"].translator) == ("de-en", None)


@pytest.mark.parametrize("listed", ["", "  en-de: {train: {seed: 7}}\n"])
def test_the_pair_that_data_names_stays_in_the_root(listed):
    text = SHARED.replace("seed: 1", "seed: 1\n  target_lang: de") + f"{listed}  en-fr: {{}}\n"
    found = parse_directions(text, "params.yaml")
    assert {folder: each.data.direction for folder, each in found.items()} == {"": "en-de", "en-fr": "en-fr"}


@pytest.mark.parametrize(
    ("directions", "message"),
    [
        ("  german: {}\n", "params.yaml:9: directions.german: 'german' is no direction"),
        ("  - en-de\n", "params.yaml:8: directions: .* valid dictionary"),
        ("  en-de:\n    train: {max_step: 1}\n", "params.yaml:10: directions.en-de.train.max_step: .*`max_steps`"),
        ("  en-de:\n    trian: {max_steps: 1}\n", "params.yaml:10: directions.en-de.trian: .*`train`"),
        ("  en-de:\n    train: {max_steps: 0}\n", "params.yaml:10: directions.en-de.train.max_steps: 0 should be"),
        ("  en-de: {retrain: {cron: 1 1 1 1 1}}\n", "cannot have its own cron"),
        ("  en-de: {data: {train: []}}\n", "no training corpus has en-de pairs"),
        ("  en-de: {data: {train: {path: n.de, language: de, translate_with: de-en}}}\n", "list it under"),
    ],
)
def test_a_fault_is_named_with_its_line(directions, message):
    with pytest.raises(NmtError, match=message):
        parsed(directions)


def test_directions_cannot_translate_for_each_other():
    lines = [
        f"  {own}-{other}: {{data: {{train: {{path: n, language: {other}, translate_with: {other}-{own}}}}}}}\n"
        for own, other in (("en", "de"), ("de", "en"))
    ]
    with pytest.raises(NmtError, match="wait for each other"):
        parsed("".join(lines))


def test_a_change_for_one_direction_leaves_the_others():
    text = SHARED + "  en-de: {}\n  en-fr: {data: {train: [b.tmx]}}\n"
    changes = for_direction("en-fr", text, {"train.seed": 2, "data.train.0.weight": 3})
    found = parse_directions(edited(text, changes), "params.yaml")
    assert [(each.train.seed, each.data.train[0].weight) for each in found.values()] == [(7, 1), (2, 3)]


def test_general_text_goes_only_to_the_directions_of_its_languages():
    text = """
    data: {source_lang: en, target_lang: de, seed: 1, train: [all.tmx]}
    warm_start: {model: base, general: [news-src.eng.txt, news-ref.deu.txt]}
    directions: {en-fr: {}, de-en: {}}
    """
    found = [each.warm_start.general for each in parse_directions(text, "params.yaml").values()]
    assert [each and each.swap for each in found] == [False, None, True]
