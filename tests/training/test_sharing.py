"""Sharding the optimizer and overlapping the sums change the speed, not the mathematics."""

import shutil

import numpy as np
import pytest
import tensorflow as tf
from projects import Project

from nmt.engine.model.architecture import WEIGHTS, initial_weights
from nmt.engine.model.settings import Model
from nmt.pipeline.project.presets import load_preset
from nmt.pipeline.training.checkpoints import OPTIMIZER
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.network.transformer import Transformer
from nmt.pipeline.training.optimizer import Optimizer
from nmt.pipeline.training.sharding import buckets_of, rows_of
from nmt.pipeline.training.strategies.base import HostPlan
from nmt.pipeline.training.strategies.horovod import Horovod

TRAIN = "nmt", "stage", "train"
EXACT = {
    "train.precision": "float32",
    "model.dropout": 0,
    "train.max_steps": 6,
    "train.schedule": "inverse-sqrt",
    "train.adam_epsilon": 1e-5,
}


def copy(project, name, changes):
    other = Project(shutil.copytree(project.root, project.root.parent / name))
    other.set(changes)
    return other


def assert_close(ours, theirs):
    for name in (WEIGHTS, OPTIMIZER):
        found, wanted = (each.last_checkpoint().arrays(name) for each in (ours, theirs))
        assert found.keys() == wanted.keys()
        for key, array in wanted.items():
            assert np.linalg.norm(found[key] - array) <= 1e-3 * np.linalg.norm(array), key


@pytest.mark.parametrize("ranks", [2, 5, 16])
def test_the_shards_cover_each_weight_once_and_are_about_equal(ranks):
    model = load_preset("wmt14-base")[0].model.model_copy(update={"width": 32, "feed_forward": 128})
    weights = initial_weights(model, 2048, 1)
    shards = [rows_of(rank, ranks, weights) for rank in range(ranks)]
    for name, weight in weights.items():
        np.testing.assert_array_equal(np.concatenate([weight[rows[name]] for rows in shards]), weight)
    sizes = [sum(weight[rows[name]].size for name, weight in weights.items()) for rows in shards]
    assert max(sizes) < (1.001 if ranks == 2 else 1.3) * np.mean(sizes)


@pytest.mark.parametrize(
    ("workers", "changes", "sharded"),
    [
        ([2], {}, True),
        ([1], {}, False),
        ([1, 1], {}, False),
        ([2], {"gpus": 2}, False),
        ([2], {"cluster": {"overlap": True}}, False),
        ([2], {"train": {"compression": "fp16"}}, False),
        ([2], {"cluster": {"shard_optimizer": False}}, False),
        ([1, 1], {"gpus": 1, "cluster": {"shard_optimizer": True}}, True),
    ],
)
def test_by_default_the_optimizer_is_sharded_on_the_cpu_of_one_host(tmp_path, workers, changes, sharded):
    job = Job(model=Model(), tokenize="auto", data=tmp_path, checkpoints=tmp_path, **{"train": {}} | changes)
    hosts = [HostPlan(f"host-{index}", count, job, [], ("", 0)) for index, count in enumerate(workers)]
    assert [own.shards for _, own in Horovod().place(hosts)] == [sharded] * sum(workers)


@pytest.mark.integration
def test_sharded_muon_gives_the_unsharded_result_and_resumes_on_any_number_of_ranks(untrained):
    untrained.set(EXACT | {"train.optimizer": "muon", "train.clip_norm": 1, "cluster.shard_optimizer": False})
    mixed = copy(untrained, "mixed", {})
    untrained.run(*TRAIN)
    for steps, workers, sharded in ((2, 3, True), (3, 1, False), (6, 2, True)):  # three ranks share one layer
        mixed.set({"train.max_steps": steps, "cluster.workers": workers, "cluster.shard_optimizer": sharded})
        assert ("Resuming" in mixed.run(*TRAIN)) == (steps > 2)
    assert_close(mixed, untrained)


@pytest.mark.integration
def test_a_model_that_travels_in_several_buckets_gives_the_unsharded_result(untrained):
    untrained.set(EXACT | {"model.width": 128, "model.feed_forward": 2**15, "train.batch_tokens": 128})
    untrained.set({"train.max_steps": 3, "train.clip_norm": 1, "train.dev_pairs": 4, "cluster.shard_optimizer": False})
    sharded = copy(untrained, "sharded", {"cluster.shard_optimizer": True})
    for project in (untrained, sharded):
        assert "2 Horovod ranks" in project.run(*TRAIN)
    assert len(buckets_of(tf.nest.map_structure(tf.constant, sharded.last_checkpoint().arrays(WEIGHTS)))) > 1
    assert_close(sharded, untrained)


@pytest.mark.integration
def test_on_two_ranks_each_keeps_half_of_the_big_models_state():
    params = load_preset("wmt14-big")[0]
    transformer = Transformer(params.model, initial_weights(params.model, params.subwords.vocab_size, 1))

    def state_bytes(rows):
        return sum(4 * each.shape.num_elements() for each in Optimizer(transformer, params.train, rows).state.values())

    assert state_bytes(None) == 8 * 209_842_176
    for rank in range(2):
        assert state_bytes(rows_of(rank, 2, transformer.weights)) == pytest.approx(4 * 209_842_176, rel=1e-4)


@pytest.mark.integration
@pytest.mark.parametrize("sharded", [False, True])
def test_overlap_gives_the_same_result_and_resumes_bit_for_bit(untrained, sharded):
    untrained.set(EXACT | {"cluster.shard_optimizer": sharded, "train.pass_tokens": 128 if sharded else 2560})
    whole, resumed = (copy(untrained, name, {"cluster.overlap": True}) for name in ("whole", "resumed"))
    untrained.run(*TRAIN)
    whole.run(*TRAIN)
    assert_close(whole, untrained)
    for steps in (3, 6):
        resumed.set({"train.max_steps": steps})
        output = resumed.run(*TRAIN)
    assert "Resuming from step 3" in output
    for name in (WEIGHTS, OPTIMIZER):
        assert (resumed.last_checkpoint().folder / name).read_bytes() == (
            whole.last_checkpoint().folder / name
        ).read_bytes()


SLOW_RANK = """
import os, time
if os.getenv("HOROVOD_RANK") == "1":
    from nmt.pipeline.training import batches
    share = batches.share
    batches.share = lambda *arguments: time.sleep(3) or share(*arguments)
"""


@pytest.mark.integration
def test_overlap_does_not_count_a_slow_rank_as_transfer(untrained):
    untrained.set({"cluster.overlap": True, "train.max_steps": 6})
    (untrained.root / "sitecustomize.py").write_text(SLOW_RANK)
    untrained.run(*TRAIN, env={"PYTHONPATH": str(untrained.root)})
    steps = untrained.last_checkpoint().history()[1:]
    assert sum(step.wait for step in steps) > sum(step.transfer for step in steps)
