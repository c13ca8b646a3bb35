"""The report of real runs."""

import re

import lxml.html
import pytest
from projects import Project, toy_pairs, wait_for

from nmt.pipeline.report.facts import Facts

MARKUP = '<script>alert("x")</script> <img src=x>'


def facts_of(project):
    return Facts.load(project.root / "reports/report.json")


def test_a_converged_run_is_described_in_full(trained):
    facts, verdicts = facts_of(trained), trained.json("reports/metrics.json")["verdicts"]
    assert (verdicts["converged"], verdicts["overfitting"], verdicts["network_bottleneck"]) == (True, False, False)
    assert list(facts.timing) == "download synthesize clean shuffle tokenize train select evaluate".split()
    (attempt,) = facts.usage.attempts
    assert facts.timing["train"].user > sum(rank.reading.user for rank in attempt.ranks) > 2
    assert all(rank.reading.memory_bytes > 1e8 and rank.reading.busy_cores > 0 for rank in attempt.ranks)
    assert facts.step_figures.bytes_per_step == pytest.approx(4 * 125_440, rel=0.1)
    assert sum(facts.lengths["target"]) == facts.tokens.pairs
    quality = facts.test["held-out"]
    assert sum(band.sentences for band in quality.by_length) == quality.scores.sentences
    assert trained.run("sha256sum", "corpus/toy.tsv").split()[0] == facts.hashes["corpus/toy.tsv"]
    page = lxml.html.fromstring(trained.text("reports/report.html"))
    assert all(link.startswith(("data:", "#")) for link in page.xpath("//@src | //@href"))
    assert len(page.xpath("//img")) == 5


@pytest.mark.integration
def test_a_run_that_is_going_or_was_killed_gets_a_page_with_its_restarts(project):
    project.set({"train.max_steps": 100_000, "train.checkpoint_every": 100_000, "cluster.workers": 1})
    project.set({"train.seed": 2})
    with project.start("nmt", "stage", "train"):
        wait_for(lambda: "100000" in project.text("reports/train.log") and project.logged_step() >= 20)
        assert "The run is running" in project.run("nmt", "report")
    wait_for(lambda: not project.processes())
    project.set({"train.seed": 3})  # as someone does who has read why it stopped
    assert "The run is stopped" in project.run("nmt", "report")
    facts = facts_of(project)
    assert (facts.test, facts.checkpoint, facts.verdicts["converged"].answer) == ({}, None, None)
    assert facts.steps >= 20
    assert "It was killed" in project.text("reports/report.html")


@pytest.mark.integration
def test_a_run_stopped_early_is_not_converged_and_markup_in_its_corpus_stays_text(project):
    project.write_pairs("corpus/markup.tsv", [(MARKUP, MARKUP)])
    project.write_pairs("test.tsv", [(f"red {MARKUP}", f"rot {MARKUP}"), *toy_pairs(3, seed=5)])
    project.set({"data.test": "test.tsv", "train.max_steps": 20, "train.checkpoint_every": 4, "cluster.workers": 1})
    project.run("dvc", "repro", "train")
    assert "not scored yet" in project.run("nmt", "report")  # the earlier model's scores are not taken for its own
    project.run("dvc", "repro")
    assert project.json("reports/metrics.json")["verdicts"]["converged"] is False
    page = lxml.html.fromstring(project.text("reports/report.html"))
    assert not page.xpath("//script | //img[@src='x']")
    assert page.text_content().count(MARKUP) == 4


@pytest.mark.quality
def test_a_few_hundred_real_pairs_overfit(tmp_path, shared):
    project = Project(tmp_path)
    sides = [(shared / f"europarl/europarl-20k.{side}").read_text().split("\n")[:500] for side in ("en", "de")]
    project.write_pairs("few.tsv", zip(*sides, strict=True))
    project.run("nmt", "init", ".", "--source-lang", "en", "--target-lang", "de", "--train", "few.tsv")
    project.set({"train.max_steps": 240, "train.checkpoint_every": 30, "train.batch_tokens": 1024})
    project.set({"model.dropout": 0.1, "model.word_dropout": 0.0})  # what nmt init chooses holds dev loss level
    assert re.search(r"overfitting\? +Yes, since step", project.run("dvc", "repro"))
    assert project.json("reports/metrics.json")["verdicts"]["overfitting"] is True
