"""The score of `multi30k-paper` with two seeds on one core each, and a short run on pooled corpora."""

import statistics
from pathlib import Path

from harness import change, each_on_one_core, make_project, measure, real_pool, run_parts

from nmt.pipeline.evaluation.sets import SCORES, Results
from nmt.pipeline.project.layout import Project
from nmt.pipeline.training.selection import Selection

SEEDS = ["1", "2"]
POOL = {
    "model.encoder_layers": 3,
    "model.decoder_layers": 3,
    "subwords.vocab_size": 32_768,
    "subwords.max_length": 127,
    "train.max_steps": 1500,
    "train.checkpoint_every": 500,
}


def scored(root: Path, test_set: str) -> float:
    run = measure("dvc", "repro", "evaluate", cwd=root)
    project = Project(root)
    score, on_dev = Results.load(project.evaluation / SCORES).test[test_set], Selection.load(project.selection).chosen
    print(f"{root.name}: {score}; dev {on_dev.dev_bleu:.2f}; {run.seconds / 60:.0f} min", flush=True)
    return score.bleu


def with_seed(seed: str) -> float:
    return scored(make_project(f"seed-{seed}", "multi30k-paper", train={"seed": int(seed)}), "test2016")


def seeds() -> None:
    print(f"mean: {statistics.mean(each_on_one_core(with_seed, SEEDS)):.2f}")


def pool() -> None:
    root = make_project("pool", "multi30k", data=real_pool())
    change(root, POOL)
    scored(root, "newstest2014")


PARTS = {"seeds": seeds, "pool": pool}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
