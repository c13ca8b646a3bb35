"""The presets on real text. These take minutes each."""

import shutil

import pytest
from projects import Project

from nmt.pipeline.training.checkpoints import OPTIMIZER, WEIGHTS

pytestmark = pytest.mark.quality


def news(shared, year):
    return [str(shared / f"newstest/newstest{year}.{language}") for language in ("en", "de")]


def pool(shared):
    aligned = [
        [str(shared / name.format(side)) for side in ("en", "de")]
        for name in ("europarl/europarl-20k.{}", "multi30k/train.{}.gz")
    ]
    years = (*range(2009, 2013), *range(2015, 2019))
    return [str(shared / "tatoeba/deu-eng.zip"), *aligned, *(news(shared, year) for year in years)]


def from_preset(folder, name):
    project = Project(folder)
    project.run("nmt", "init", ".", "--preset", name)
    return project


def test_the_sample_reaches_40_bleu(tmp_path):
    project = from_preset(tmp_path, "sample")
    assert "flatters" in project.run("dvc", "repro", as_typed=True)
    assert project.json("reports/metrics.json")["test"]["held-out"]["bleu"] >= 40


def test_multi30k_reaches_38_bleu_from_a_mirror_and_a_parameter_server_ends_within_2(tmp_path, shared):
    project, scores = from_preset(tmp_path, "multi30k"), []
    for strategy in ("horovod", "parameter-server"):
        project.set({"train.strategy": strategy, "cluster.workers": 2})
        project.run("dvc", "repro", env={"NMT_MIRROR": str(shared / "multi30k")})
        scores.append(project.json("reports/metrics.json")["test"]["test2016"]["bleu"])
    assert scores[0] >= 38
    assert scores[1] > scores[0] - 2


def test_the_pool_of_real_corpora_goes_through_with_32768_subwords(tmp_path, shared):
    project = from_preset(tmp_path, "sample")
    project.set({"data.train": pool(shared), "data.dev": [news(shared, 2013)], "data.test": [news(shared, 2014)]})
    project.set({"subwords": {"vocab_size": 32_768}, "decode.beam_size": 1})
    project.set({"train.max_steps": 200, "train.warmup_steps": 30})
    project.run("dvc", "repro")
    metrics = project.json("reports/metrics.json")
    assert metrics["model"]["vocab_size"] == 32_768
    assert 220_000 < metrics["train"]["pairs"] < 240_000
    assert metrics["test"]["newstest2014"]["chrf"] > 10
    assert project.text("reports/evaluation/newstest2014.de").count("\n") == 3003


@pytest.mark.parametrize(("name", "parameters"), [("wmt14-base", 60_880_896), ("wmt14-big", 209_842_176)])
def test_a_wmt_model_at_full_size_trains_saves_resumes_and_translates(tmp_path, shared, name, parameters):
    project = from_preset(tmp_path, name)
    project.write_pairs("dev.tsv", [("Good morning.", "Guten Morgen."), ("Thank you.", "Danke.")])
    project.set({"data.train": pool(shared)[:2], "data.dev": "dev.tsv", "data.test": "dev.tsv"})
    project.set({"train.max_steps": 1, "train.batch_tokens": 256, "cluster.workers": 2})
    project.run("dvc", "repro", "tokenize")
    assert f"Training {parameters:,} parameters" in project.run("nmt", "stage", "train")
    project.set({"train.max_steps": 2})
    assert "2 Horovod ranks. Resuming from step 1." in project.run("nmt", "stage", "train")
    sizes = [(project.last_checkpoint().folder / file).stat().st_size for file in (WEIGHTS, OPTIMIZER)]
    assert sizes == pytest.approx([4 * parameters, 8 * parameters], rel=1e-4)
    project.set({"select.average": []})
    project.run("nmt", "stage", "select")
    assert project.run("sh", "-c", "echo Hello | nmt translate 2>/dev/null").count("\n") == 1
    shutil.rmtree(tmp_path)  # several gigabytes
