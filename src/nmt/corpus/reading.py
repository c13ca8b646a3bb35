"""Reading a corpus, in whatever form it comes, as chunks of pairs."""

import importlib
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import polars as pl

from nmt.corpus.decoding import TextFile, check_lengths
from nmt.corpus.formats.aligned import read_aligned
from nmt.corpus.formats.delimited import read_delimited
from nmt.corpus.formats.detect import detect, head_text
from nmt.corpus.formats.request import Pairs, Request
from nmt.corpus.locate import plain_files
from nmt.corpus.normalize import tidy
from nmt.corpus.pairing import pair_up, side_and_stem
from nmt.corpus.unpack import CorpusFile, matches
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
_DOCUMENTS = re.compile(
    r"(_?about|readme|licen[cs]e|copying|changelog|sha256sums|md5sums)\b.*|.*\.(md|dvc|ids)", re.IGNORECASE
)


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
        for files in parts:
            for chunk in _read_both(files[0], files[1], request) if len(files) == 2 else _read_one(files[0], request):
                count += len(chunk)
                yield pl.DataFrame({side: tidy(chunk[side]) for side in ("source", "target")})
        if not count:
            name = corpus.sacrebleu or corpus.files[0].path or corpus.files[0].file_name
            seen = ", ".join(sorted(request.seen_languages - {""}))
            cure = f"Its languages are {seen}: check source_lang and target_lang." if seen else "Check its content."
            raise NmtError(f"{name} holds no {source_lang}-{target_lang} pairs. {cure}")


def _format(file: CorpusFile, request: Request) -> Format | None:
    return detect(file) if request.corpus.format == "auto" else request.corpus.format


def _parts(request: Request, downloads: Path) -> list[list[CorpusFile]]:
    """What is to be read: each part is one file with both sides, or a source file and its target file."""
    corpus = request.corpus
    if corpus.sacrebleu:
        from nmt.corpus.testsets import fetch_test_set

        return [fetch_test_set(corpus.sacrebleu, request, downloads)]
    if len(corpus.files) == 2:
        sources, targets = (plain_files(*place, downloads, request.scratch) for place in corpus.places())
        if len(sources) != len(targets):
            raise NmtError(
                f"{corpus.files[0].file_name} is {len(sources)} files, but {corpus.files[1].file_name} is "
                f"{len(targets)}. Give each source file its target file."
            )
        return [list(both) for both in zip(sources, targets, strict=True)]

    files = plain_files(corpus.files[0], corpus.members, downloads, request.scratch)
    by_pattern = [[file for file in files if matches(file.name, pattern)] for pattern in corpus.members]
    if len(files) > 1 or len(by_pattern) > 1:
        for pattern, found in zip(corpus.members, by_pattern, strict=True):
            if not found and not corpus.files[0].package and not re.search(r"[*?\[]|\.(zip|tar|tgz)", pattern):
                raise NmtError(
                    f"{corpus.files[0].file_name} has no member {pattern}. Correct `members` in params.yaml."
                )
    if len(files) == 1:
        return [files]
    one_sided = [file for file in files if _format(file, request) in ("text", "sgml")]
    partners = pair_up(one_sided, request.languages)
    if not partners and len(one_sided) == len(files) == 2 and [len(found) for found in by_pattern] == [1, 1]:
        return [[by_pattern[0][0], by_pattern[1][0]]]
    return _sort_out(files, partners, request)


def _sort_out(
    files: list[CorpusFile], partners: dict[CorpusFile, CorpusFile], request: Request
) -> list[list[CorpusFile]]:
    parts, unread = [], []
    targets, names = set(partners.values()), {file.plain_name for file in files}
    for file in files:
        kind = _format(file, request)
        if file in partners:
            parts.append([file, partners[file]])
        elif file in targets or (kind == "mo" and f"{file.plain_name.removesuffix('.mo')}.po" in names):
            continue
        elif kind is None or (kind == "text" and _DOCUMENTS.fullmatch(PurePosixPath(file.name).name)):
            unread.append(file.name)
        elif kind not in ("text", "sgml") or (kind == "text" and _has_columns(file, request)):
            parts.append([file])
        elif side_and_stem(file, request.languages):
            raise NmtError(
                f"{file.name} has no single partner in the other language. Add one with the same name but for "
                "the language, or choose the files with `members` (--members)."
            )
        else:
            unread.append(file.name)
    if unread:
        listed = ", ".join(unread[:10]) + f" and {len(unread) - 10} more" * (len(unread) > 10)
        say(f"Note: not read, as they are not {'-'.join(request.languages)} corpus files: {listed}")
    return parts


def _has_columns(file: CorpusFile, request: Request) -> bool:
    lines = [line for line in head_text(file).split("\n") if line.strip()]
    return sum((request.corpus.delimiter or "\t") in line for line in lines) > len(lines) / 2


def _read_both(source: CorpusFile, target: CorpusFile, request: Request) -> Iterator[pl.DataFrame]:
    kinds = [_known_format(file, request) for file in (source, target)]
    for file, kind in zip((source, target), kinds, strict=True):
        if kind in READERS:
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
    kind = _format(file, request)
    if kind is None:
        raise NmtError(
            f"{file.name} is neither text nor a format that nmt reads. Save it as xlsx, CSV, TMX or plain text."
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
