import pytest

from nmt.engine.model.architecture import parameter_count
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.project.presets import load_preset
from nmt.pipeline.training.schedule import learning_rate


def test_linear_warms_up_holds_and_falls_towards_zero():
    train = Train(schedule="linear", learning_rate=1, warmup_steps=10, max_steps=100, decay_share=0.5)
    assert [learning_rate(train, step) for step in (1, 10, 51, 76, 100)] == pytest.approx([0.1, 1, 1, 0.5, 0.02])


@pytest.mark.parametrize("schedule", ["linear", "inverse-sqrt"])
@pytest.mark.parametrize("warmup", [0, 1000])
def test_a_run_shorter_than_its_warm_up_or_without_one_still_moves(schedule, warmup):
    train = Train(schedule=schedule, warmup_steps=warmup, max_steps=3)
    assert all(0 < learning_rate(train, step) <= train.learning_rate for step in (1, 2, 3))


@pytest.mark.parametrize(("name", "width"), [("wmt14-base", 512), ("wmt14-big", 1024)])
def test_the_wmt_presets_follow_the_published_rate(name, width):
    train = load_preset(name)[0].train
    for step in (1, 100, 7999, 8000, 8001, 50_000, 300_000):
        published = 2 * width**-0.5 * min(step * 8000**-1.5, step**-0.5)
        assert learning_rate(train, step) == pytest.approx(published, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "ours", "published"), [("wmt14-base", 60_880_896, 65e6), ("wmt14-big", 209_842_176, 213e6)]
)
def test_the_wmt_presets_have_the_published_size(name, ours, published):
    params = load_preset(name)[0]
    assert parameter_count(params.model, params.subwords.vocab_size) == ours
    assert parameter_count(params.model, 37_000) == pytest.approx(published, rel=0.035)  # the paper's vocabulary
