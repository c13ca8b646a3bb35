"""How many directions run at once, and on what."""

import pytest

from nmt.pipeline.cluster.shares import shares
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.editing import with_changes
from nmt.pipeline.project.presets import load_preset
from nmt.system import cuda, machine


@pytest.fixture
def divide(monkeypatch):
    def divide(runs, gpus=0, memory=64e9, **cluster):
        monkeypatch.setattr(machine, "cores", lambda: list(range(8)))
        monkeypatch.setattr(machine, "core_count", lambda: 8)
        monkeypatch.setattr(machine, "free_memory", lambda: memory)
        monkeypatch.setattr(cuda, "training_gpus", lambda _: gpus)
        return shares(Project(), [with_changes(load_preset("sample")[0], {"cluster": cluster})] * runs)

    return divide


@pytest.mark.parametrize(
    ("runs", "options", "cores"),
    [
        (3, {}, [[0, 1], [2, 3, 4], [5, 6, 7]]),
        (10, {"workers": 4}, [[0, 1, 2, 3], [4, 5, 6, 7]]),
        (10, {"memory": 3.5e9}, [[0, 1, 2, 3], [4, 5, 6, 7]]),
        (10, {"memory": 2e9}, [[]]),
        (10, {"gpus": 1}, [[]]),
    ],
)
def test_cores_workers_and_memory_limit_the_directions(divide, runs, options, cores):
    assert [list(each.cores) for each in divide(runs, **options)] == cores


def test_gpus_and_hosts_are_shared_out_whole(divide, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    assert [each.environment["CUDA_VISIBLE_DEVICES"] for each in divide(2, gpus=4)] == ["4,5", "6,7"]
    assert [each.environment["NMT_HOSTS"] for each in divide(9, hosts="a:2,b:2,c:2,d:2", workers=3)] == ["a,b", "c,d"]
