"""Several directions in one project, through DVC and the commands."""

import json
import re
import signal

import pytest
from polyglots import directions_run, pairs_in, write_corpus
from projects import Project, stages_run, wait_for

ALL = {"en-de", "en-fr", "de-en"}
SOURCE, GERMAN, FRENCH = (
    "red dog sees two blue fish",
    "rot Hund zwei blau Fisch sieht",
    "roté Hundé zweié blaué Fisché siehté",
)


def translate(project, text, options, fails=False):
    return project.run("sh", "-c", f"echo '{text}' | nmt translate {options}", fails=fails).splitlines()[-1]


def test_directions_run_side_by_side_and_only_once(trained_polyglot):
    run = stages_run(trained_polyglot.first_output)
    assert len(run) == len(set(run)) == 2 + 3 * 10
    assert run.index("train@en-fr") < run.index("report@en-de")
    assert len(trained_polyglot.json("en-fr/reports/usage.json")["attempts"][0]["ranks"]) == 1
    page = trained_polyglot.text("reports/overview.html")
    assert set(re.findall(r'href="\.\./([\w-]+)/reports/report.html"', page)) == ALL
    scores = trained_polyglot.json("en-fr/reports/metrics.json")["test"]["held-out"]
    assert f">{scores['bleu']:.1f} ± {scores['bleu_interval']:.1f}<" in page


def test_a_changed_corpus_or_override_reruns_only_its_direction(polyglot):
    write_corpus(polyglot, "fr", 2100)
    polyglot.set({"directions.de-en.decode.beam_size": 2})
    polyglot.run("dvc", "repro", "check")
    changed = json.loads(polyglot.run("dvc", "status", "--json"))
    assert changed.keys() == {"check", "directions", "download@en-fr", "select@de-en", "report@de-en"}


def test_a_direction_without_pairs_stops_the_run_before_any_other_starts(polyglot):
    polyglot.set({"directions.en-cs": {}, "train.seed": 5})
    output = polyglot.run("dvc", "repro", fails=True)
    assert (stages_run(output), "no training corpus has en-cs pairs" in output) == (["check"], True)


def test_translate_chooses_directions_and_pivots_with_its_codes(trained_polyglot):
    assert translate(trained_polyglot, SOURCE, "--target-lang fr") == FRENCH
    assert translate(trained_polyglot, GERMAN, "--source-lang de") == SOURCE
    found = json.loads(
        translate(trained_polyglot, f"<b>{GERMAN}</b>", "--source-lang de --target-lang fr --json --format html")
    )
    assert (found["text"], found["origin"]) == (f"<b>{FRENCH}</b>", "pivot")
    assert "--target-lang. There is en → de, en → fr, de → en" in translate(trained_polyglot, SOURCE, "", fails=True)
    assert "No model translates en → it" in translate(trained_polyglot, SOURCE, "--target-lang it", fails=True)


def test_documents_get_a_folder_for_each_language_with_its_own_corrections_and_terms(polyglot):
    (polyglot.root / "docs").mkdir()
    (polyglot.root / "docs/a.md").write_text(f"# {SOURCE}\n\nSave\n\nred cat sees two blue fish\n")
    (polyglot.root / "terms.csv").write_text("en,de,fr\ncat,Kater,chat\n")
    for language, word in (("de", "Sichern"), ("fr", "Garder")):
        polyglot.write_pairs(f"en-{language}/corrections.tsv", [("Save", word)])
    command = "nmt", "translate", "docs", "--target-lang", "de,fr", "--glossary", "terms.csv", "--output"
    assert "a folder for each" in polyglot.run(*command, "site", fails=True)
    for _ in range(2):  # an earlier output is no input
        assert polyglot.run(*command, "docs/{lang}").count("Wrote 1 file") == 2
    assert re.match(f"# {GERMAN}\n\nSichern\n\n.*Kater", polyglot.text("docs/de/a.md"))
    assert re.match(f"# {FRENCH}\n\nGarder\n\n.*chat", polyglot.text("docs/fr/a.md"))


def test_a_folder_of_memories_gives_each_language_its_own(polyglot):
    (polyglot.root / "tm").mkdir()
    polyglot.write_pairs("tm/fr.tsv", [("Save", "Garder")])
    assert "Head its columns with them or give" in translate(polyglot, "", "--target-lang de --memory tm", fails=True)
    for language, word in (("de", "Sichern"), ("fr", "Garder")):
        polyglot.write_pairs(f"tm/{language}.tsv", [("en", language), ("Save", word)])
    assert translate(polyglot, "Save", "--target-lang de --memory tm") == "Sichern"


def test_an_export_of_all_directions_translates_by_itself(trained_polyglot, tmp_path):
    trained_polyglot.run("nmt", "models", "export", tmp_path / "all")
    trained_polyglot.run("nmt", "models", "export", tmp_path / "one", "--direction", "en-fr")
    assert {path.name for path in (tmp_path / "all").iterdir()} == ALL
    here = Project(tmp_path)
    assert translate(here, SOURCE, "--model all --target-lang fr") == translate(here, SOURCE, "--model one") == FRENCH
    assert "Name one, as in --direction en-de" in trained_polyglot.run("nmt", "models", "rollback", fails=True)


@pytest.mark.integration
def test_a_new_line_trains_only_that_direction_and_a_failure_leaves_the_others(polyglot):
    graph = polyglot.text("dvc.yaml").partition("plots:")[0]
    write_corpus(polyglot, "es")
    polyglot.set({"directions.en-es": {}})
    assert directions_run(polyglot.run("dvc", "repro")) == {"en-es"}
    assert polyglot.text("dvc.yaml").startswith(graph)
    assert not re.search("en-es/(data|models)", polyglot.run("git", "status", "--porcelain", "-uall"))
    assert stages_run(polyglot.run("dvc", "repro")) == ["check"]

    polyglot.set({"directions.en-de.clean.filters": ["false"], "decode.beam_size": 2})
    output = polyglot.run("dvc", "repro", fails=True)
    assert directions_run(output, "report") == {"en-fr", "de-en", "en-es"}
    assert "nmt: en-de failed. The stage clean@en-de failed" in output
    assert polyglot.text("reports/overview.html").count("its last run failed") == 1
    polyglot.run("nmt", "report")
    assert polyglot.text("reports/overview.html").count("its last run failed") == 1


@pytest.mark.integration
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_kill_ends_every_direction_with_its_checkpoint(polyglot, number):
    polyglot.set(
        {
            f"directions.{name}.train": {"seed": 2, "max_steps": 100_000, "checkpoint_every": 100_000}
            for name in ("en-de", "en-fr")
        }
    )
    with polyglot.start("dvc", "repro") as run:
        wait_for(lambda: len(set(re.findall(r"(en-\w+): train: ", run.output()))) == 2, 300)
        polyglot.processes("nmt stage directions")[-1].send_signal(number)
        wait_for(lambda: not polyglot.processes(), 60)
    with polyglot.start("dvc", "repro") as run:
        wait_for(lambda: len(re.findall(r"en-\w+: Training \d", run.output())) == 2, 300)
        assert set(re.findall(r"(en-\w+): .*Resuming from step", run.output())) == {"en-de", "en-fr"}


@pytest.mark.integration
def test_back_translation_waits_for_the_reverse_direction(polyglot):
    (polyglot.root / "news.de").write_text("".join(f"{target}\n" for _, target in pairs_in("de", 300, seed=9)))
    news = {"path": "news.de", "language": "de", "translate_with": "de-en"}
    polyglot.set({"data.train.2": news, "directions.de-en.train.seed": 3})
    run = stages_run(output := polyglot.run("dvc", "repro"))
    assert run.index("select@de-en") < run.index("synthesize@en-de") < run.index("train@en-de")
    assert directions_run(output, "train") == {"en-de", "de-en"}
    assert polyglot.json("en-de/data/clean/manifest.json")["corpora"][-1]["kept"]["pairs"] > 200
    assert not directions_run(polyglot.run("dvc", "repro"))
    polyglot.set({"directions.de-en.decode.beam_size": 2})
    assert "synthesize@en-de" in stages_run(polyglot.run("dvc", "repro", "clean@en-de"))


@pytest.mark.integration
def test_a_project_gets_a_second_language_without_training_the_first_again(project):
    project.run("nmt", "models", "add")
    project.run("rm", "-r", ".nmt")  # as in a clone
    weights = (project.root / "models/selected/weights.safetensors").read_bytes()
    project.write_pairs("fr.tsv", pairs_in("fr"))
    project.set({"directions.en-fr": {"data": {"train": ["fr.tsv"]}}})
    project.run("nmt", "upgrade")
    output = project.run("dvc", "repro", as_typed=True)
    assert re.findall(r"([\w-]+): Training \d", output) == ["en-fr"]
    assert (project.root / "models/selected/weights.safetensors").read_bytes() == weights
    project.run("nmt", "models", "add", "--direction", "en-fr")
    listed = json.loads(project.run("nmt", "models", "--json"))
    assert [(each["direction"], each["name"], "files" in each) for each in listed] == [
        ("en-de", "v1", False),
        ("en-fr", "v1", False),
    ]
    assert [translate(project, SOURCE, f"--target-lang {tag}") for tag in ("de", "fr")] == [GERMAN, FRENCH]

    project.set({"directions": {}})
    assert "Run the command again" in project.run("dvc", "repro", fails=True)
    assert "Training " not in project.run("dvc", "repro")
    assert "foreach" not in project.text("dvc.yaml")


@pytest.mark.integration
def test_a_clone_gets_each_directions_own_versions(polyglot, tmp_path):
    polyglot.run("nmt", "models", "add")
    polyglot.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    polyglot.run(
        "sh",
        "-c",
        "git commit -qam Remote && git clone -q --bare --no-tags . ../origin && git remote add origin ../origin",
    )
    assert "WARNING" not in polyglot.run("nmt", "models", "push", "--direction", "en-fr")
    polyglot.run("git", "clone", "-q", "../origin", "../clone")
    clone = Project(tmp_path / "clone")
    assert clone.run("git", "tag").split() == ["nmt/en-fr/registry-1", "nmt/en-fr/v1"]
    assert translate(clone, SOURCE, "") == FRENCH
    clone.run("nmt", "models", "restore", "v1", "../v1", "--direction", "en-fr")
    assert [path.parent.name for path in tmp_path.glob("v1/*/models")] == ["en-fr"]
