"""The number of ranks changes the speed, not the mathematics."""

import json
import re
import shutil

import numpy as np
import pytest

from nmt.pipeline.cluster.workers import rank_layout
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.cluster import Cluster
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.training import devices
from nmt.pipeline.training.checkpoints import OPTIMIZER
from nmt.pipeline.training.strategies import horovod
from nmt.system.errors import NmtError


def first_gradient(project, changes):
    """After one step, Adam's first moment is a tenth of the gradient."""
    exact = {"train.precision": "float32", "model.dropout": 0, "train.optimizer": "adam", "train.clip_norm": None}
    project.set(exact | {"train.max_steps": 1} | changes)
    shutil.rmtree(project.root / ".nmt/runs", ignore_errors=True)
    project.run("nmt", "stage", "train")
    moments = project.last_checkpoint().arrays(OPTIMIZER)
    return np.concatenate([10 * moments[name].ravel() for name in sorted(moments) if name.startswith("mean")])


@pytest.mark.integration
def test_one_two_and_three_ranks_give_the_same_gradient_with_and_without_accumulation(untrained):
    single = first_gradient(untrained, {"cluster.workers": 1})

    def error(changes):
        return np.linalg.norm(first_gradient(untrained, changes) - single) / np.linalg.norm(single)

    assert error({"cluster.workers": 3}) < 1e-5
    assert error({"cluster.workers": 2, "train.pass_tokens": 64}) < 1e-5
    assert 1e-5 < error({"train.compression": "fp16"}) < 1e-3


@pytest.mark.integration
def test_float16_backs_its_loss_scale_off_after_an_overflow_and_still_learns(untrained):
    untrained.set({"train.precision": "float16", "train.max_steps": 20, "cluster.workers": 1, "train.batch_tokens": 64})
    too_high = "import nmt.pipeline.training.loss_scale as scale; scale.FIRST_LOSS_SCALE = 2.0**22"
    rank = f"import sys\nif 'nmt.pipeline.training.rank' in sys.orig_argv:\n    {too_high}\n"
    (untrained.root / "sitecustomize.py").write_text(rank)
    untrained.run("nmt", "stage", "train", env={"PYTHONPATH": str(untrained.root)})
    state, history = untrained.last_checkpoint().state(), untrained.last_checkpoint().history()
    assert 1 < state.loss_scale < 2**22
    assert 0 < state.last_overflow < 20
    assert history[-1].loss < history[0].loss - 1


@pytest.mark.parametrize(
    ("capability", "native", "precision"),
    [
        (None, False, "float32"),
        (None, True, "bfloat16"),
        ((6, 1), True, "float32"),
        ((7, 5), True, "float16"),
        ((8, 0), False, "bfloat16"),
    ],
)
def test_auto_takes_16_bits_only_where_the_hardware_has_them(monkeypatch, capability, native, precision):
    monkeypatch.setattr("nmt.system.machine.cpu_has_bfloat16", lambda: native)
    assert devices.fastest_precision(capability) == precision


@pytest.mark.integration
def test_compression_and_horovods_own_options_reach_it(untrained):
    options = {"timeline": True}
    untrained.set({"train.max_steps": 40, "cluster.horovod": options})
    untrained.set({"train.compression": "fp16"})
    untrained.run("nmt", "stage", "train")
    sent = np.median([record.sent_bytes for record in untrained.last_checkpoint().history()])
    assert sent == pytest.approx(2 * 125_440, rel=0.1)
    assert "gradient" in json.dumps(untrained.json("reports/horovod/timeline.json"))


def test_hosts_come_from_a_list_or_a_hostfile(tmp_path):
    (tmp_path / "hosts").write_bytes(b"\xef\xbb\xbf# rack 1\r\na slots=2\r\n\r\nme@b.example:2  # spare\r\n")
    for hosts in ("a:2, me@b.example:2", str(tmp_path / "hosts")):
        layout = rank_layout(Project(), Cluster(hosts=hosts, workers=3), Train())
        assert [(slots.host, slots.ranks) for slots in layout] == [("a", 2), ("me@b.example", 1)]


def test_spare_hosts_take_the_place_of_lost_ones():
    cluster = Cluster(hosts=",".join(f"host-{number}.example:2" for number in range(50)), workers=2)
    assert [slots.host for slots in rank_layout(Project(), cluster, Train(), lost={"host-0.example"})] == [
        "host-1.example"
    ]


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ({"hosts": "a:0"}, "'a:0' is neither a host nor a hostfile"),
        ({"hosts": "-v:2"}, "'-v:2' is neither"),
        ({"hosts": "a:1", "workers": 2}, "has room for 1"),
    ],
)
def test_impossible_hosts_are_refused(cluster, message):
    with pytest.raises(NmtError, match=re.escape(message)):
        rank_layout(Project(), Cluster(**cluster), Train())


def test_without_horovod_one_worker_trains_and_more_are_refused(monkeypatch):
    monkeypatch.setattr(horovod, "has_horovod", lambda: False)
    assert [slots.ranks for slots in rank_layout(Project(), Cluster(), Train())] == [1]
    with pytest.raises(NmtError, match="Horovod is not installed"):
        rank_layout(Project(), Cluster(workers=2), Train())
