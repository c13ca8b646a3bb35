"""A project's student: what it is made of, and who uses it."""

import deepl
import numpy as np
import pytest
import requests
from projects import stages_run
from servers import api

from nmt.engine.model.vocabulary import Vocabulary
from nmt.pipeline.project.presets.sizing import RESERVED_PIECES
from nmt.pipeline.training.student import inherit

SOURCE, TARGET = "red dog sees two blue fish", "rot Hund zwei blau Fisch sieht"


def test_pieces_that_are_alike_for_its_teacher_start_alike(trained):
    teacher, random = Vocabulary.load(trained.root / "models/selected"), np.random.default_rng(0)
    table = random.standard_normal((len(teacher.pieces), 32), np.float32)
    table[teacher.ids["▁hund"]] = 5 * table[teacher.ids["▁dog"]]
    pieces = [*teacher.pieces[:RESERVED_PIECES], "▁dog", "▁hund", "▁red", "▁blue", "▁fish", "▁redfish", "edf"]
    first = random.standard_normal((len(pieces), 4), np.float32)
    inherit(embedding := first.copy(), pieces, table, teacher)
    dog, hund, red, *_ = own = embedding[RESERVED_PIECES:]
    assert (np.allclose(dog, hund, atol=1e-3), np.allclose(dog, red, atol=0.1)) == (True, False)
    assert np.allclose(np.square(own).mean(1), first.var(), atol=1e-3)
    assert np.array_equal(embedding[:RESERVED_PIECES], first[:RESERVED_PIECES])


def translated(project, *options):
    (project.root / "in.txt").write_text(f"<b>{SOURCE}</b> %s\n")
    project.run("rm", "-rf", "out")
    return project.run("nmt", "translate", "in.txt", "--output", "out", "--fast", *options), project.text("out/in.txt")


@pytest.mark.integration
def test_a_student_section_makes_one_that_versions_and_the_server_use(project):
    assert "has no student" in translated(project)[0]
    project.set({"student.minutes": 0.1, "cluster.workers": 1})
    assert stages_run(project.run("dvc", "repro")) == ["check", "student", "report"]
    assert "The student has dev BLEU" in project.text("reports/report.html")
    printed, text = translated(project)
    assert ("with its student" in printed, "<b>rot Hund" in text, text.count("%s")) == (True, True, 1)

    assert "student" not in stages_run(project.run("dvc", "repro"))
    assert "The student has" in project.run("nmt", "models", "add")
    project.run("rm", "-r", "models/versions", "models/student")
    assert "versions/v1/student" in translated(project)[0]
    project.run("nmt", "models", "export", "handed")
    assert "with its student" in translated(project, "--model", "handed")[0]
    with api(project, "--fast") as server:
        answer = requests.post(f"{server.url}/translate", json={"q": SOURCE, "source": "en", "target": "de"})
        assert (answer.json()["translatedText"], answer.headers["X-NMT-Version"]) == (TARGET, "v1-student")
        client = deepl.DeepLClient("any", server_url=server.url)
        for kind in ("quality_optimized", "latency_optimized"):
            assert client.translate_text(SOURCE, target_lang="DE", model_type=kind).model_type_used == kind


@pytest.mark.integration
def test_one_direction_has_a_student_and_a_poor_one_stays_out_of_its_version(polyglot):
    polyglot.set({"directions.en-fr.student.minutes": 0.1})
    polyglot.run("dvc", "repro")
    assert [(polyglot.root / name / "models/student/model.bin").exists() for name in ("en-de", "en-fr")] == [
        False,
        True,
    ]
    figures = polyglot.root / "en-fr/models/student/student.json"
    figures.write_text(figures.read_text().replace('"bleu": ', '"bleu": -', 1))
    assert "past student.margin" in polyglot.run("nmt", "models", "add", "--direction", "en-fr")
    assert "has no student" in translated(polyglot, "--target-lang", "fr")[0]

    polyglot.set({"directions.en-fr": {}})
    polyglot.run("dvc", "repro")
    assert not (polyglot.root / "en-fr/models/student/model.bin").exists()
