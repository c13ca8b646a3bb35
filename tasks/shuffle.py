"""Weight and shuffle the training pairs, into data/shuffled."""

from nmt import layout
from nmt.corpus.counts import CleanManifest
from nmt.corpus.seen import Seen
from nmt.corpus.shuffling import shuffle
from nmt.params.schema import Params
from nmt.progress import say
from nmt.storage import MANIFEST, atomic_folder


def run(params: Params) -> None:
    clean = CleanManifest.load(layout.CLEAN / MANIFEST)
    corpora = [
        (counts.kept.pairs, corpus.weight) for counts, corpus in zip(clean.corpora, params.data.train, strict=True)
    ]
    start = params.warm_start
    seen = Seen.load(layout.users_path(start.model)) if start.model else None
    with atomic_folder(layout.SHUFFLED) as folder:
        pairs = shuffle(
            layout.CLEAN / "train", folder / "train", clean.languages, corpora, params.data.seed, seen, start.old_share
        )
    say(f"Shuffled {pairs:,} pairs.")
