"""An expired version frees its working files, and nothing that anyone else needs."""

import shutil
import threading

import pytest
from projects import Project

from nmt.pipeline.project import layout
from nmt.pipeline.versions import candidates, store
from nmt.pipeline.versions.expiry import free_expired
from nmt.pipeline.versions.registry import Registry, held_registry

OPTIMIZER = "models/checkpoints/step-0000300/optimizer.safetensors"


def expire_second(project, free=True):
    own = layout.Project(project.root)
    with held_registry(own) as registry:
        registry.versions[1].kept = False
        registry.write(own, "Expire v2")
        if free:
            free_expired(own, registry)


def cached(project):
    return {path for path in (project.root / ".dvc/cache/files").rglob("*") if path.is_file()}


def add_copy(project, of_project, name):
    """`dvc add` a file of v2, and leave the cache with its only copy."""
    project.run("dvc", "get", of_project.root, name, "--rev", "nmt/v2", "--out", "copy")
    project.run("dvc", "add", "copy")
    (project.root / "copy").unlink()


def test_working_files_are_freed_but_listing_deletes_nothing(released, capsys):
    before = cached(released)
    expire_second(released, free=False)
    (released.root / "models/production").unlink()
    released.run("nmt", "models")
    assert cached(released) == before
    assert "nmt/v2" in released.run("git", "tag")
    expire_second(released)
    assert sum(1 for _ in before - cached(released)) >= 10
    assert "dvc gc" in capsys.readouterr().err
    released.run("nmt", "models", "restore", "v1", "../v1")
    released.run("nmt", "models", "promote", "v1")
    assert "has expired" in released.run("nmt", "models", "promote", "v2", fails=True)


@pytest.mark.integration
@pytest.mark.parametrize(
    "hiding",
    [
        "git stash -u && touch other && git stash -u",
        "git add copy.dvc && rm copy.dvc",
        "echo 'stages: [' >> dvc.yaml",
    ],
)
def test_a_file_that_the_user_added_survives(released, hiding):
    add_copy(released, released, OPTIMIZER)
    pointer = released.text("copy.dvc")
    released.run("sh", "-c", hiding)
    expire_second(released)
    (released.root / "copy.dvc").write_text(pointer)
    released.run("sh", "-c", "git checkout dvc.yaml && dvc checkout copy.dvc && test -s copy")


@pytest.mark.integration
@pytest.mark.parametrize("moved", [True, False])
def test_another_project_on_the_same_cache_loses_nothing(released, tmp_path, moved):
    cache, other = released.root / ".dvc/cache", Project(tmp_path / "other")
    if moved:
        cache = shutil.move(cache, tmp_path / "cache")
        released.run("dvc", "cache", "dir", cache)
    other.root.mkdir()
    other.run("sh", "-c", f"git init -q && dvc init -q && dvc cache dir {cache}")
    released.run("nmt", "models", "restore", "v2", tmp_path / "v2")
    if moved:
        store.restored_mark(
            layout.Project(released.root), Registry.read(layout.Project(released.root)).versions[1]
        ).unlink()
    shutil.copyfile(tmp_path / "v2" / OPTIMIZER, other.root / "copy")
    other.run("sh", "-c", "dvc add copy && rm copy")
    expire_second(released)
    other.run("sh", "-c", "dvc checkout && test -s copy")


def test_a_rollback_does_not_wait_for_the_gate_which_then_judges_again(released, monkeypatch):
    project, rivals, judge = layout.Project(released.root), [], candidates.judge
    store.promote(project, "v2")

    def judge_during_a_rollback(run, rival, *rest):
        rivals.append(rival.name)
        if len(rivals) == 1:
            rollback = threading.Thread(target=store.roll_back, args=(project,))
            rollback.start()
            rollback.join(30)
            assert project.production.resolve().name == "v1"
        return judge(run, rival, *rest)

    monkeypatch.setattr(candidates, "judge", judge_during_a_rollback)
    assert candidates.register(project, project, project.params(), "", None).against == "v1"
    assert rivals == ["v2", "v1"]
