"""Weight and shuffle the training pairs, into data/shuffled."""

from nmt import layout
from nmt.corpus.counts import CleanManifest
from nmt.corpus.shuffling import shuffle
from nmt.params.schema import Params
from nmt.progress import say
from nmt.storage import MANIFEST, atomic_folder


def run(params: Params) -> None:
    clean = CleanManifest.load(layout.CLEAN / MANIFEST)
    corpora = [
        (counts.kept.pairs, corpus.weight) for counts, corpus in zip(clean.corpora, params.data.train, strict=True)
    ]
    with atomic_folder(layout.SHUFFLED) as folder:
        pairs = shuffle(layout.CLEAN / "train", folder / "train", clean.languages, corpora, params.data.seed)
    say(f"Shuffled {pairs:,} pairs.")
