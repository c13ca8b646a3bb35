"""Choose on dev BLEU among checkpoints and their averages, and write models/selected."""

from nmt.project.layout import Project
from nmt.project.params.schema import Params
from nmt.system.progress import say
from nmt.training.selection import select_model


def run(project: Project, params: Params) -> None:
    selection = select_model(project.checkpoints, project.tokenized, project.selected, params)
    selection.save(project.selection)
    say(selection.reason)
