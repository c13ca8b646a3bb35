"""Normalise and filter the training pairs, and set the held-out sets apart, into data/clean."""

from nmt import layout
from nmt.corpus.cleaning import clean_corpora
from nmt.params.schema import Params
from nmt.progress import say


def run(params: Params) -> None:
    manifest = clean_corpora(layout.RAW, layout.CLEAN, params.clean)
    say(f"{manifest.table()}\nExamples of what was dropped: {layout.CLEAN / 'dropped.txt'}")
