"""Metrics that are commands, from a single score to the gate."""

import csv
import json
import re
import sys
from pathlib import Path

import psutil
import pytest
from projects import Project, good_pairs, wait_for

from nmt.engine.metrics.commands import CommandMetric
from nmt.engine.metrics.metric import Segments
from nmt.engine.metrics.settings import MetricCommand
from nmt.system.errors import NmtError

CHECKOUT = Path(__file__).parents[2]
MANUAL = (CHECKOUT / "docs/metrics.md").read_text()
SCRIPT = """
import sys
hypotheses, references = (open(path).read().splitlines() for path in sys.argv[1:3])
print(len(hypotheses), file=open("calls.txt", "a"))
for hypothesis, reference in zip(hypotheses, references):
    print(float(sys.argv[3]) * len(set(hypothesis.split()) & set(reference.split())) / len(set(reference.split())))
"""
COMMAND = f"{sys.executable} overlap.py {{hypothesis}} {{reference}}"
SEGMENTS = Segments(["a b", "c x", "$(touch hit)"], [["a b", "c d", "e f"]])


def metric(folder, command, **settings):
    return CommandMetric("mine", MetricCommand(command=command, **settings), folder, folder / "kept")


def calls(folder):
    return list(map(int, (folder / "calls.txt").read_text().split()))


def test_a_segment_is_scored_once_until_the_script_changes(tmp_path):
    (tmp_path / "overlap.py").write_text(SCRIPT)
    first = metric(tmp_path, f"{COMMAND} 1").result(SEGMENTS)
    assert (first.value, first.interval > 0) == (0.5, True)
    assert metric(tmp_path, f"{COMMAND} 1").result(Segments(["a b", "c d"], [["a b", "c d"]])).value == 1
    assert calls(tmp_path) == [3, 1]
    (tmp_path / "overlap.py").write_text(f"{SCRIPT}# changed\n")
    assert metric(tmp_path, f"{COMMAND} 1").result(SEGMENTS).signature != first.signature
    assert calls(tmp_path) == [3, 1, 3]
    assert not (tmp_path / "hit").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cat {hypothesis}; exit 3", "failed with status 3"),
        ("head -n 2 {hypothesis} | sed s/.*/1/", "printed 2 lines for 3"),
        ("sed s/.*/NaN/ {hypothesis}", "printed 'NaN' in line 1"),
        ("cat {hypothesis}", "printed 'a b' in line 1"),
    ],
)
def test_a_faulty_command_is_named_and_nothing_of_it_is_kept(tmp_path, command, message):
    for _ in range(2):
        with pytest.raises(NmtError, match=f"The metric mine {message}"):
            metric(tmp_path, command).result(SEGMENTS)


def test_a_command_that_hangs_is_ended_with_its_children(tmp_path):
    with pytest.raises(NmtError, match="mine had not ended after 1 s"):
        metric(tmp_path, "sleep 600 & echo $! > pid; wait # {hypothesis}", timeout_seconds=1).result(SEGMENTS)
    child = int((tmp_path / "pid").read_text())
    wait_for(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie", 10)


def test_nmt_score_takes_a_metric(tmp_path, save):
    save("overlap.py", SCRIPT)
    save("out.de", "ein Hund\nein Tier\n")
    save("right.de", "ein Hund\neine Katze\n")
    output = Project(tmp_path).run(
        "nmt", "score", "out.de", "right.de", "--target-lang=de", "--metric", f"overlap={COMMAND} 1"
    )
    assert re.search(r"overlap +0\.50* ± .*command:", output)


def test_a_metric_selects_with_one_call_and_appears_in_every_report(project):
    (project.root / "overlap.py").write_text(SCRIPT)
    project.set({"score.metrics": {"overlap": f"{COMMAND} 1"}, "select.metric": "overlap"})
    project.run("dvc", "repro", "select")
    assert len(calls(project.root)) == 1
    project.run("dvc", "repro")
    scores = project.json("reports/metrics.json")["test"]["held-out"]
    assert 0.9 < scores["overlap"] <= 1
    assert scores["overlap_signature"] in project.text("reports/report.html")
    before = calls(project.root)
    assert "overlap" in project.run("nmt", "compare", ".", "models/selected")
    assert "overlap" in project.text("reports/comparison.html")
    assert calls(project.root) == before


@pytest.mark.integration
def test_the_gate_decides_by_its_metric_and_promotes_nothing_if_that_fails(project):
    (project.root / "overlap.py").write_text(SCRIPT)
    project.run("nmt", "models", "add")
    project.write_pairs("corpus/new.tsv", good_pairs())
    command = f"test ! -e broken && {COMMAND} -1"  # by which the better model is the worse
    project.set({"score.metrics": {"backwards": command}, "retrain.metric": "backwards", "retrain.margin": 0.1})
    project.run("dvc", "repro")

    def states():
        return [each["verdict"] for each in json.loads(project.run("nmt", "models", "--json"))]

    (project.root / "broken").touch()
    assert "The metric backwards failed" in project.run("nmt", "models", "add", fails=True)
    assert states() == ["promoted"]
    (project.root / "broken").unlink()
    before = calls(project.root)
    assert re.search(
        "backwards.*no significant gain|no significant gain.*backwards", project.run("nmt", "models", "add"), re.S
    )
    assert states() == ["promoted", "refused"]
    assert len(calls(project.root)) == len(before) + 1


@pytest.mark.external
@pytest.mark.skipif(not (CHECKOUT / ".tools/comet").exists(), reason="needs COMET: `make test-all` installs it")
def test_the_manuals_script_for_comet_scores_a_project(project):
    """The package is the real one, and the weights are generated."""
    (project.root / ".comet").symlink_to(CHECKOUT / ".tools/comet")
    project.run(".comet/bin/python", CHECKOUT / "tests/model/make_comet.py", project.root.parent / "comet")
    script = re.search(r"```python\n(.*?)```", MANUAL, re.S)[1]
    checkpoint = repr(str(project.root.parent / "comet/checkpoints/model.ckpt"))
    (project.root / "scripts").mkdir()
    (project.root / "scripts/comet_score.py").write_text(re.sub(r"comet.download_model\(.*?\)", checkpoint, script))
    project.set({"score.metrics": {"comet": re.search("    comet: (.*)", MANUAL)[1]}})
    project.run("dvc", "repro")
    assert project.json("reports/metrics.json")["test"]["held-out"]["comet_interval"] > 0


@pytest.mark.external
def test_labse_selects_scores_and_gates(project):
    pytest.importorskip("tokenizers")
    project.set({"score.metrics": {"labse": re.search("    labse: (.*)", MANUAL)[1]}})
    project.set({"select.metric": "labse", "retrain.metric": "labse", "retrain.margin": 0.01})
    project.run("dvc", "repro")
    assert project.json("reports/metrics.json")["test"]["held-out"]["labse"] > 0.8
    assert "labse" in project.text("reports/selection.json")
    assert "labse" in project.run("nmt", "models", "add")


@pytest.mark.integration
def test_a_sweep_lists_every_metric_and_ranks_by_that_of_select(project):
    (project.root / "overlap.py").write_text(SCRIPT)
    project.set({"score.metrics": {"backwards": f"{COMMAND} -1"}, "select.metric": "backwards", "cluster.workers": 1})
    project.run("nmt", "sweep", "-S", "train.max_steps=60,3")
    best, other = csv.DictReader(project.text("reports/sweep/sweep.csv").splitlines())
    assert (best["train.max_steps"], other["train.max_steps"]) == ("3", "60")
    assert [column for column in best if "backwards" in column]
