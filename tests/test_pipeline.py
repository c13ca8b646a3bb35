"""`dvc repro` in a real project, on two real Horovod ranks."""

import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from projects import ENVIRONMENT, Project, stages_run, toy_pairs, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nmt.tasks import NAMES

CHECKOUT = Path(__file__).parents[1]


def test_the_model_learns_on_two_ranks(trained):
    metrics = trained.json("reports/metrics.json")
    assert metrics["test"]["held-out"]["bleu"] > 90
    assert metrics["test"]["held-out"]["chrf"] > 90
    assert metrics["dev"]["loss"] < 0.5
    assert (metrics["train"]["steps"], metrics["model"]["vocab_size"]) == (200, 400)
    assert metrics["model"]["parameters"] == 400 * 64 + 12 * 64 * 64 + 2 * (3 * 64 * 128 + 2 * 128 + 64) + 7 * 2 * 64
    assert "Rank 1 on localhost: " in trained.text("reports/train.log")
    assert stages_run(trained.first_output) == ["check", "directions", *NAMES]
    assert not trained.processes()


def test_the_summary_has_scores_examples_and_places_but_no_library_noise(trained):
    summary = trained.text("reports/summary.txt")
    assert summary in trained.first_output
    assert all(part in summary for part in ("tok:13a", "reference  ", "models/selected", "Selected the"))
    assert not re.search("cuda|oneDNN|absl|Traceback", trained.first_output)


def test_the_kept_hypotheses_give_the_reported_score(trained):
    output = trained.run(
        "sacrebleu", "data/clean/test/held-out.de", "-i", "reports/evaluation/held-out.de", "-b", "-w2"
    )
    assert float(output) == trained.json("reports/metrics.json")["test"]["held-out"]["bleu"]


def test_tensorboard_reads_the_curves(trained):
    events = EventAccumulator(str(trained.root / "reports/tensorboard")).Reload()
    assert [each.step for each in events.Scalars("dev/bleu")] == [50, 100, 150, 200]
    assert [each.step for each in events.Scalars("train/loss")] == list(range(10, 201, 10))


def test_only_what_a_change_affects_is_redone(project):
    project.set({"cluster.workers": 1})
    assert stages_run(project.run("dvc", "repro")) == ["check"]

    project.set({"decode.beam_size": 2})
    assert stages_run(project.run("dvc", "repro")) == ["check", "select", "evaluate", "student", "report"]
    assert "decode.beam_size" in project.run("dvc", "params", "diff")
    assert "test.held-out.bleu" in project.run("dvc", "metrics", "diff", "--all")

    project.set({"decode.beam_size": 5})
    assert stages_run(project.run("dvc", "repro")) == ["check"]
    assert project.json("models/selected/nmt.json")["decode"]["beam_size"] == 5

    project.set({"data.seed": 2})
    assert stages_run(project.run("dvc", "repro", "shuffle")) == ["check", "shuffle"]


def test_an_edited_or_added_corpus_file_is_noticed(project):
    before = project.text("data/clean/train.en")
    project.write_pairs("corpus/more.tsv", toy_pairs(50, seed=1))
    assert stages_run(project.run("dvc", "repro", "clean")) == ["check", "download", "synthesize", "clean"]
    added = project.text("data/clean/train.en")
    project.write_pairs("corpus/more.tsv", toy_pairs(50, seed=2))
    assert stages_run(project.run("dvc", "repro", "clean")) == ["check", "download", "synthesize", "clean"]
    assert len({before, added, project.text("data/clean/train.en")}) == 3


@pytest.mark.integration
def test_going_back_to_earlier_parameters_restores_without_training(project):
    weights = (project.root / "models/selected/model.bin").read_bytes()
    project.set({"train.max_steps": 2, "cluster.workers": 1})  # shorter than its warm-up, and without Horovod
    assert "train" in stages_run(project.run("dvc", "repro"))
    assert "train.steps" in project.run("dvc", "metrics", "diff")
    project.set({"train.max_steps": 200})
    assert stages_run(project.run("dvc", "repro")) == ["check"]
    assert (project.root / "models/selected/model.bin").read_bytes() == weights


def test_plots_show_the_curves(project):
    project.run("dvc", "plots", "show")
    assert all(title in project.text("dvc_plots/index.html") for title in ("Dev BLEU", "dev_loss", "Learning rate"))


def test_a_clone_pulls_everything_and_translates_without_training(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    project.run("git", "commit", "-am", "Add a remote")
    project.run("dvc", "push")
    project.run("git", "clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert clone.text("data/clean/train.de") == project.text("data/clean/train.de") != ""
    assert (clone.root / "models/checkpoints/step-0000200/optimizer.safetensors").exists()
    assert "rot Hund zwei blau Fisch sieht\n" in clone.run(
        "sh", "-c", "echo red dog sees two blue fish | nmt translate"
    )
    assert stages_run(clone.run("dvc", "repro")) == ["check"]


@pytest.mark.integration
def test_ctrl_c_saves_and_leaves_no_process(project):
    project.set({"train.max_steps": 100_000, "train.checkpoint_every": 100_000, "train.seed": 2})
    with project.start("dvc", "repro") as dvc:
        wait_for(
            lambda: "100000" in project.text("reports/train.log") and "step 10:" in project.text("reports/train.log")
        )
        os.killpg(dvc.pid, signal.SIGINT)
        assert dvc.wait(60) != 0
        assert not project.processes()
        step = re.search(r"Stopped, with step (\d+) saved", dvc.output())[1]
        assert list(project.root.glob(f".nmt/runs/*-100000-*/step-{int(step):07d}"))
        assert "Traceback" not in dvc.output()


@pytest.mark.parametrize(
    ("changes", "stage", "message"),
    [
        ({"train.max_step": 5}, "check", r"params.yaml:\d+: train.max_step: .* Did you mean `max_steps`"),
        ({"data.test": ["absent.tsv"]}, "check", "data.test: absent.tsv does not exist. Correct the path"),
        ({"data.train": [{"path": "corpus/toy.tsv", "sha256": "a" * 64}]}, "check", "Wrong checksum: corpus/toy.tsv"),
        ({"data.train": [["corpus/toy.tsv", ".dvcignore"]]}, "download", "corpus/toy.tsv has 2,000 lines, but .dvcig"),
        ({"clean.max_words": 2}, "clean", r"(?s)no training pairs.*too long +2,000.*Loosen"),
        ({"subwords.vocab_size": 30_000}, "tokenize", r"too large for this corpus. Set it to \d+ or less"),
    ],
)
def test_bad_input_stops_early_with_its_cure(project, changes, stage, message):
    project.set(changes)
    output = project.run("dvc", "repro", fails=True)
    assert re.search(message, output), output
    assert stages_run(output)[-1] == stage
    assert "Traceback" not in output
    assert (project.root / "models/selected/model.bin").exists()


def test_a_missing_compiler_gets_a_one_line_cure(tmp_path):
    shutil.copy(CHECKOUT / "Makefile", tmp_path)
    (tmp_path / "pyproject.toml").touch()
    command = ["make", "--no-print-directory", "run", "CXX=no-such-compiler"]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode != 0
    assert "apt-get install g++" in done.stderr.splitlines()[0]
    assert not (tmp_path / ".tools").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"warm_start.model": "absent"}, "absent has no nmt.json"),
        ({"warm_start.model": "models/selected"}, "nmt models export DIR"),
        ({"warm_start.model": "base", "model.heads": 2}, "Set model.heads to 4"),
        ({"retrain.cron": "weekly"}, "retrain.cron: it needs five fields"),
        ({"retrain.cron": "0 3 * * 5L"}, "Prefect does not take"),
        ({"retrain.timezone": "Berlin"}, "no such time zone"),
    ],
)
def test_a_warm_start_or_a_schedule_that_cannot_work_is_refused(project, changes, message):
    shutil.copytree(project.root / "models/selected", project.root / "base")
    project.set(changes)
    assert message in project.run("nmt", "stage", "check", fails=True)


def test_every_dropped_pair_is_listed_with_its_file_line_and_rule(project):
    (project.root / "corpus/more.tsv").write_text(
        "en\tde\nred cat\trot Katze\n\nsame text\tSame text\nred cat\trot Katze\n"
    )
    project.run("dvc", "repro", "clean")
    dropped = [json.loads(line) for line in project.text("data/clean/dropped.jsonl").splitlines()]
    own = [(each["line"], each["source"]) for each in dropped if each["file"].endswith("more.tsv")]
    assert own == [(4, "same text"), (5, "red cat")]
    counts = project.json("data/clean/manifest.json")["corpora"][0]["dropped"]
    assert {rule: counts[rule]["pairs"] for rule in {each["rule"] for each in dropped}} == Counter(
        each["rule"] for each in dropped
    )


def test_evaluate_scores_dev_as_people_type_it(trained):
    found = trained.json("reports/evaluation/scores.json")["robustness"]
    assert found["variants"].keys() == {"capitals", "title_case", "typos", "no_stop"}
    assert min(found["variants"].values()) > 0.9 * found["clean"]
    assert "Title Case" in trained.text("reports/report.html")
