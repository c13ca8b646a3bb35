"""Projects that earlier releases stored, with every older version of each format, open without training again."""

import json
from pathlib import Path

import pytest
from projects import Project, stages_run

from nmt.engine.model.card import ModelCard
from nmt.pipeline.corpus.sources.raw import RawManifest
from nmt.pipeline.evaluation.sets import Results
from nmt.pipeline.report.facts import Facts
from nmt.pipeline.telemetry.usage import Usage
from nmt.pipeline.training.checkpoints import State

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))
RECORDS = {
    "data/raw/manifest.json": RawManifest,
    "models/checkpoints/step-0000400/state.json": State,
    "models/selected/nmt.json": ModelCard,
    "reports/evaluation/scores.json": Results,
    "reports/usage.json": Usage,
    "reports/report.json": Facts,
}


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def stored(request, tmp_path):
    return Project.unpacked(request.param, tmp_path)


def test_every_older_version_of_each_record_has_an_example_that_opens(tmp_path):
    projects = [Project.unpacked(archive, tmp_path / archive.name) for archive in ARCHIVES]
    for name, record in RECORDS.items():
        newest = record.model_fields["version"].default
        assert {project.json(name)["version"] for project in projects} >= set(range(1, newest)), name
        assert {record.load(project.root / name).version for project in projects} == {newest}


def test_its_version_lists_and_translates(stored):
    assert json.loads(stored.run("nmt", "models", "--json")) == stored.json("../models.json")
    assert stored.run("sh", "-c", "nmt translate < ../probe.en 2>/dev/null") == stored.text("../production.de")


@pytest.mark.integration
def test_it_is_upgraded_without_training_and_resumes(stored):
    weights = (stored.root / "models/selected/weights.safetensors").read_bytes()
    stored.run("nmt", "upgrade")
    assert "train" not in stages_run(stored.run("dvc", "repro"))
    assert (stored.root / "models/selected/weights.safetensors").read_bytes() == weights
    assert "up to date" in stored.run("nmt", "upgrade")
    stored.set({"train.max_steps": 410})
    assert "Resuming from step 400" in stored.run("dvc", "repro", "train")
