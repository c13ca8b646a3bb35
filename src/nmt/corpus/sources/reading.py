"""Reading a corpus of params.yaml, wherever it lies."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from nmt.corpus.sources.locate import plain_files
from nmt.formats.pairing import match_sides, sort_out
from nmt.formats.reading import read_parts
from nmt.formats.request import Request
from nmt.formats.unpack import CorpusFile, matches
from nmt.project.layout import Project
from nmt.project.params.data import Corpus
from nmt.system.errors import NmtError


@contextmanager
def temporary_project() -> Iterator[Project]:
    """For reading outside a project: paths are relative to the current folder, and no download is kept."""
    with tempfile.TemporaryDirectory() as root:
        yield Project(Path(root), home=Path())


def read_corpus(
    corpus: Corpus, source_lang: str, target_lang: str, project: Project, skipped: Counter[str]
) -> Iterator[pl.DataFrame]:
    """Chunks with the columns `source` and `target`. Entries that are no pair are counted in `skipped`."""
    project.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=project.scratch) as scratch:
        request = Request(corpus, source_lang, target_lang, Path(scratch), skipped)
        name = corpus.sacrebleu or corpus.files[0].path or corpus.files[0].file_name
        yield from read_parts(_parts(corpus, request, project), request, name)


def _parts(corpus: Corpus, request: Request, project: Project) -> list[list[CorpusFile]]:
    if corpus.sacrebleu:
        from nmt.corpus.sources.testsets import fetch_test_set

        return [fetch_test_set(corpus.sacrebleu, request, project.downloads)]
    found = [plain_files(*place, project, request.scratch) for place in corpus.places()]
    if len(found) == 2:
        return match_sides(found[0], found[1], request)
    if len(corpus.members) > 1 and not corpus.files[0].package:
        for pattern in corpus.members:
            if not any(matches(file.name, pattern) for file in found[0]):
                raise NmtError(
                    f"{corpus.files[0].file_name} has no member {pattern}. Correct `members` in params.yaml."
                )
    return sort_out(found[0], request)
