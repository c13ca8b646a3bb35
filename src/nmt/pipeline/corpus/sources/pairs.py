"""Reading a corpus from Python, a pair at a time."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

from nmt.engine.formats.reading import describe_skipped
from nmt.pipeline.corpus.sources import reading
from nmt.pipeline.corpus.sources.locate import temporary_project
from nmt.pipeline.project.params.data import Corpus, Data
from nmt.system.settings import checked


def read_corpus(
    *files: str | os.PathLike[str], source_lang: str, target_lang: str, **options: Any
) -> Iterator[tuple[str, str]]:
    """Source and target of each pair, as `nmt pairs` prints them.

    Give one place that holds both sides, or two aligned files. `options` are those of a corpus in params.yaml.
    A fault raises NmtError when reading gets to it, and entries that are no pair end in a warning with their count.
    """
    corpus = checked(Corpus, {"files": [os.fspath(file) for file in files], **options})
    checked(Data, {"source_lang": source_lang, "target_lang": target_lang, "seed": 0, "train": [corpus]})
    skipped: Counter[str] = Counter()
    with temporary_project() as project:
        for chunk in reading.read_corpus(corpus, source_lang, target_lang, project, skipped):
            yield from chunk.select("source", "target").iter_rows()
    if skipped:
        warnings.warn(f"Not every entry was a pair{describe_skipped(skipped)}.", stacklevel=2)
