import csv
import os
import signal

import pytest
from projects import stages_run, wait_for

from nmt.pipeline.cli.sweep import parse_grid
from nmt.system.errors import NmtError


def results(project):
    return list(csv.DictReader(project.text("reports/sweep/sweep.csv").splitlines()))


def test_values_are_yaml():
    assert parse_grid(["a.b=1,1e-3,null,no", "c=[1,2],[3,4]", 'd="a:2,b:2"']) == {
        "a.b": [1, 0.001, None, "no"],
        "c": [[1, 2], [3, 4]],
        "d": ["a:2,b:2"],
    }
    for setting in ("train.seed", "train.seed=1]: [2"):
        with pytest.raises(NmtError, match="give a parameter and its values"):
            parse_grid([setting])


def test_a_misspelt_parameter_stops_before_anything_starts(project):
    output = project.run("nmt", "sweep", "-S", "train.sed=1,2", fails=True)
    assert "Did you mean `seed`?" in output
    assert "Starting" not in output


@pytest.mark.integration
def test_a_sweep_outlives_a_failed_trial_and_an_interruption_and_leaves_the_workspace_alone(project):
    project.set({"cluster.workers": 1})
    project.run("git", "rm", "-r", "--cached", "corpus")  # a corpus that git does not know
    before = project.run("git", "status", "--porcelain"), project.text("params.yaml"), project.text("dvc.lock")
    command = "nmt", "sweep", "-S", "train.max_steps=200,0,20"
    with project.start(*command) as sweep:
        wait_for(lambda: "Trial 3 of 3" in sweep.output() or sweep.poll() is not None)
        os.killpg(sweep.pid, signal.SIGINT)
        assert sweep.wait(90) == 130, sweep.output()
    assert not project.processes()
    output = project.run(*command)
    assert "1 of 3 trials are done already" in output
    rows = results(project)
    assert [(row["train.max_steps"], row["significant"]) for row in rows] == [
        ("200", "best"),
        ("20", "yes"),
        ("0", "failed"),
    ]
    assert float(rows[0]["dev BLEU"]) == project.json("reports/metrics.json")["dev"]["bleu"]
    assert f"dvc exp apply {rows[0]['experiment']}" in output
    assert before == (
        project.run("git", "status", "--porcelain"),
        project.text("params.yaml"),
        project.text("dvc.lock"),
    )
    assert rows[1]["experiment"] in project.run("dvc", "exp", "show", "--csv")
    project.run("dvc", "exp", "apply", rows[1]["experiment"])
    assert project.json("models/selected/nmt.json")["steps"] == [20]
    assert stages_run(project.run("dvc", "repro")) == ["check"]


@pytest.mark.integration
def test_a_sweep_over_the_cluster_really_trains_each_trial(project):
    project.set({"train.max_steps": 20})
    output = project.run("nmt", "sweep", "-S", "cluster.workers=1,2")
    assert "with one worker" in output
    assert "with 2 Horovod ranks" in output
    assert len({row["user s"] for row in results(project)}) == 2
