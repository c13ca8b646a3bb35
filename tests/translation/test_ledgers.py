"""A ledger between the server, people's edits and git."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import Project

import nmt
from nmt.engine.memory.ledgers import Ledger


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    project.root.mkdir()
    (project.root / ".gitattributes").write_text("corrections.tsv merge=union\n")
    (project.root / "corrections.tsv").write_text('Save\tSihcern\nPath\t"C:\\new"\tmy note\nSave\tSichern\n')
    project.run("sh", "-c", "git init -b main && git add -A && git commit -m Start")
    return project


def ledger(project):
    return Ledger(project.root / "corrections.tsv")


def live(project):
    return {each.key: each.value for each in ledger(project).read().values() if each.value}


texts = st.text(st.sampled_from('a\\tnu0 \t\r\n\0\x85\u2028\ufeff\u00a0"é'), min_size=1).filter(str.strip)


@given(texts, texts)
def test_any_text_comes_back_as_it_was(tmp_path_factory, key, value):
    path = tmp_path_factory.mktemp("ledger") / "corrections.tsv"
    Ledger(path).put([(key, value)])
    assert [(each.key, each.value) for each in Ledger(path).read().values()] == [(key, value)]
    assert len(path.read_text().splitlines()) == 1


def test_lines_that_people_wrote_are_literal_and_stay(project):
    ledger(project).put([("Open", "Auf")])
    assert live(project) == {"Path": '"C:\\new"', "Save": "Sichern", "Open": "Auf"}
    assert "\tmy note\n" in project.text("corrections.tsv")
    assert dict(nmt.read_corpus(project.root / "corrections.tsv", source_lang="en", target_lang="de")) == live(project)


def test_an_older_file_undoes_neither_a_correction_nor_a_withdrawal(project):
    ledger(project).put([("Save", "Speichern"), ("Path", "")])
    project.run("git", "checkout", "corrections.tsv")
    assert live(project) == {"Save": "Speichern"}
    assert "Speichern" in project.text("corrections.tsv")


def test_an_edit_by_hand_counts_in_either_cell(project):
    ledger(project).put([("Opne", "Auf"), ("Close", "Zu"), ("Quit", "Ende")])
    edited = project.text("corrections.tsv").replace("Opne", "Open").replace("Zu", "Schließen").replace("Ende", "")
    (project.root / "corrections.tsv").write_text(edited.replace("\n", "\r\n"), encoding="utf-8-sig")
    wanted = {"Path": '"C:\\new"', "Save": "Sichern", "Open": "Auf", "Close": "Schließen"}
    assert live(project) == wanted
    project.run("git", "checkout", "corrections.tsv")
    assert live(project) == wanted


def test_the_file_of_an_old_commit_is_left_as_it_is(project):
    ledger(project).put([("Open", "Auf")])
    project.run("sh", "-c", "git commit -am Correct && git checkout HEAD~")
    assert (live(project)["Open"], project.run("git", "status", "--porcelain")) == ("Auf", "")


def test_colleagues_changes_merge_and_the_latest_wins(project, tmp_path):
    ledger(project).adopt()
    ledger(project).put([("Open", "Auf")])
    project.run("sh", "-c", f"git commit -am Correct && git clone . {tmp_path}/clone")
    clone = Project(tmp_path / "clone")
    ledger(clone).put([("Save", "Älter"), ("Open", ""), ("Close", "Zu")])
    ledger(project).put([("Save", "Neuer")])
    clone.run("git", "commit", "-am", "Theirs")
    project.run("sh", "-c", f"git commit -am Ours && git pull --no-rebase --no-edit {clone.root}")
    assert live(project) == {"Path": '"C:\\new"', "Save": "Neuer", "Close": "Zu"}


def test_the_file_and_its_copy_keep_a_private_mode(project):
    (project.root / "corrections.tsv").chmod(0o600)
    ledger(project).put([("Open", "Auf")])
    assert [path.stat().st_mode & 0o777 for path in project.root.rglob("corrections.tsv")] == [0o600] * 2


@pytest.mark.parametrize(
    ("line", "message"), [("Save", ":2: this line has no tab"), ("a\tb\tv4 2027-01-01T00:00:00.000000Z", "newer nmt")]
)
def test_a_line_that_cannot_be_read_is_named_and_nothing_is_written(project, line, message):
    (project.root / "corrections.tsv").write_text(content := f"Open\tAuf\n{line}\n")
    with pytest.raises(nmt.NmtError, match=message):
        ledger(project).put([("Close", "Zu")])
    assert project.text("corrections.tsv") == content


def test_a_merge_does_not_bring_back_a_replaced_line_that_a_person_wrote(project, tmp_path):
    project.run("git", "clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    ledger(project).put([("Save", "Speichern")])
    ledger(clone).put([("Close", "Zu")])
    clone.run("git", "commit", "-am", "Theirs")
    project.run("sh", "-c", f"git commit -am Ours && git pull --no-rebase --no-edit {clone.root}")
    assert live(project)["Save"] == "Speichern"


def test_a_line_that_a_person_writes_in_place_of_the_servers_wins(project):
    ledger(project).put([("Print", "Drukcen")])
    (project.root / "corrections.tsv").write_text("Print\tDrucken\n")
    assert [live(project)["Print"], live(project)["Print"]] == ["Drucken", "Drucken"]


def test_polling_leaves_the_file_to_git(project):
    (own := ledger(project)).put([("Open", "Auf")])
    project.run("git", "stash")
    assert own.peek()["Open"].value == "Auf"
    project.run("git", "stash", "pop")
