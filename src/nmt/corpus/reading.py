"""Reading a corpus, in whatever form it comes, as chunks of pairs."""

import importlib
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from nmt.corpus.chunks import in_parallel
from nmt.corpus.decoding import TextFile, check_lengths
from nmt.corpus.formats.aligned import read_aligned
from nmt.corpus.formats.delimited import read_delimited
from nmt.corpus.formats.request import Pairs, Request
from nmt.corpus.languages import Match, closest, match
from nmt.corpus.locate import plain_files
from nmt.corpus.normalize import tidy
from nmt.corpus.pairing import format_of, has_columns, match_sides, sort_out
from nmt.corpus.unpack import CorpusFile
from nmt.errors import NmtError
from nmt.params.data import Corpus, Format
from nmt.progress import say

CHUNK_CHARACTERS = 2**23
# The formats that hold both sides, as module and function: each is imported only when it is met.
READERS = {
    "jsonl": ("records", "read_jsonl"),
    "parquet": ("records", "read_parquet"),
    "xlsx": ("workbook", "read_xlsx"),
    "tmx": ("memories", "read_tmx"),
    "xliff": ("memories", "read_xliff"),
    "po": ("catalogs", "read_po"),
    "mo": ("catalogs", "read_mo"),
    "wmt-xml": ("wmt", "read_wmt_xml"),
}


def read_corpus(
    corpus: Corpus, source_lang: str, target_lang: str, work: Path, skipped: Counter[str]
) -> Iterator[pl.DataFrame]:
    """Chunks with the columns `source` and `target`. Entries that are no pair are counted in `skipped`.

    Downloads are kept under `work`, and archives are unpacked there for as long as they are read.
    """
    (work / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=work / "scratch") as scratch:
        request = Request(corpus, source_lang, target_lang, Path(scratch), skipped)
        parts = _parts(request, work / "downloads")
        count = 0
        for least_match in (Match.CLOSE, Match.LOOSE):
            attempt = replace(request, skipped=Counter(), least_match=least_match)
            for chunk in in_parallel(_tidied, (chunk for files in parts for chunk in _read(files, attempt))):
                count += len(chunk)
                yield chunk
            if count or least_match is Match.LOOSE or not _has_other_script(request):
                break
        skipped += attempt.skipped
        if not count:
            name = corpus.sacrebleu or corpus.files[0].path or corpus.files[0].file_name
            seen = ", ".join(sorted(request.seen_languages - {""}))
            hint = f"Its languages are {seen}: check source_lang and target_lang." if seen else "Check its content."
            if unfinished := skipped["unfinished"] + skipped["fuzzy"]:
                hint = (
                    f"Its {unfinished:,} translations are unfinished: `keep_unfinished` (--keep-unfinished) reads them."
                )
            raise NmtError(f"{name} holds no {source_lang}-{target_lang} pairs. {hint}")


def _has_other_script(request: Request) -> bool:
    """Whether the corpus has a wanted language only under a tag of another script, as zh-TW is for `zh`."""
    found = False
    for wanted in request.languages:
        tags = closest(sorted(request.seen_languages), wanted, Match.LOOSE)
        if tags and match(tags[0], wanted) is Match.LOOSE:
            say(
                f"Warning: the corpus has no {wanted}, so {' and '.join(tags)} is read. Check that its script is right."
            )
            found = True
    return found


def _tidied(chunk: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({side.name: tidy(side) for side in chunk})


def _read(files: list[CorpusFile], request: Request) -> Iterator[pl.DataFrame]:
    return _read_both(files[0], files[1], request) if len(files) == 2 else _read_one(files[0], request)


def _parts(request: Request, downloads: Path) -> list[list[CorpusFile]]:
    """What is to be read: each part is one file with both sides, or a source file and its target file."""
    corpus = request.corpus
    if corpus.sacrebleu:
        from nmt.corpus.testsets import fetch_test_set

        return [fetch_test_set(corpus.sacrebleu, request, downloads)]
    found = [plain_files(*place, downloads, request.scratch) for place in corpus.places()]
    return match_sides(found[0], found[1], request) if len(found) == 2 else sort_out(found[0], request)


def _read_both(source: CorpusFile, target: CorpusFile, request: Request) -> Iterator[pl.DataFrame]:
    kinds = [_known_format(file, request) for file in (source, target)]
    tables = all(
        kind == "csv" or (kind == "tsv" and has_columns(file, request))
        for file, kind in zip((source, target), kinds, strict=True)
    )
    for file, kind in zip((source, target), kinds, strict=True):
        if kind in READERS or tables:
            raise NmtError(
                f"{file.name} is {kind}, which holds both sides. Give it as a corpus of its own or, if it is "
                "plain lines, set `format: text` (--format text)."
            )
    texts = [
        TextFile.open(file, (language,), request.corpus.encoding)
        for file, language in zip((source, target), request.languages, strict=True)
    ]
    if "sgml" not in kinds:
        return read_aligned(*texts)
    from nmt.corpus.formats.wmt import read_sgml

    return _chunks(read_sgml(texts[0], texts[1], request), source.name)


def _read_one(file: CorpusFile, request: Request) -> Iterator[pl.DataFrame]:
    kind = _known_format(file, request)
    if kind == "sgml":
        raise NmtError(f"{file.name} holds one side only. Give the source file and the reference file.")
    if kind not in READERS:
        return _chunks(read_delimited(file, request, kind), file.name)
    module, function = READERS[kind]
    return _chunks(getattr(importlib.import_module(f"nmt.corpus.formats.{module}"), function)(file, request), file.name)


def _known_format(file: CorpusFile, request: Request) -> Format:
    kind = format_of(file, request)
    if kind is None:
        raise NmtError(
            f"{file.name} is neither text nor a format that nmt reads. Save it as xlsx, CSV, TMX or UTF-8 text, "
            f"or set `encoding` (--encoding)."
        )
    return kind


def _chunks(pairs: Pairs, name: str) -> Iterator[pl.DataFrame]:
    before = 0
    while True:
        sources, targets, size = [], [], 0
        for source, target in pairs:
            sources.append(source)
            targets.append(target)
            size += len(source) + len(target) + 32
            if size > CHUNK_CHARACTERS:
                break
        if not sources:
            return
        chunk = pl.DataFrame({"source": sources, "target": targets})
        for side in chunk:
            check_lengths(side, f"{name}, pair", before)
        before += len(chunk)
        yield chunk
