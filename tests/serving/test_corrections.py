"""What the server has acknowledged stays, as it was typed, until someone withdraws it."""

import json
import shutil

import pytest
import requests
from projects import Project, toy_pairs
from servers import api

import nmt
from nmt.engine.server.glossaries import Dictionary, StoredGlossary

PAIR = {"source_lang": "en", "target_lang": "de"}


def correct(server, source, target):
    requests.post(f"{server.url}/corrections", json=PAIR | {"source": source, "target": target}).raise_for_status()


def withdraw(server, source):
    return requests.delete(f"{server.url}/corrections", json=PAIR | {"source": source}).status_code


def listed(server):
    return [(each["source"], each["target"]) for each in requests.get(f"{server.url}/corrections").json()]


def translate(server, text):
    return requests.post(f"{server.url}/translate", json={"q": text, "target": "de"}).json()["translatedText"]


def glossaries(server):
    return [each["name"] for each in requests.get(f"{server.url}/v2/glossaries").json()["glossaries"]]


def trained_on(project):
    project.run("dvc", "repro", "download")
    return list(nmt.read_corpus(project.root / "data/raw/train/corrections", **PAIR))


def test_only_the_latest_is_kept_as_typed_and_trained_on_even_if_params_do_not_list_it(project):
    project.set({"data.train": ["corpus"]})
    typed = "Red dog:\nsees\tC:\\new", " Roter\u00a0Hund\u202f:\r\nsieht C:\\new "
    with api(project) as server:
        for pair in (("Save", "Sihcern"), typed, ("Open", "Auf"), ("Save ", "Sichern")):
            correct(server, *pair)
        assert [withdraw(server, "Open"), withdraw(server, "Open"), withdraw(server, "Close")] == [200, 404, 404]
        assert listed(server) == [typed, ("Save ", "Sichern")]
        assert [translate(server, typed[0]), translate(server, "Save")] == [typed[1], "Sichern"]
        assert translate(server, "Open") != "Auf"
        assert requests.get(f"{server.url}/corrections", params={"target_lang": "fr"}).json() == []
    assert "Sihcern" not in project.text("corrections.tsv")
    assert trained_on(project) == [
        ("Red dog: sees C:\\new", "Roter\u00a0Hund\u202f: sieht C:\\new"),
        ("Save", "Sichern"),
    ]


@pytest.mark.integration
def test_corrections_and_glossaries_outlive_git_and_dvc_and_reach_a_clone(project, tmp_path):
    project.run("dvc", "exp", "save", "--name", "earlier")
    pairs = [(f"Source {number}", f"Ziel {number}") for number in range(26)]
    with api(project) as server:
        for pair in pairs:
            correct(server, *pair)
        requests.post(f"{server.url}/v2/glossaries", json=PAIR | {"name": "pets", "entries": "a\tb"}).raise_for_status()
    for loss in ("dvc exp apply earlier", "git stash --include-untracked", "git reset --hard && git clean -fd"):
        project.run("sh", "-c", loss)
        assert "Ziel" not in project.text("corrections.tsv")
        assert "Ziel 7" in project.run("sh", "-c", "echo Source 7 | nmt translate")
    project.run("sh", "-c", "git checkout corrections.tsv && rm -r .nmt")
    assert trained_on(project) == pairs
    project.run("sh", "-c", f"git add -A && git commit -m Corrections && git clone . {tmp_path}/clone")
    shutil.copytree(project.root / "models", tmp_path / "clone/models")
    with api(Project(tmp_path / "clone")) as server:
        assert (listed(server), glossaries(server)) == (pairs, ["pets"])


def test_glossaries_of_format_1_move_out_of_the_working_state(project):
    stored = StoredGlossary(name="pets", dictionaries=[Dictionary(**PAIR, entries=[("dog", "Katze")])])
    stored.save(project.root / f".nmt/glossaries/{stored.glossary_id}.json")
    assert "took over the glossaries" in project.run("nmt", "upgrade")
    shutil.rmtree(project.root / ".nmt")
    with api(project) as server:
        assert requests.get(f"{server.url}/v2/glossaries/{stored.glossary_id}/entries").text == "dog\tKatze"


@pytest.mark.integration
def test_a_withdrawn_correction_leaves_the_memory_of_a_model_that_was_trained_with_it(project):
    source, target = list(toy_pairs(2000))[-1]
    project.set({"engine.memory": True, "data.train.0.trust": "approved", "train.max_steps": 2, "cluster.workers": 1})
    with api(project) as server:
        correct(server, source, "ein Versehen")
    project.run("dvc", "repro", "select")
    assert nmt.Translator(project.root / "models/selected").translate([source]) == ["ein Versehen"]
    with api(project) as server:
        assert (withdraw(server, source), translate(server, source)) == (200, target)
    assert json.loads(project.run("sh", "-c", f"echo {source} | nmt translate --json 2>/dev/null"))["text"] == target


def test_a_correction_that_would_break_its_string_is_refused(project):
    with api(project) as server:
        answer = requests.post(f"{server.url}/corrections", json=PAIR | {"source": "Hi {name}", "target": "Hi {nmae}"})
        assert (answer.status_code, "the source has no {nmae}" in answer.text, listed(server)) == (400, True, [])
