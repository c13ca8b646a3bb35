"""Reading a corpus of params.yaml, wherever it lies."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import get_args

import polars as pl

from nmt.engine.formats.base.decoding import TextFile
from nmt.engine.formats.base.pairs import APPROVED, Chunk, swapped
from nmt.engine.formats.base.request import Request
from nmt.engine.formats.base.trust import TRUST, Trust
from nmt.engine.formats.base.unpack import CorpusFile, matches
from nmt.engine.formats.pairing import format_of, has_columns, match_sides, sort_out
from nmt.engine.formats.reading import Read, read_parts
from nmt.pipeline.corpus.sources.datasets import as_files
from nmt.pipeline.corpus.sources.locate import Sieve, plain_files
from nmt.pipeline.frames.columns import tidy_texts
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus
from nmt.system.errors import NmtError
from nmt.system.parallel import in_parallel


def read_corpus(
    corpus: Corpus,
    source_lang: str,
    target_lang: str,
    project: Project,
    skipped: Counter[str],
    sieve: Sieve = list,
    with_places: bool = False,
) -> Iterator[pl.DataFrame]:
    """Chunks with the columns `source`, `target` and `trust`. Entries that are no pair are counted in `skipped`.

    `with_places` adds the columns `file` and `line`.
    """
    dataset = corpus.dataset
    if dataset:
        corpus = as_files(corpus, (source_lang, target_lang))
    project.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=project.scratch) as scratch:
        languages = (target_lang, source_lang) if corpus.swap else (source_lang, target_lang)
        request = Request(corpus, *languages, Path(scratch), skipped)
        name = dataset or corpus.sacrebleu or corpus.files[0].path or corpus.files[0].file_name
        sieved: list[CorpusFile] = []

        def noting(files: list[CorpusFile]) -> list[CorpusFile]:
            sieved.extend(files)
            return sieve(files)

        found = [plain_files(*place, project, request.scratch, noting, bool(dataset)) for place in corpus.places()]
        if not all(found):
            return
        if corpus.language and len(found) == 1 and all(_is_plain_lines(file, request) for file in found[0]):
            yield from _read_lines(found[0], corpus, corpus.language, name)
            return
        if len(found) == 1 and len(corpus.members) > 1 and not corpus.files[0].package:
            _check_members(corpus, [*sieved, *found[0]])
        chunks = read_parts(_parts(corpus, found, request, project), request, name)
        yield from in_parallel(partial(_pairs, corpus, with_places), chunks)


def _pairs(corpus: Corpus, with_places: bool, read: Read) -> pl.DataFrame:
    pairs = with_trust(_table(swapped(read.chunk) if corpus.swap else read.chunk), corpus.trust_of(read.trust))
    if not with_places:
        return pairs
    return pairs.with_columns(file=pl.lit(read.file), line=pl.Series(read.lines, dtype=pl.UInt32))


def with_trust(pairs: pl.DataFrame, trust: Trust) -> pl.DataFrame:
    return pairs.with_columns(pl.lit(trust, pl.Enum(get_args(Trust))).alias(TRUST))


def _table(chunk: Chunk) -> pl.DataFrame:
    columns = (pl.Series(name, own, pl.String) for name, own in chunk.items())
    return pl.DataFrame([each if each.name == APPROVED else tidy_texts(each) for each in columns])


def _is_plain_lines(file: CorpusFile, request: Request) -> bool:
    kind = format_of(file, request)
    return bool(kind and kind.name == "text" and (request.options.format == "text" or not has_columns(file, request)))


def _read_lines(files: list[CorpusFile], corpus: Corpus, language: str, name: str) -> Iterator[pl.DataFrame]:
    """Text in one language stands in both columns, so that either can be taken for it."""
    is_empty = True
    for file in files:
        for lines in TextFile.open(file, (language,), corpus.encoding).line_chunks():
            is_empty = False
            yield with_trust(_table({"source": lines}).with_columns(target="source"), "machine")
    if is_empty:
        raise NmtError(f"{name} holds no text. Check its content.")


def _parts(corpus: Corpus, found: list[list[CorpusFile]], request: Request, project: Project) -> list[list[CorpusFile]]:
    if corpus.sacrebleu:
        from nmt.pipeline.corpus.sources.testsets import fetch_test_set

        return [fetch_test_set(corpus.sacrebleu, request, project.downloads)]
    if len(found) == 2:
        return match_sides(found[0], found[1], request)
    return sort_out(found[0], request)


def _check_members(corpus: Corpus, files: list[CorpusFile]) -> None:
    for pattern in corpus.members:
        if not any(matches(file.name, pattern) for file in files):
            raise NmtError(f"{corpus.files[0].file_name} has no member {pattern}. Correct `members` in params.yaml.")
