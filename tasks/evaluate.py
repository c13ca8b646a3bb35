"""Translate and score every test set, into reports/evaluation."""

from nmt.project.layout import Project
from nmt.project.params.schema import Params
from nmt.system.storage import atomic_folder
from nmt.translation.evaluation import evaluate


def run(project: Project, params: Params) -> None:
    with atomic_folder(project.evaluation) as folder:
        evaluate(project.selected, project.clean / "test", folder, params.score.tokenize)
