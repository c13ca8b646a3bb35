"""Normalise and filter the training pairs, and set the held-out sets apart, into data/clean."""

import os

from nmt.pipeline.corpus.cleaning.cleaner import clean_corpora
from nmt.pipeline.corpus.cleaning.counts import DROPPED
from nmt.pipeline.corpus.cleaning.similarity import find_encoder
from nmt.pipeline.corpus.cleaning.unserved import unserved_notes
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system.processes import shell_words
from nmt.system.progress import say
from nmt.system.storage import cached_sha256
from nmt.tasks import HERE, Stage


def run(project: Project, params: Params) -> None:
    manifest = clean_corpora(project, params)
    say(f"{manifest.table()}\nEvery pair that was dropped: {project.clean / DROPPED}")
    for note in unserved_notes(manifest, params):
        say(note)


def filter_words(params: Params) -> list[str]:
    """Those that name a file are a filter's script and its data."""
    return [
        word
        for rules in params.rules_by_corpus().values()
        for each in rules.filters
        for word in shell_words(each.command)
    ]


def content(project: Project, params: Params) -> dict[str, str]:
    paths = {word: project.users_path(word) for word in filter_words(params)}
    found = {word: cached_sha256(path) for word, path in paths.items() if os.path.isfile(path)}  # noqa: PTH113
    if any(rules.min_similarity for rules in params.rules_by_corpus().values()):
        found["encoder"] = find_encoder(project, params.clean.similarity_model).identity
    return found


STAGE = Stage(
    run,
    version=3,
    params=["clean", "data.train", "engine.memory", "engine.patterns"],
    deps=[HERE.raw, HERE.synthetic],
    outs=[HERE.clean],
    paths=lambda params: [params.clean.similarity_model, *filter_words(params)],
    content=content,
)
