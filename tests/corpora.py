"""Reading a corpus the way the pipeline does."""

from collections import Counter

from nmt.pipeline.corpus.sources.locate import temporary_project
from nmt.pipeline.corpus.sources.reading import read_corpus
from nmt.pipeline.project.params.data import Corpus


def read(*files, languages=("en", "de"), skipped=None, **options):
    corpus = Corpus(files=[str(file) for file in files], **options)
    with temporary_project() as project:
        chunks = read_corpus(corpus, *languages, project, Counter() if skipped is None else skipped)
        return [pair for chunk in chunks for pair in chunk.select("source", "target").iter_rows()]
