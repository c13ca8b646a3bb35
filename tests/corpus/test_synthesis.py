"""Back-translation and distillation, with the toy model as the one that translates."""

import shutil

import polars as pl
import pytest
from projects import TOY_SETTINGS, Project, stages_run, toy_pairs, wait_for

from nmt.pipeline.corpus.cleaning.counts import BACK_TRANSLATED


def lines(project, name):
    return project.text(f"data/clean/{name}").splitlines()


def held_out(project):
    return [
        sorted(zip(lines(project, f"{name}.en"), lines(project, f"{name}.de"), strict=True))
        for name in ("dev", "test/held-out")
    ]


def with_text(project, trained, texts):
    shutil.copytree(trained.root / "models/selected", project.root / "teacher")
    (project.root / "more.en").write_text("".join(f"{text}\n" for text in texts))
    project.set(
        {"data.train": ["corpus", {"path": "more.en", "language": "en", "translate_with": "teacher", "weight": 2}]}
    )


def test_synthetic_pairs_are_trained_on_and_reach_nothing_else(project, trained):
    known = dict(toy_pairs(2000))
    new = {source: target for source, target in toy_pairs(100, seed=7) if source not in known}
    with_text(project, trained, [*new, lines(project, "dev.en")[0].upper(), ""])
    project.set({"engine.memory": True, "data.train.0.trust": "approved"})
    assert stages_run(project.run("dvc", "repro", "shuffle"))[2:] == ["synthesize", "clean", "shuffle"]
    assert held_out(project) == held_out(trained)
    real, synthetic = project.json("data/clean/manifest.json")["corpora"]
    assert synthetic["synthetic"] == "distilled"
    assert len(new) - 5 <= synthetic["kept"]["pairs"] <= len(new)
    added = list(zip(lines(project, "train.en"), lines(project, "train.de"), strict=True))[real["kept"]["pairs"] :]
    assert sum(new[source] == target for source, target in added) > 0.9 * len(added)
    assert project.text("data/shuffled/train.en").count("\n") == real["kept"]["pairs"] + 2 * len(added)
    assert not set(pl.read_parquet(project.root / "data/clean/memory.parquet")["source"]) & set(new)

    card = project.root / "teacher/nmt.json"
    card.write_text(card.read_text().replace('"beam_size": 5', '"beam_size": 1'))
    assert "synthesize" in stages_run(project.run("dvc", "repro", "synthesize"))


@pytest.mark.integration
def test_a_killed_translation_goes_on_and_ends_the_same(project, trained, tmp_path):
    with_text(project, trained, [source for source, _ in toy_pairs(20_000, seed=3)])
    project.run("dvc", "repro", "download")
    whole = Project(shutil.copytree(project.root, tmp_path / "whole"))
    whole.run("nmt", "stage", "synthesize")

    def parts():
        return {path: path.stat().st_mtime_ns for path in project.root.glob(".nmt/**/translations/*/*.parquet")}

    with project.start("nmt", "stage", "synthesize") as stage:
        wait_for(lambda: len(parts()) >= 3)
        stage.kill()
    assert len(done := parts()) < 20
    project.run("nmt", "stage", "synthesize")
    assert done.items() <= parts().items()
    first, second = (
        [path.read_bytes() for path in sorted(each.root.glob("data/synthetic/train/*/*"))] for each in (project, whole)
    )
    assert first == second != []


@pytest.mark.integration
def test_another_project_back_translates(project, tmp_path):
    back = Project(tmp_path / "back")
    back.root.mkdir()
    back.write_pairs("toy.tsv", (pair[::-1] for pair in toy_pairs(2000)))
    back.run("nmt", "init", ".", "--source-lang", "de", "--target-lang", "en", "--train", "toy.tsv")
    back.set(TOY_SETTINGS)
    back.run("dvc", "repro", "select")

    given = next(pair for pair in toy_pairs(9, seed=8))
    project.write_pairs("test.tsv", [given])
    wanted = {target: source for source, target in toy_pairs(50, seed=9)}
    (project.root / "more.de").write_text("\n".join([*wanted, given[1]]))
    project.set(
        {
            "data.test": ["test.tsv"],
            "data.train": ["corpus", {"path": "more.de", "language": "de", "translate_with": "../back"}],
        }
    )
    project.run("dvc", "repro", "clean")
    marked = {
        target: source
        for source, target in zip(lines(project, "train.en"), lines(project, "train.de"), strict=True)
        if source.startswith(BACK_TRANSLATED)
    }
    assert given[1] not in marked
    assert sum(source == BACK_TRANSLATED + wanted[target] for target, source in marked.items()) > 35


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ({"language": "de", "translate_with": "teacher"}, "teacher translates en → de, not de → en"),
        ({"language": "en", "translate_with": "models/selected"}, "Copy that model's folder"),
        ({"language": "de", "translate_with": "de-en"}, "de-en has no nmt.json"),
        ({"language": "fr", "translate_with": "teacher"}, "Give en or de"),
    ],
)
def test_a_model_that_cannot_serve_is_refused_before_any_work(project, trained, corpus, message):
    with_text(project, trained, ["red dog"])
    project.set({"data.train": ["corpus", {"path": "more.en"} | corpus]})
    assert message in project.run("nmt", "stage", "check", fails=True)
