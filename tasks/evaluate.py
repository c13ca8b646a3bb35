"""Translate and score every test set, into reports/evaluation."""

from nmt import layout
from nmt.params.schema import Params
from nmt.storage import atomic_folder
from nmt.translation.evaluation import evaluate


def run(params: Params) -> None:
    with atomic_folder(layout.EVALUATION) as folder:
        evaluate(layout.SELECTED, layout.CLEAN / "test", folder, params.score.tokenize)
