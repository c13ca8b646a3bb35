"""Normalise and filter the training pairs, and set the held-out sets apart, into data/clean."""

from nmt.corpus.cleaning.cleaner import clean_corpora
from nmt.project.layout import Project
from nmt.project.params.schema import Params
from nmt.system.progress import say


def run(project: Project, params: Params) -> None:
    corrections = next((name for name, corpus in params.data.named("train").items() if corpus.is_corrections), "")
    manifest = clean_corpora(project, params.clean, params.engine, params.cluster.device, corrections)
    say(f"{manifest.table()}\nExamples of what was dropped: {project.clean / 'dropped.txt'}")
