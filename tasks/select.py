"""Choose on dev BLEU among checkpoints and their averages, and write models/selected."""

from nmt import layout
from nmt.params.schema import Params
from nmt.progress import say
from nmt.training.selection import select_model


def run(params: Params) -> None:
    selection = select_model(layout.CHECKPOINTS, layout.TOKENIZED, layout.SELECTED, params)
    selection.save(layout.SELECTION)
    say(selection.reason)
