import numpy as np

from nmt.engine.model.settings import Model
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.telemetry.records import Evaluation
from nmt.pipeline.training.checkpoints import WEIGHTS, Checkpoint, State, checkpoints_in, prune
from nmt.pipeline.training.selection import average, candidates


def state_with(bleus, losses=None, **train):
    evaluations = [
        Evaluation(step=step, dev_bleu=bleu, dev_loss=losses[step - 1] if losses else 1, train_loss=1, seconds=0)
        for step, bleu in enumerate(bleus, 1)
    ]
    return State(model=Model(), train=Train(**train), step=len(bleus), evaluations=evaluations)


def test_singles_and_averages_of_the_best_and_of_the_last_are_tried_once_each():
    assert candidates(state_with([1, 9, 8, 3]), [1, 2, 3, 4], [2, 3]) == {
        (2,): "the best checkpoint",
        (4,): "the last checkpoint",
        (3, 4): "the average of the 2 last checkpoints",
        (2, 3): "the average of the 2 best checkpoints",
        (2, 3, 4): "the average of the 3 last checkpoints",
    }
    assert candidates(state_with([5]), [1], [2]) == {(1,): "the best checkpoint"}


def test_on_a_small_sample_of_dev_the_best_checkpoint_is_that_with_the_lowest_loss():
    bleus, losses = [40.2, 42.3, 40.5], [1.05, 1.0, 0.97]
    assert state_with(bleus, losses, dev_pairs=100).best_steps() == [3, 2, 1]
    assert state_with(bleus, losses, dev_pairs=500).best_steps() == [2, 3, 1]


def test_the_selected_weights_are_the_mean_of_the_best_candidates_checkpoints(trained):
    selection = trained.json("reports/selection.json")
    assert selection["chosen"]["dev_bleu"] == max(each["dev_bleu"] for each in selection["candidates"])
    both = checkpoints_in(trained.root / "models/checkpoints")[:2]
    first, second = (checkpoint.arrays(WEIGHTS)["embedding"] for checkpoint in both)
    np.testing.assert_allclose(average(both, trained.root / "data/tokenized")["embedding"], (first + second) / 2)
    chosen = [Checkpoint.at(trained.root / "models/checkpoints", step) for step in selection["chosen"]["steps"]]
    stored = Checkpoint(trained.root / "models/selected").arrays(WEIGHTS)
    np.testing.assert_array_equal(stored["embedding"], average(chosen, trained.root / "data/tokenized")["embedding"])


def test_pruning_keeps_the_best_and_the_newest(tmp_path):
    for step in range(1, 9):
        Checkpoint.at(tmp_path, step).folder.mkdir()
    prune(tmp_path, state_with([1, 9, 2, 8, 3, 3, 3, 3], keep_checkpoints=2))
    assert [each.step for each in checkpoints_in(tmp_path)] == [2, 4, 7, 8]


def test_patience_runs_out_only_when_neither_bleu_nor_loss_gains():
    assert state_with([5, 4, 4], [2, 3, 3], patience=2).stopped_early()
    assert not state_with([5, 4, 4], [2, 1, 3], patience=2).stopped_early()
    assert not state_with([5, 4, 4], [2, 3, 3], patience=None).stopped_early()


def test_evaluations_on_another_dev_sample_neither_stop_a_run_nor_rank_its_checkpoints():
    before = state_with([50, 60], [1, 1], patience=2)
    resumed = before.resumed(Train(patience=2, dev_pairs=600), "auto")
    resumed.evaluations = state_with([50, 60, 20, 30, 40], [1, 1, 3, 3, 3]).evaluations
    assert (resumed.stopped_early(), resumed.best_steps()) == (False, [5, 4, 3])
