"""Choose on dev BLEU among checkpoints and their averages, and write models/selected."""

from nmt.corpus.sources.models import start_model
from nmt.project.layout import Project
from nmt.project.params.schema import Params
from nmt.system.progress import say
from nmt.training.selection import select_model


def run(project: Project, params: Params) -> None:
    start = start_model(project, params)
    selection = select_model(project, params, start.folder if start else None)
    selection.save(project.selection)
    say(selection.reason)
