"""Reading plain files of any format as chunks of pairs."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nmt.engine.formats.base.decoding import TextFile
from nmt.engine.formats.base.document import Document
from nmt.engine.formats.base.options import ReadOptions
from nmt.engine.formats.base.pairs import APPROVED, LINE, Chunk, Pair, chunks_of
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.trust import Trust
from nmt.engine.formats.base.unpack import CorpusFile, is_hidden, unpack
from nmt.engine.formats.belonging import may_have_pairs
from nmt.engine.formats.corpora.aligned import read_aligned
from nmt.engine.formats.detect import known_documents, known_formats
from nmt.engine.formats.pairing import format_of, has_columns, sort_out
from nmt.engine.text.languages import Match, closest, match
from nmt.engine.text.normalize import tidy
from nmt.system.errors import NmtError
from nmt.system.progress import say


class Read(NamedTuple):
    chunk: Chunk
    """It has yet to be tidied."""
    trust: Trust
    """Of its format."""
    file: str
    lines: Sequence[int]
    """Where a format has no lines to name, the numbers of its pairs."""


def read_parts(parts: list[list[CorpusFile]], request: Request, name: str) -> Iterator[Read]:
    """A part is a file with both sides, or a file for each."""
    count, skipped = 0, request.skipped
    for min_match in (Match.CLOSE, Match.LOOSE):
        attempt = replace(request, skipped=Counter(), min_match=min_match)
        for files in parts:
            kinds = [_known_format(file, attempt) for file in files]
            trust = _trust_of(files, kinds, attempt)
            attempt.position.line, before = 0, count
            for chunk in _read(files, kinds, attempt):
                first, count = count - before + 1, count + len(chunk["source"])
                lines = chunk.pop(LINE, None) or range(first, count - before + 1)
                yield Read(chunk, trust, files[0].name, lines)
        if count or min_match is Match.LOOSE or not _has_other_script(request):
            break
    skipped += attempt.skipped
    if not count:
        seen = ", ".join(sorted(request.seen_languages - {""}))
        hint = f"Its languages are {seen}: check source_lang and target_lang." if seen else "Check its content."
        if unfinished := skipped["unfinished"] + skipped["fuzzy"]:
            hint = f"Its {unfinished:,} translations are unfinished: `keep_unfinished` (--keep-unfinished) reads them."
        raise NmtError(f"{name} holds no {'-'.join(request.languages)} pairs. {hint}", names_option=bool(unfinished))


def read_file(
    path: Path, languages: tuple[str, str], needs_targets: bool = True, is_shared: bool = False
) -> Iterator[Chunk]:
    """A memory or a glossary: one file, which may be packed, or the files of a folder.

    One that directions share has to state its languages, and may lack these.
    """
    if not path.exists():
        raise NmtError(f"{path} does not exist. Correct the path.")
    with tempfile.TemporaryDirectory() as scratch:
        request = Request(ReadOptions(), *languages, Path(scratch), needs_targets=needs_targets)
        paths = sorted(
            each for each in path.rglob("*") if each.is_file() and not is_hidden(str(each.relative_to(path)))
        ) or [path]
        files = [plain for each in paths for plain in unpack(CorpusFile(str(each), each), [], request.scratch)]
        if is_shared and not (
            files := [each for each in files if not format_of(each, request) or may_have_pairs(each, request, False)]
        ):
            say(f"Note: {path} has nothing for {' → '.join(languages)}.")
            return
        try:
            for read in read_parts(sort_out(files, request), request, str(path)):
                yield _tidied(read.chunk)
        except NmtError as error:
            if not error.names_option:
                raise
            raise NmtError(
                f"{error} Only `nmt pairs` has that flag: write its output to a file, and give that."
            ) from None
    if request.skipped:
        say(f"Note: not every entry of {path} was a pair{describe_skipped(request.skipped)}.")


def describe_skipped(skipped: Counter[str]) -> str:
    return f" (passed over: {', '.join(f'{count:,} {reason}' for reason, count in skipped.items())})" if skipped else ""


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


def _tidied(chunk: Chunk) -> Chunk:
    return {name: own if name == APPROVED else [text and tidy(text) for text in own] for name, own in chunk.items()}


def _trust_of(files: list[CorpusFile], kinds: list[Format], request: Request) -> Trust:
    if len(files) == 2 and _document_of(files, kinds, request) is known_documents()[".json"]:
        return known_formats()["json-strings"].trust(files[0])
    return kinds[0].trust(files[0])


def _read(files: list[CorpusFile], kinds: list[Format], request: Request) -> Iterator[Chunk]:
    if len(files) == 1:
        if not kinds[0].read:
            raise NmtError(f"{files[0].name} holds one side only. Give the source file and the reference file.")
        return chunks_of(kinds[0].read(files[0], request), files[0].name, request.position)
    if document := _document_of(files, kinds, request):
        source_file, target_file = (
            document.load(file, (language, request.target_lang), request.options.encoding)
            for file, language in zip(files, request.languages, strict=True)
        )
        return chunks_of(map(Pair.of, source_file.paired_with(target_file, request)), files[0].name)
    # Plain lines are sometimes saved as .csv or .tsv.
    tables = all(
        kind.name == "csv" or (kind.name == "tsv" and has_columns(file, request))
        for file, kind in zip(files, kinds, strict=True)
    )
    for file, kind in zip(files, kinds, strict=True):
        if tables or not (kind.read_sides or kind.name in ("csv", "tsv")):
            raise NmtError(
                f"{file.name} is {kind.name}, which holds both sides. Give it as a corpus of its own or, if it is "
                "plain lines, set `format: text` (--format text).",
                names_option=True,
            )
    source, target = (
        TextFile.open(file, (language,), request.options.encoding)
        for file, language in zip(files, request.languages, strict=True)
    )
    own_readers = [kind.read_sides for kind in kinds if kind.read_sides and not kind.read]
    return own_readers[0](source, target, request) if own_readers else read_aligned(source, target)


def _document_of(files: list[CorpusFile], kinds: list[Format], request: Request) -> type[Document] | None:
    """For two files whose texts are matched by key, or by time, and not by line."""
    documents = [kind.pairing_document for kind in kinds]
    if request.options.format == "auto" and all(file.plain_name.lower().endswith(".json") for file in files):
        return known_documents()[".json"]  # on one line, it looks like JSON Lines
    if documents[0] is not documents[1]:
        raise NmtError(
            f"{files[0].name} is {kinds[0].name}, but {files[1].name} is {kinds[1].name}. Give two files of one format."
        )
    return documents[0]


def _known_format(file: CorpusFile, request: Request) -> Format:
    kind = format_of(file, request)
    if kind is None:
        raise NmtError(
            f"{file.name} is neither text nor a format that nmt reads. Save it as xlsx, CSV, TMX or UTF-8 text, "
            f"or set `encoding` (--encoding).",
            names_option=True,
        )
    return kind
