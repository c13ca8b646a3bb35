"""Final weights, and the order of saving and scoring."""

import shutil
from collections import Counter

import numpy as np
import pytest
from projects import good_pairs

from nmt.pipeline.planning.finish import with_finish
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Data
from nmt.pipeline.training.checkpoints import WEIGHTS
from nmt.pipeline.training.feed import Feed
from nmt.pipeline.training.job import Job

KILLER = """
import glob, os, sys
def kill(event, arguments):
    is_export = event == "tempfile.mkdtemp" and ".model-" in str(arguments[0])
    if is_export and glob.glob(os.path.dirname(arguments[0]) + "/step-*160") and os.path.exists({mark!r}):
        os.remove({mark!r})
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
"""


@pytest.fixture
def finishing(project):
    project.write_pairs(
        "own.tsv", [(f"{source} lamp door oven", f"{target} Lampe Tür Ofen") for source, target in good_pairs()[:200]]
    )
    project.set({"data.train": ["corpus", {"path": "own.tsv", "final_weight": 30}], "engine.terms": False})
    project.set({"augment": {}, "subwords.vocab_size": 450})
    project.run("dvc", "repro", "tokenize")
    return project


def test_the_last_quarter_of_the_steps_has_the_final_weights(finishing):
    project = Project(finishing.root)
    feed = Feed(Job.of(project, project.params()))
    is_own = feed.tokens.source.lengths >= 9

    def share(steps):
        return is_own[np.concatenate([feed.batch(step)[1] for step in steps])].mean()

    usual = is_own.mean()
    assert 0.05 < usual < 0.15
    assert share(range(1, 151)) == pytest.approx(usual, abs=0.02)
    assert share(range(151, 201)) == pytest.approx(30 * usual / (29 * usual + 1), abs=0.03)


@pytest.mark.integration
def test_a_kill_while_dev_is_decoded_in_the_finish_loses_no_step_and_no_score(finishing, tmp_path):
    finishing.set({"train.checkpoint_every": 80})
    finishing.run("nmt", "stage", "train")
    whole = finishing.last_checkpoint()
    weights, scores = whole.arrays(WEIGHTS), [(each.step, each.dev_bleu) for each in whole.state().evaluations]

    shutil.rmtree(finishing.root / ".nmt/runs")
    (mark := tmp_path / "kill").touch()
    (tmp_path / "sitecustomize.py").write_text(KILLER.format(mark=str(mark)))
    assert "Resuming from step 160" in finishing.run("nmt", "stage", "train", env={"PYTHONPATH": str(tmp_path)})
    again = finishing.last_checkpoint()
    np.testing.assert_equal(again.arrays(WEIGHTS), weights)
    assert [(each.step, each.dev_bleu) for each in again.state().evaluations] == scores


@pytest.mark.parametrize(
    ("approved", "found", "final_epochs", "own", "weight"),
    [
        (5000, 175_000, 2.5, {}, 7),
        (200, 4_500_000, 2, {}, 10),  # a sixth would be 9,000 passes
        (200, 4_500_000, 0.01, {}, 20),
        (30_000, 100_000, 2.5, {}, None),  # it has its share already
        (5000, 0, 2.5, {}, None),
        (5000, 175_000, 2.5, {"weight": 3}, None),
        (5000, 175_000, 2.5, {"final_weight": 1}, 1),
    ],
)
def test_approved_text_gets_a_sixth_of_the_finish_unless_the_user_has_weighed_it(
    approved, found, final_epochs, own, weight
):
    data = Data(source_lang="en", target_lang="de", seed=1, train=["crawl.tsv", {"path": "own.tmx", **own}])
    trust = {"crawl": Counter(found=found), "own": Counter(approved=approved)}
    assert [each.final_weight for each in with_finish(data, trust, final_epochs)[0].train] == [None, weight]
