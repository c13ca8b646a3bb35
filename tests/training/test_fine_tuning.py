"""`nmt init --from`, through the whole pipeline."""

import re
import shutil
import time

import pytest
from projects import Project, stages_run, toy_pairs
from published import PYTHON, assert_transformers_agrees, standalone, write_marian

import nmt
from nmt.command import main
from nmt.pipeline.planning import planning
from nmt.pipeline.planning.pace import Pace, fitted_to
from nmt.pipeline.project.params.schema import Train

INIT = "nmt", "init", ".", "--source-lang", "en", "--target-lang", "de", "--train", "toy.tsv", "--from"
PACE = Pace(
    start=30, token=0.002, export=2, sentence=0.1, greedy=0.04, sentence_tokens=20, candidates=2, data=20, tested=300
)


def folder_with_pairs(tmp_path, pairs):
    (tmp_path / "project").mkdir()
    project = Project(tmp_path / "project")
    project.write_pairs("toy.tsv", pairs)
    return project


@pytest.mark.integration
def test_a_marian_model_is_fine_tuned_on_two_ranks_and_ships_as_an_engine(tmp_path, monkeypatch, capsys):
    pairs = [(source, f"{target} Öl" if "red" in source else target) for source, target in toy_pairs(2000)]
    project = folder_with_pairs(tmp_path, [*pairs, ("nmt", "nmt")])
    monkeypatch.setattr(planning, "audition", lambda *_: 0)  # its weights are random, so `nmt init` would refuse it
    monkeypatch.chdir(project.root)
    marian, started = write_marian(tmp_path / "marian"), time.monotonic()
    assert main([*INIT[1:], str(marian), "--minutes", "5"]) == 0
    left = int(re.search(r"should take about (\d+) minutes", capsys.readouterr().out)[1])
    assert left == pytest.approx(5 - (time.monotonic() - started) / 60, abs=0.6)  # `nmt init` counts too
    assert re.search("sha256: [0-9a-f]{64}", project.text("params.yaml"))
    (project.root / "terms.csv").write_text("en,de\nhorse,Pferd\n")
    project.set(
        {
            "train.max_steps": 400,
            "train.batch_tokens": 1024,
            "train.learning_rate": 0.003,
            "train.relative_updates": False,
        }
    )
    project.set({"train.checkpoint_every": 200, "train.warmup_steps": 20, "clean.drop_wrong_language": False})
    project.set({"engine.glossary": "terms.csv", "cluster.workers": 2})
    project.set({"data.train.0.trust": "approved", "engine.matches": True})
    refused = project.run("dvc", "repro", fails=True)
    assert "does not translate your text" in refused
    assert "train" not in stages_run(refused)
    (imported,) = (project.root / ".nmt/downloads/models").glob("*-en-de")
    own = shutil.copytree(imported, tmp_path / "own")  # a model of nmt's own is the user's choice
    project.set({"warm_start.model": str(own), "warm_start.sha256": None})
    assert "2 Horovod ranks" in project.run("dvc", "repro")

    scores = project.json("reports/evaluation/scores.json")
    assert scores["before"]["test/held-out"]["bleu"] < 10
    assert scores["test"]["held-out"]["bleu"] > 70
    figures = scores["engine"]["test/held-out"]
    assert figures["terms_used"] == figures["terms"] > 0
    assert figures["bands"][0]["similarity"] < 1  # the test pairs are hidden from the memory
    assert f"{scores['before']['test/held-out']['bleu']:.2f}" in project.text("reports/report.html")

    translator = nmt.Translator(project.root / "models/selected")
    held_out = project.text("data/clean/test/held-out.en").splitlines()[0]
    assert [each.origin for each in translator.translate_detailed([held_out, "nmt"])] == ["memory", "memory"]
    copied = nmt.Translator(shutil.copytree(project.root / "models/selected", tmp_path / "handed-on"))
    assert "memory" not in [each.origin for each in copied.translate_detailed([held_out, "nmt"])]
    alone = nmt.Translator(project.root / "models/selected", memory=False)
    assert alone.translate(["red dog sees two blue fish"])[0].endswith("Öl")  # which the start could not spell

    # Only the engine shows the model a term, so a sentence with one is not the same input for both.
    sources = [source for source, _ in toy_pairs(40, seed=9) if "horse" not in source]
    assert len(sources) >= 10
    project.run("nmt", "models", "export", "out")
    assert standalone(project.root / "out", sources) == nmt.Translator(project.root / "out").translate(sources)
    if PYTHON.exists():
        assert_transformers_agrees(project, sources)


@pytest.mark.integration
def test_the_starting_model_ships_if_training_makes_it_worse(trained, tmp_path):
    project = folder_with_pairs(tmp_path, toy_pairs(500, seed=5))
    project.run(*INIT, shutil.copytree(trained.root / "models/selected", tmp_path / "base"))
    project.set(
        {"train.max_steps": 3, "train.learning_rate": 5, "cluster.workers": 1, "clean.drop_wrong_language": False}
    )
    assert "Selected the starting model" in project.run("dvc", "repro")
    assert project.json("reports/metrics.json")["test"]["held-out"]["bleu"] > 90
    scores = project.json("reports/evaluation/scores.json")
    assert scores["before"]["test/held-out"] == scores["test"]["held-out"]
    bleu = scores["test"]["held-out"]["bleu"]
    assert project.run("nmt", "compare", tmp_path / "base", ".").count(f"has BLEU {bleu:.2f}") == 2
    assert "does not beat its starting model" in project.run("nmt", "models", "add")


@pytest.mark.parametrize("minutes", [5, 30, 600])
def test_the_schedule_fills_the_time_that_was_asked_for(minutes):
    train = fitted_to(Train(), PACE, 1500, 60 * minutes, is_fine_tuning=False)
    assert PACE.total(train, 1500) == pytest.approx(60 * minutes, rel=0.1)
    assert train.warmup_steps < train.max_steps


def test_a_time_that_starting_up_alone_would_take_gets_the_shortest_run():
    assert fitted_to(Train(), PACE, 1500, 40, is_fine_tuning=True).max_steps == 50
