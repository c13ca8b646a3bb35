"""Fetch every corpus and read it, whatever its format, into data/raw."""

from nmt import layout
from nmt.corpus.raw import gather
from nmt.params.schema import Params


def run(params: Params) -> None:
    gather(params.data, layout.RAW, layout.WORK)
