"""What the sizes of `nmt init` gain from more training and more dropout: python benchmarks/sizes.py [PART...]

Each run is a project that `nmt init` made for the first pairs of Multi30k, with the settings below. It has one core,
and is scored on val.
"""

import shutil
from functools import partial
from typing import Any

from harness import WORK, aligned, change, each_on_one_core, init_project, measure, run_parts
from more_data import multi30k

from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.presets.sizing import schedule_for
from nmt.pipeline.training.selection import Selection
from nmt.system.storage import write_lines


def recipe(steps: int, feed_forward: int, dropout: float = 0.1, word_dropout: float = 0.0) -> dict[str, Any]:
    model = {"model.feed_forward": feed_forward, "model.dropout": dropout, "model.word_dropout": word_dropout}
    return model | {f"train.{key}": value for key, value in schedule_for(steps).items()}


RECIPES = {
    5_000: {
        "short": recipe(1000, 256),
        "longer": recipe(2000, 256),
        "wider": recipe(2000, 512),
        "dropout": recipe(2000, 512, 0.2, 0.1),
        "short-dropout": recipe(1000, 256, 0.2, 0.1),
        "longer-dropout": recipe(2000, 256, 0.2, 0.1),
    },
}


def on_val(pairs: int, name: str) -> str:
    corpus = WORK / f"pairs-{pairs}-{name}"
    corpus.mkdir(parents=True, exist_ok=True)
    files = [corpus / f"pairs.{language}" for language in ("en", "de")]
    for path, side in zip(files, zip(*multi30k()[:pairs], strict=True), strict=True):
        write_lines(path, list(side))
    options = "--source-lang", "en", "--target-lang", "de", "--train", *files, "--dev", *aligned("multi30k/val", ".gz")
    root, _ = init_project(f"size-{pairs}-{name}", *options)
    change(root, RECIPES[pairs][name])
    run = measure("dvc", "repro", "select", cwd=root)
    shutil.rmtree(corpus)
    return f"{name}: {Selection.load(Project(root).selection).chosen.dev_bleu:.2f}, in {run.seconds / 60:.1f} min"


def compare(pairs: int) -> None:
    for line in each_on_one_core(partial(on_val, pairs), list(RECIPES[pairs])):
        print(line, flush=True)


PARTS = {str(pairs): partial(compare, pairs) for pairs in RECIPES}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
