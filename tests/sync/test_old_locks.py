"""A repository that 9f404ac synced. Of each format, it has a file that is the machine's and one with an edit."""

import shutil
from pathlib import Path

import pytest
from apps import App

PEOPLES = [
    ("Go on", "Weiter"),
    ("Help!", "Hilfe!"),
    ("Open it", "Mach es auf"),
    ("Print it.", "Drucken."),
    ("Sort the list", "Sortx thex listx"),
]


@pytest.fixture
def app(tmp_path):
    app = App(tmp_path, [])
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/apps/9f404ac.tar.xz", tmp_path, filter="data")
    return app


def test_nothing_is_stale_and_peoples_texts_still_train(app):
    assert ({kind for kind, _ in app.kinds()}, app.reviewed()) == ({"fuzzy"}, PEOPLES)
    assert app.takes_note()
    assert app.reviewed() == PEOPLES


@pytest.mark.parametrize("runs_before", [0, 1])
def test_only_the_machines_texts_are_redone(app, runs_before):
    for _ in range(runs_before):
        app.sync()
    written = app.sync("y", redo=True).written
    assert sorted(Path(each).name for each in written) == [
        "edited.json",
        "edited.md",
        *(f"machine.{suffix}" for suffix in ("docx", "json", "md", "po", "srt")),
    ]
    assert app.reviewed() == PEOPLES


def test_subtitles_whose_source_has_changed_since_are_made_anew_unless_they_were_edited(app):
    for name in ("machine", "edited"):
        app.edit(f"en/{name}.srt", "file now", "door now")
    result = app.sync("y")
    assert result.written == ["de/machine.srt"]
    assert [(each.file, each.kind) for each in result.findings] == [("de/edited.srt", "stale")]
