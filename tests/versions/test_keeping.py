"""Kept versions outlive the clean-ups of git and DVC, and a model's memory stays out of its folder."""

import json
import shutil

import pytest
from projects import Project, toy_pairs

import nmt

SOURCE = next(toy_pairs(1))[0]


@pytest.fixture
def remotes(tmp_path):
    def add(project):
        project.run("git", "init", "--bare", "--initial-branch=main", tmp_path / "origin")
        project.run("git", "remote", "add", "origin", tmp_path / "origin")
        project.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
        project.run("sh", "-c", "git add -A && git commit -m Remotes && git push origin HEAD:main")

    return add


def states(project):
    return [(each["kept"], each.get("files")) for each in json.loads(project.run("nmt", "models", "--json"))]


def test_versions_and_their_registry_outlive_dvc_gc_and_pruned_tags(released, remotes, tmp_path):
    remotes(released)
    tags = released.run("git", "show-ref", "--tags")
    released.run("nmt", "upgrade")
    released.run("dvc", "gc", "-w", "--force")
    released.run("sh", "-c", "git fetch --prune --prune-tags && git gc --prune=now")
    assert released.run("git", "tag") == ""
    released.run("nmt", "models", "restore", "v2", tmp_path / "v2")
    assert (tmp_path / "v2/models/checkpoints/step-0000300/optimizer.safetensors").exists()
    assert released.run("git", "show-ref", "--tags") == tags
    assert "Pushed." in released.run("nmt", "models", "push")
    shutil.rmtree(released.root / ".dvc/cache")
    assert states(released) == [(True, None)] * 2  # the remote has them


def test_what_is_gone_is_shown_as_gone_and_fails_a_push(released, remotes):
    remotes(released)
    shutil.rmtree(released.root / ".dvc/cache")
    assert states(released) == [(False, "data gone"), (False, "gone")]
    assert "kept" not in released.run("nmt", "models")
    assert "Files of v1, v2 are in neither" in released.run("nmt", "models", "push", fails=True)
    assert released.run("git", "ls-remote", "--tags", "origin") == ""


def origin(folder):
    return nmt.Translator(folder).translate_detailed([SOURCE])[0].origin


@pytest.mark.integration
def test_the_memory_follows_a_model_through_versions_and_clones_but_not_into_a_copy(project, remotes, tmp_path):
    project.set({"engine.memory": True, "data.train.0.trust": "approved"})
    project.run("dvc", "repro")
    project.run("nmt", "models", "add")
    remotes(project)
    project.run("dvc", "push")
    project.run("nmt", "models", "push")
    project.run("git", "clone", tmp_path / "origin", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.run("sh", "-c", "nmt models && dvc pull && dvc repro check && rm -r data/clean")
    project.run("nmt", "models", "restore", "v1", tmp_path / "v1")
    assert "no memory" in project.run("nmt", "models", "export", tmp_path / "bare")
    project.run("nmt", "models", "export", tmp_path / "whole", "--with-memory")
    assert "not empty" in project.run("nmt", "models", "export", tmp_path / "whole", fails=True)
    own = [each.root / "models" / name for each in (project, clone) for name in ("selected", "production")]
    assert {origin(folder) for folder in (*own, tmp_path / "v1/models/selected", tmp_path / "whole")} == {"memory"}
    copies = [shutil.copytree(project.root / "models" / name, tmp_path / name) for name in ("selected", "production")]
    for folder in (*copies, tmp_path / "bare"):
        assert (origin(folder), list(folder.rglob("*.parquet"))) == ("model", [])
