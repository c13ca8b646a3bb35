"""Learn the joint BPE from the training set, and write token ids to data/tokenized."""

from nmt import layout
from nmt.corpus.tokenizing import tokenize
from nmt.params.schema import Params
from nmt.progress import say
from nmt.storage import atomic_folder


def run(params: Params) -> None:
    start = layout.users_path(params.warm_start.model).resolve() if params.warm_start.model else None
    with atomic_folder(layout.TOKENIZED) as folder:
        made = tokenize(layout.CLEAN, layout.SHUFFLED, folder, params.subwords, start)
    say(
        f"{made.vocab_size:,} subwords; {made.pairs:,} pairs with {made.source_tokens:,} source and "
        f"{made.target_tokens:,} target tokens; {made.too_long:,} left out as longer than subwords.max_length."
    )
