"""TensorFlow's real parameter server, with real workers."""

import json
import re
from pathlib import Path

import numpy as np
import psutil
import pytest
from projects import wait_for

from nmt.pipeline.report.facts import Facts

TRAIN = ("nmt", "stage", "train")
SERVER = {"train.strategy": "parameter-server"}


def member(project, title):
    ranks = project.processes("nmt.pipeline.training.rank")
    return next(rank for rank in ranks if any(file.path.endswith(f"/{title}.log") for file in rank.open_files()))


def network_of(process):
    return Path(f"/proc/{process.pid}/ns/net").readlink()


@pytest.mark.integration
def test_a_killed_worker_rejoins_with_no_restart_and_the_model_learns(untrained):
    untrained.set(SERVER | {"train.max_steps": 700, "train.checkpoint_every": 350})
    with untrained.start("dvc", "repro") as dvc:
        wait_for(lambda: untrained.logged_step() >= 20 or dvc.poll() is not None)
        networks = [network_of(rank) for rank in untrained.processes("training.rank")]
        member(untrained, "worker-1").kill()
        assert dvc.wait(400) == 0, dvc.output()
    assert networks == [networks[0]] * 4 != [network_of(psutil.Process())] * 4
    assert re.search("Worker 1 on localhost was killed by SIGKILL.* It will rejoin", dvc.output())
    assert "Restart" not in dvc.output()
    facts = Facts.load(untrained.root / "reports/report.json")
    assert facts.test["held-out"].scores.bleu > 90
    assert facts.steps == 700
    assert facts.step_figures.most_staleness >= 1
    rejoined = facts.usage.attempts[0].ranks[-1]
    assert rejoined.reading.traffic_bytes > 10 * facts.step_figures.gradient_bytes  # it worked again
    assert "server updates/s" in untrained.text("reports/report.html")
    assert not untrained.processes()


KILL_BEFORE_FETCHING = """
import itertools, sys
if "nmt.pipeline.training.rank" in sys.orig_argv:
    import pathlib, psutil
    from tensorflow.python.distribute.coordinator.values import RemoteValueImpl
    copy, calls = RemoteValueImpl._copy_to_local, itertools.count()
    def late(self):
        if next(calls) == 5 and (pid := pathlib.Path(__file__).with_name("pid")).exists():
            worker = psutil.Process(int(pid.read_text()))
            pid.unlink()
            worker.kill()
            psutil.wait_procs([worker])
        return copy(self)
    RemoteValueImpl._copy_to_local = late
"""


@pytest.mark.integration
def test_a_worker_that_dies_with_its_answer_unread_causes_no_restart(untrained):
    untrained.set(SERVER | {"cluster.workers": 1, "train.max_steps": 12})
    (untrained.root / "sitecustomize.py").write_text(KILL_BEFORE_FETCHING)
    with untrained.start(*TRAIN, env={"PYTHONPATH": str(untrained.root)}) as stage:
        wait_for(lambda: len(untrained.processes("nmt.pipeline.training.rank")) == 3)
        (untrained.root / "pid").write_text(str(member(untrained, "worker-0").pid))
        assert stage.wait(300) == 0, stage.output()
    assert "It will rejoin" in stage.output()
    assert "Restart" not in stage.output()
    assert len(untrained.last_checkpoint().history()) == 12


@pytest.mark.integration
def test_a_lost_server_resumes_from_the_last_checkpoint(untrained):
    untrained.set(SERVER)
    with untrained.start(*TRAIN) as stage:
        wait_for(lambda: "step 50: dev" in untrained.text("reports/train.log"))
        member(untrained, "server").kill()
        assert stage.wait(300) == 0, stage.output()
    assert re.search(r"Server on localhost was killed by SIGKILL.*Restart 1.*\n.*Resuming from step", stage.output())
    assert len(untrained.last_checkpoint().history()) == 200
    assert untrained.last_checkpoint().state().evaluations[-1].dev_bleu > 90


@pytest.mark.integration
# With these sizes, the rows do not always divide among the passes.
@pytest.mark.parametrize(("pass_tokens", "stretch"), [(256, 1), (128, 1), (192, 1), (192, 1.5)])
def test_with_one_worker_it_computes_what_a_single_rank_does(untrained, pass_tokens, stretch):
    manifest = untrained.root / "data/tokenized/manifest.json"  # near matches make the rows of sources wider
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"source_stretch": stretch}))
    untrained.set({"cluster.workers": 1, "train.max_steps": 6, "train.precision": "float32"})
    untrained.set({"model.word_dropout": 0.1, "train.two_way_steps": 4, "train.pass_tokens": pass_tokens})
    losses = []
    for changes in ({}, SERVER):
        untrained.set(changes)
        untrained.run(*TRAIN)
        checkpoint = untrained.last_checkpoint()
        losses.append([record.loss for record in checkpoint.history()] + [checkpoint.state().evaluations[-1].dev_loss])
    np.testing.assert_allclose(*losses, rtol=1e-4)
