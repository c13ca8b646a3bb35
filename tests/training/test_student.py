"""A project's student: what it is made of, and who uses it."""

import deepl
import numpy as np
import pytest
import requests
from projects import stages_run
from servers import api

from nmt.corpus.growth import restricted, used_first
from nmt.model.architecture import initial_weights
from nmt.model.settings import Model
from nmt.model.vocabulary import Vocabulary
from nmt.training.student import split, student_of

SOURCE, TARGET = "red dog sees two blue fish", "rot Hund zwei blau Fisch sieht"


@pytest.mark.parametrize(("position", "norms"), [("pre", [0, 1, 2, 15, 16, 17, 18]), ("post", [0, 1, 2, 15, 16, 17])])
def test_it_starts_from_the_first_and_the_last_layer_of_its_teachers_decoder(position, norms):
    teacher = Model(decoder_layers=6, width=8, feed_forward=8, norm_position=position)
    weights = initial_weights(teacher, 10, seed=1)
    weights["decoder.norm_gain"] *= np.arange(len(weights["decoder.norm_gain"]))[:, None]
    trained, frozen = split(weights, teacher)
    assert trained["decoder.norm_gain"][:, 0].tolist() == norms
    assert np.array_equal(trained["decoder.feed_in"], weights["decoder.feed_in"][[0, 5]])
    shapes = {name: each.shape for name, each in initial_weights(student_of(teacher), 10, seed=1).items()}
    assert {name: (frozen | trained)[name].shape for name in shapes} == shapes | {"embedding": (1, 8)}
    assert not any(name.startswith("encoder") for name in trained)


def test_its_few_pieces_still_spell_every_word(trained):
    whole = Vocabulary.load(trained.root / "models/selected")
    ordered, _, used = used_first(whole, {}, ({"red": 1}, {"rot": 1}))
    few, _ = restricted(ordered, used)
    assert "▁Hund" in set(whole.pieces) - set(few.pieces)
    pieces = few.source.encode("red Hund", out_type=str)
    assert (pieces[0], "".join(pieces), set(pieces) <= set(few.pieces)) == ("▁red", "▁red▁Hund", True)


def translated(project, *options):
    (project.root / "in.txt").write_text(f"<b>{SOURCE}</b> %s\n")
    project.run("rm", "-rf", "out")
    return project.run("nmt", "translate", "in.txt", "--output", "out", "--fast", *options), project.text("out/in.txt")


def test_a_student_section_makes_one_that_versions_and_the_server_use(project):
    assert "has no student" in translated(project)[0]
    project.set({"student.minutes": 0.1, "cluster.workers": 1})
    assert stages_run(project.run("dvc", "repro")) == ["check", "report", "student"]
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


@pytest.mark.slow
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
    assert "Run the command again" in polyglot.run("dvc", "repro", fails=True)
    assert "student" not in polyglot.text("dvc.yaml")
