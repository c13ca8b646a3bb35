"""Reading a corpus the way the pipeline does."""

import tempfile
from collections import Counter
from pathlib import Path

from nmt.corpus.reading import read_corpus
from nmt.params.data import Corpus


def read(*files, languages=("en", "de"), skipped=None, **options):
    corpus = Corpus(files=[str(file) for file in files], **options)
    with tempfile.TemporaryDirectory() as work:
        chunks = read_corpus(corpus, *languages, Path(work), Counter() if skipped is None else skipped)
        return [pair for chunk in chunks for pair in chunk.iter_rows()]
