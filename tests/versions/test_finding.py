"""Finding a model by its name, and leaving the project as it is meanwhile."""

import json


def files_of(project):
    """DVC keeps its locks and its index in .dvc/tmp."""
    paths = (path for path in project.root.rglob("*") if path.is_file() and ".dvc/tmp" not in str(path))
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}


def test_a_refused_version_is_found_and_reading_changes_no_file(project):
    project.run("nmt", "models", "add")
    project.set({"decode.beam_size": 1, "select.average": []})
    project.run("dvc", "repro")
    project.run("nmt", "models", "add")
    assert "v2" in project.run("nmt", "compare", "v1", "v2")

    before = files_of(project)
    assert [each["verdict"] for each in json.loads(project.run("nmt", "models", "--json"))] == ["promoted", "refused"]
    project.run("nmt", "models", "show", "v1")
    assert "Hund" in project.run("sh", "-c", "echo red dog sees two blue fish | nmt translate --model v2")
    assert files_of(project) == before
