import pytest

from nmt.engine.model.settings import Model
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.report.learning import converged, overfitting
from nmt.pipeline.telemetry.records import Evaluation
from nmt.pipeline.training.checkpoints import State


def run_with(dev, bleu=None, train=None, **settings):
    count = len(dev)
    points = zip(dev, bleu or [20] * count, train or [1] * count, strict=True)
    evaluations = [
        Evaluation(step=100 * number, dev_loss=dev, dev_bleu=bleu, train_loss=train, seconds=0)
        for number, (dev, bleu, train) in enumerate(points, 1)
    ]
    settings = Train(max_steps=100 * count, warmup_steps=10, **settings)
    return State(model=Model(), train=settings, step=100 * count, evaluations=evaluations)


def test_three_points_are_too_few():
    state = run_with([3, 2, 1])
    assert (converged(state).answer, overfitting(state).answer) == (None, None)


def test_a_flat_curve_within_the_first_epoch_is_not_converged():
    verdict = converged(run_with([2] * 4), epochs=0.12)
    assert (verdict.answer, verdict.evidence) == (False, "It has seen only 12% of the training text.")


def test_a_curve_that_only_a_vanishing_rate_has_flattened_is_not_converged():
    dev = [4, 3.5, 3.1, 2.8, 2.6, 2.45, 2.4, 2.39, 2.39, 2.39]
    assert converged(run_with(dev, schedule="inverse-sqrt")).answer is True
    assert converged(run_with(dev, schedule="linear")).answer is False


@pytest.mark.parametrize(
    ("bleu", "answer"), [([20, 22, 24, 26, 28, 30, 32, 34], False), ([20, 23, 19, 22, 19, 23, 19, 22], True)]
)
def test_bleu_counts_only_when_it_rises_beyond_its_noise(bleu, answer):
    assert converged(run_with([2] * 8, bleu)).answer is answer


def test_overfitting_needs_dev_loss_to_rise_while_training_loss_falls():
    dev, falling = [3, 2.5, 2.6, 2.9], [3, 2, 1, 0.5]
    assert overfitting(run_with(dev, train=falling)).headline == "Yes, since step 200."
    assert overfitting(run_with(dev, train=dev)).answer is False
    assert overfitting(run_with([3, 2.5, 2.4, 2.41], train=falling)).answer is False


def test_a_diverged_run_is_not_fully_trained_and_an_overfitted_one_needs_no_more_steps():
    dev = [4, 3.2, 2.8, 5, 6, 6.2]
    assert converged(run_with(dev, train=dev)).headline == "No, it diverged."
    dev = [4, 3.2, 2.8, 2.6, 2.48, 2.42, 2.41, 2.44, 2.48, 2.52]
    state = run_with(dev, train=[4 / count for count in range(1, 11)], schedule="linear")
    assert (converged(state).answer, overfitting(state).answer) == (True, True)
