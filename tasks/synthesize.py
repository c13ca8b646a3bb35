"""Have a model write the other side of each corpus that has only one, into data/synthetic."""

from nmt.corpus.synthesis import synthesize
from nmt.project.layout import Project
from nmt.project.params.schema import Params


def run(project: Project, params: Params) -> None:
    synthesize(project, params)
