"""Fetch every corpus and read it, whatever its format, into data/raw."""

from nmt.corpus.sources.raw import gather
from nmt.project.layout import Project
from nmt.project.params.schema import Params


def run(project: Project, params: Params) -> None:
    gather(params.data, project)
