import re
import tomllib

import pytest
from projects import Project, toy_pairs

from nmt.command import main
from nmt.pipeline.project import layout
from nmt.pipeline.project.creation import free_port
from nmt.pipeline.project.params.loading import load_params
from nmt.pipeline.project.presets import load_preset

LANGUAGES = ["--source-lang", "en", "--target-lang", "de"]


def test_a_project_has_its_preset_a_commit_and_a_port_of_its_own(tmp_path):
    assert main(["init", str(tmp_path / "a"), "--preset", "wmt14-big"]) == 0
    project = Project(tmp_path / "a")
    params = load_params(project.root / "params.yaml")
    assert params.data.train.pop().files[0].path == "corrections.tsv"
    assert params == load_preset("wmt14-big")[0]
    assert project.run("git", "status", "--porcelain") == ""
    assert "evaluate" in project.run("dvc", "stage", "list")
    assert ":4200/" not in tomllib.loads(project.text("prefect.toml"))["api"]["url"]


def test_an_existing_project_is_never_overwritten(tmp_path, capsys):
    (tmp_path / "params.yaml").write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "already exists" in capsys.readouterr().err
    assert (tmp_path / "params.yaml").read_text() == "mine"


def test_a_corpus_that_cannot_be_read_makes_no_project(tmp_path, capsys):
    assert main(["init", str(tmp_path / "a"), *LANGUAGES, "--train", "absent.tmx"]) == 1
    assert "absent.tmx does not exist" in capsys.readouterr().err
    assert not (tmp_path / "a").exists()


@pytest.mark.integration
def test_own_corpora_replace_all_of_the_presets(tmp_path):
    Project(tmp_path).write_pairs("toy.tsv", toy_pairs(100))
    toy, *sides = (str(tmp_path / name) for name in ("toy.tsv", "toy.en", "toy.de"))
    (tmp_path / "toy.en").write_text("dog\n")
    (tmp_path / "toy.de").write_text("Hund\n")
    assert main(["init", str(tmp_path / "a"), "--preset", "multi30k", "--train", toy, "--train", *sides]) == 0
    params = load_params(tmp_path / "a/params.yaml")
    assert [[file.path for file in corpus.files] for corpus in params.data.train] == [[toy], sides, ["corrections.tsv"]]
    assert params.data.test == []
    assert params.model == load_preset("multi30k")[0].model


@pytest.mark.parametrize(
    ("language", "code", "lines"),
    [("deu", "de", 120), pytest.param("jpn", "ja", 1997, marks=pytest.mark.integration), ("nob", "no", 500)],
)
def test_the_chosen_vocabulary_fits_the_corpus(tmp_path, shared, language, code, lines):
    for name, part in (("a.txt", "src.eng"), ("b.txt", f"ref.{language}")):
        content = (shared / f"ntrex/newstest2019-{part}.txt").read_bytes()
        (tmp_path / name).write_bytes(b"".join(content.splitlines(keepends=True)[:lines]))
    project = Project(tmp_path)
    corpus = "--source-lang", "en", "--target-lang", code, "--train", "a.txt", "b.txt"
    said = project.run("nmt", "init", ".", *corpus, "-Strain.max_steps=100")
    project.run("dvc", "repro", "tokenize")
    assert f"{project.json('data/tokenized/manifest.json')['vocab_size']:,} subwords" in said
    assert project.text(f"data/clean/train.{code}").count("\n") > lines * 0.6


def test_a_repeated_target_language_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["init", str(tmp_path), "--target-lang", "de", "--target-lang", "fr"])
    assert "Give the languages together: de,fr" in capsys.readouterr().err


def test_parameters_can_be_set_and_given_steps_measure_nothing(tmp_path):
    here = Project(tmp_path)
    here.write_pairs("toy.tsv", toy_pairs(300))
    settings = "-Strain.max_steps=100000", "-Smodel.dropout=0", "-S", "custom.sizes=[1, 2]", "-Sdata.train.0.weight=2"
    said = here.run("nmt", "init", "a", *LANGUAGES, "--train", "toy.tsv", *settings)
    params = load_params(tmp_path / "a/params.yaml")
    assert (params.train.max_steps, params.train.checkpoint_every, params.model.dropout) == (100_000, 10_000, 0)
    assert (params.custom, params.data.train[0].weight) == ({"sizes": [1, 2]}, 2)
    assert "Measuring" not in said + here.run("nmt", "init", "b", "--preset", "wmt14-base", "--train", "toy.tsv")
    assert params.data.train[0].files[0].path == "../toy.tsv"
    assert "../toy.tsv lies outside the project" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-Strain.max_step=1"], "nmt: train.max_step: no such parameter. Did you mean `max_steps`?"),
        (["-Strain.max_steps"], "give a parameter and its value"),
        (["-Strain.max_steps=9", "--minutes=1"], "Give only one"),
    ],
)
def test_a_wrong_setting_makes_no_project(tmp_path, capsys, options, message):
    assert main(["init", str(tmp_path / "a"), *options]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "a").exists()


def test_auto_without_a_network_says_so_and_makes_nothing(tmp_path):
    here, closed = (
        Project(tmp_path),
        {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path), "NO_PROXY": "*"},
    )
    here.write_pairs("toy.tsv", toy_pairs(300))
    said = here.run("nmt", "init", "a", *LANGUAGES, "--train", "toy.tsv", "--from", "auto", fails=True, env=closed)
    assert "cannot be reached" in said
    assert "To train from scratch, leave out --from" in said
    assert not (tmp_path / "a").exists()


@pytest.mark.external
def test_auto_pins_a_published_start_for_each_direction_and_for_one_that_is_added(tmp_path, shared):
    here, corpora = Project(tmp_path), shared / "libreoffice"
    options = "--source-lang", "en", "--target-lang", "de,es", "--from", "auto", "-Strain.max_steps=9"
    said = here.run(
        "nmt", "init", ".", *options, "--train", corpora / "dev.tmx.xz", "--train", corpora / "es/dev.tmx.xz"
    )
    assert re.search(
        r"en-de: Took \S+ for approved text\. Starts from \S+, whose licence is (apache-2.0|cc-by-4.0)", said
    )
    here.set({"directions.en-fr": {"data": {"train": str(corpora / "fr/dev.tmx.xz")}, "train": {"max_steps": 7}}})
    assert re.search(r"en-fr: Took \S+ for approved text\. Starts from", here.run("dvc", "repro", "check"))
    found = {each.direction: params for each, params in layout.Project(tmp_path).all_params().items()}
    for params in (found["en-de"], found["en-fr"]):
        assert (len(params.warm_start.sha256), len(params.warm_start.revision), params.model.width) == (64, 40, 512)
    assert (found["en-fr"].train.max_steps, found["en-es"].warm_start.model != "auto") == (7, True)
    assert "Starts from" not in here.run("dvc", "repro", "check")
