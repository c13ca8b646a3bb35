"""Directions that share corpora read only their own pairs, and keep each other's held-out text out of training."""

import json
import zipfile

import pytest
from polyglots import pairs_in

from nmt.engine.formats.belonging import names_a_rival
from nmt.engine.memory.glossary import Glossary
from nmt.pipeline.corpus.cleaning.cleaner import clean_corpora
from nmt.pipeline.corpus.sources.raw import RawManifest, gather
from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError
from nmt.system.storage import read_lines
from nmt.tasks import download
from nmt.tasks.check import fingerprint

GERMAN, FRENCH = [("dog", "Hund")], [("dog", "chien")]
BOTH = {"en-de": {}, "en-fr": {}, "fr-en": {}}


def tmx(language, source, target):
    sides = "".join(
        f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in (("en", source), (language, target))
    )
    return f'<tmx version="1.4"><body><tu>{sides}</tu></body></tmx>'


def tsv(pairs):
    return "".join(f"{source}\t{target}\n" for source, target in pairs)


@pytest.fixture
def directions(save, tmp_path):
    def write(files, listed=BOTH, **data):
        for name, content in files.items():
            save(name, content)
        sections = {"data": {"source_lang": "en", "seed": 1, "train": ["m"]} | data, "directions": listed}
        save("params.yaml", json.dumps({"version": 2, "clean": {"drop_wrong_language": False}} | sections))
        return Project(tmp_path).all_params()

    return write


def read(project, params):
    download.content(project, params)
    gather(params, project)
    corpora = RawManifest.load(project.raw / "manifest.json").of("train")
    return [pair for each in corpora for pair in each.whole(project.raw).select("source", "target").iter_rows()]


@pytest.mark.parametrize(
    "files",
    [
        {"m/a.tmx": tmx("de", *GERMAN[0]), "m/b.tmx": tmx("fr-FR", *FRENCH[0]), "m/README.md": "# Our memories"},
        {"m/en-de.tsv": tsv(GERMAN), "m/EN_FR.tsv": tsv(FRENCH), "m/en-it.tsv": "dog\tcane\n"},
        {"m/de/all.tsv": tsv(GERMAN), "m/fr/all.tsv": tsv(FRENCH)},
        {"m/Help German.tsv": tsv(GERMAN), "m/Help French.tsv": tsv(FRENCH)},
        {"m/a.en": "dog\n", "m/a.de": "Hund\n", "m/a.fr": "chien\n", "m/a.it": "cane\n"},
        {"m/a.en": "dog\n", "m/a.de": "Hund\n", "m/b.en": "dog\n", "m/b.fr": "chien\n"},
        {"m/all.csv": "Strings\n\nFrench;English;German\nchien;dog;Hund\n"},
        {"m/a.csv": "en,de\ndog,Hund\n", "m/b.csv": "en,fr\ndog,chien\n"},
        {"m/a.jsonl": '{"en": "dog", "de": "Hund"}\n', "m/b.jsonl": '{"en": "dog", "fr": "chien"}\n'},
    ],
)
def test_each_direction_reads_its_own_files_of_a_folder(directions, files):
    assert [read(*each) for each in directions(files).items()] == [GERMAN, FRENCH, [("chien", "dog")]]


def test_each_direction_reads_its_own_members_of_an_archive(directions, tmp_path):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.writestr("a.de.tsv", tsv(GERMAN))
        archive.writestr("b.csv", "en,fr\ndog,chien\n")
    assert [read(*each) for each in directions({}, train=["m.zip"]).items()][:2] == [GERMAN, FRENCH]


@pytest.mark.parametrize(
    ("files", "train"),
    [
        ({"m/a.tsv": tsv(GERMAN)}, "m"),
        ({"a.csv": "source,target\ndog,Hund\n"}, "a.csv"),
        ({"a.csv": "en,de\ndog,Hund\n"}, {"path": "a.csv", "columns": [1, 2]}),
        ({"a.src": "dog\n", "a.tgt": "Hund\n"}, ["a.src", "a.tgt"]),
        ({"m/a.src": "dog\n", "m/a.tgt": "Hund\n"}, "m"),
    ],
)
def test_a_shared_file_that_hides_its_language_is_refused(directions, files, train):
    for each in directions(files, train=[train]).items():
        with pytest.raises(NmtError, match="does not say which languages"):
            read(*each)


@pytest.mark.parametrize("french", [{}, {"m/fr.tmx": tmx("it", "dog", "cane")}])
def test_a_direction_without_pairs_is_named_by_check(directions, french):
    _, second, _ = directions({"m/a.tmx": tmx("de", *GERMAN[0])} | french).items()
    with pytest.raises(NmtError, match="en-fr pairs"):
        download.content(*second)


def test_a_change_of_one_languages_file_shows_only_in_its_directions(directions):
    before, after = (
        [
            download.content(*each)
            for each in directions({"m/a.tmx": tmx("de", *GERMAN[0]), "m/b.tmx": tmx("fr", "dog", word)}).items()
        ]
        for word in ("chien", "toutou")
    )
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, False]


def test_a_folder_that_only_one_direction_inherits_gives_it_no_other_language(directions):
    listed = {"en-de": {}, "en-fr": {"data": {"train": ["m/fr.tsv"]}}}
    files = {"m/de.tsv": tsv(GERMAN), "m/fr.tsv": tsv(FRENCH), "m/more.tsv": "cat\tKatze\n"}
    assert [read(*each) for each in directions(files, listed).items()] == [[*GERMAN, ("cat", "Katze")], FRENCH]


def test_a_file_named_for_one_language_is_from_the_usual_source(directions):
    files = {"m/de.tsv": tsv(GERMAN), "m/fr.tsv": tsv(FRENCH), "m/es-fr.tsv": "perro\tchien\n"}
    found = [read(*each) for each in directions(files, {"es-fr": {}, "en-de": {}, "en-fr": {}}).items()]
    assert found == [[("perro", "chien")], GERMAN, FRENCH]


def test_the_suffix_of_a_format_is_no_language():
    assert not names_a_rival("de/app.mo", ("en", "de"), {"en", "de", "ro"})
    assert names_a_rival("de/app.mo", ("en", "ro"), {"en", "de", "ro"})


def test_members_may_be_listed_for_all_languages(directions, tmp_path):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        for name, word in (("en", "dog"), ("de", "Hund"), ("fr", "chien")):
            archive.writestr(f"a.{name}", f"{word}\n")
    corpus = {"files": ["m.zip"], "members": ["*.en", "*.de", "*.fr"]}
    assert [read(*each) for each in directions({}, train=[corpus]).items()][:2] == [GERMAN, FRENCH]


def test_a_new_corpus_of_one_language_calls_for_retraining_only_its_directions(directions):
    files = {"m/de.tsv": tsv(GERMAN), "m/fr.tsv": tsv(FRENCH), "brand.tmx": tmx("fr", "cat", "chat")}
    before, after = (
        [fingerprint(*each) for each in directions(files, train=train).items()] for train in (["m"], ["brand.tmx", "m"])
    )
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, False]


def test_directions_are_found_despite_a_fault_in_their_settings(directions, save, tmp_path):
    save("params.yaml", "data: {source_lang: en, target_lang: de}\ndirections: {en-fr: {train: {max_stepz: 1}}}")
    found = Project(tmp_path).directions()
    assert [(each.direction, each.folder) for each in found] == [("en-de", ""), ("en-fr", "en-fr")]
    assert [Project.at(tmp_path / name).direction for name in ("en-fr", "de-en", "my-app")] == ["en-fr", "", ""]
    assert list(directions({}, {"en-de": {}}, target_lang="de")) == Project(tmp_path).directions()


def own_sets(language, start):
    """Its sources are in the other language's training corpus."""
    pairs = pairs_in(language)
    return {
        f"dev.{language}.tsv": tsv(pairs[start : start + 40]),
        f"test.{language}.tsv": tsv(pairs[start + 40 : start + 80]),
    }


@pytest.mark.parametrize(
    "french",
    [
        {},
        {"clean": {"held_out": {"dev": 0.2}}},
        {"clean": {"held_out": {"side": "target"}}},
        {"data": {"dev": "dev.fr.tsv", "test": "test.fr.tsv"}},
    ],
)
@pytest.mark.parametrize("german", [{}, {"data": {"dev": "dev.de.tsv", "test": "test.de.tsv"}}])
def test_no_direction_trains_on_what_another_holds_out(directions, german, french):
    files = {f"m/{tag}.tsv": tsv(pairs_in(tag)) for tag in ("de", "fr")} | own_sets("de", 0) | own_sets("fr", 100)
    files["m/de-fr.csv"] = "de,fr\n" + "".join(
        f"{a[1]},{b[1]}\n" for a, b in zip(pairs_in("de"), pairs_in("fr"), strict=True)
    )
    listed = {"en-de": german, "en-fr": french, "de-en": {}, "fr-en": {}, "de-fr": {}}
    held, trained = {}, set()
    for project, params in directions(files, listed).items():
        gather(params, project)
        clean_corpora(project, params)
        for language in params.data.languages:
            sets = [project.clean / f"dev.{language}", *project.clean.glob(f"test/*.{language}")]
            held[project.direction, language] = {line for path in sets for line in read_lines(path)}
            trained |= set(lines := read_lines(project.clean / f"train.{language}"))
            assert len(lines) > 900
    assert min(map(len, held.values())) >= 70
    assert not trained & set().union(*held.values())
    if not german and not french:
        assert held["en-de", "en"] == held["en-fr", "en"] == held["fr-en", "en"]


def test_a_glossary_with_a_column_for_each_language_serves_every_direction(save):
    path = save("terms.csv", "en,de,fr,note\ndog,Hund,chien,\ncat,Katze,,\nWriter,,,a name\n")
    found = [Glossary.read(path, pair, is_shared=True).entries for pair in (("en", "fr"), ("de", "en"), ("en", "cs"))]
    assert found == [[("dog", "chien"), ("Writer", "Writer")], [("Hund", "dog"), ("Katze", "cat")], []]


def test_a_shared_glossary_without_languages_may_only_list_names(save):
    assert Glossary.read(save("names.txt", "Writer\nCalc\n"), ("fr", "en"), is_shared=True).entries[1] == (
        "Calc",
        "Calc",
    )
    with pytest.raises(NmtError, match="does not say which languages"):
        Glossary.read(save("terms.csv", "dog,Hund\n"), ("en", "fr"), is_shared=True)
