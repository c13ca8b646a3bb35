"""Translating files and folders, each by its format."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nmt.documents import catalogs, markdown, pages, plain, xliff
from nmt.documents.document import Document, DocumentFormat
from nmt.formats.decoding import TextFile, head_text
from nmt.formats.readers.catalogs import is_po
from nmt.formats.unpack import CorpusFile, is_hidden
from nmt.system.errors import NmtError
from nmt.system.units import counted
from nmt.text.markup import Syntax
from nmt.text.masking import mask
from nmt.translation.engine import Translation

FORMATS = {suffix: each.FORMAT for each in (catalogs, markdown, pages, plain, xliff) for suffix in each.FORMAT.suffixes}
MAX_BYTES = 100 * 2**20
LOW_CONFIDENCE = 0.5
Translate = Callable[[list[str], Syntax], list[Translation]]


@dataclass
class Summary:
    segments: int = 0
    from_memory: int = 0
    with_match: int = 0
    doubts: list[str] = field(default_factory=list)
    """A line for each segment that needs a look."""

    def add(self, name: str, source: str, translation: Translation) -> None:
        self.segments += 1
        self.from_memory += translation.origin == "memory"
        self.with_match += translation.origin == "match"
        if reasons := translation.warnings or ["low confidence"] * (translation.confidence < LOW_CONFIDENCE):
            self.doubts.append(f"{name}: {' '.join(source.split())[:70]!r}: {'; '.join(reasons)}")

    def __str__(self) -> str:
        return (
            f"{counted(self.segments, 'segment')}: {self.from_memory:,} from the memory, {self.with_match:,} with its "
            f"help, and {len(self.doubts):,} to look at."
        )


def kind_of_document(head: str) -> str | None:
    """For text that is a whole document, and would be broken if it were translated line by line."""
    if is_po(head):
        return "a PO file"
    found = re.match(r"(?is)\s*(?:<\?xml.*?>\s*)?(?:<!--.*?-->\s*)*<(xliff|html|!doctype html)\b", head)
    return ("an XLIFF file" if found[1].lower() == "xliff" else "an HTML page") if found else None


def translate_file(
    path: Path,
    name: str,
    languages: tuple[str, str],
    translate: Translate,
    summary: Summary,
    encoding: str | None = None,
) -> bytes:
    file = CorpusFile(name, path)
    kind = FORMATS.get(Path(name).suffix.lower())
    if kind is None:
        raise NmtError(
            f"{name} is no format that nmt translates: {', '.join(FORMATS)}. A CAT tool can export it as XLIFF."
        )
    if path.stat().st_size > MAX_BYTES:
        raise NmtError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    declared = kind.declaration and re.search(kind.declaration, head_text(file))
    source = TextFile.open(file, languages[:1], encoding, declared[1] if declared else None)
    if "\0" in (text := "".join(source.blocks())):
        raise NmtError(f"{name} is not text. Save it as UTF-8.")

    def translate_and_count(segments: list[str], syntax: Syntax) -> list[str]:
        try:
            results = translate(segments, syntax)
        except NmtError as error:
            raise type(error)(f"{name}: {error}") from None
        for segment, result in zip(segments, results, strict=True):
            if any(map(str.isalpha, mask(syntax.parse(segment)).text)):
                summary.add(name, segment, result)
        return [result.text for result in results]

    return _encoded(kind.translate(Document(name, text, *languages, translate_and_count)), source, kind)


def _encoded(text: str, source: TextFile, kind: DocumentFormat) -> bytes:
    """In the encoding of the source, or in UTF-8 where that cannot write the translation."""
    encoding = "utf-8" if kind.is_always_utf8 else source.encoding
    has_mark = source.file.head(3) == codecs.BOM_UTF8 and not kind.is_always_utf8
    try:
        return codecs.BOM_UTF8 * has_mark + text.encode(
            encoding, "xmlcharrefreplace" if kind.has_references else "strict"
        )
    except UnicodeEncodeError:
        return text.encode()


def planned_outputs(inputs: list[Path], output: Path, skipped: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Each file with its place under `output`. Files of other formats in a folder are listed in `skipped`."""
    for given in inputs:
        if not given.is_dir():
            yield given, output / given.name
        for path in sorted(given.rglob("*")):
            relative = path.relative_to(given)
            is_output = path.resolve().is_relative_to(output.resolve()) and not given.resolve().is_relative_to(
                output.resolve()
            )
            if path.is_file() and not is_hidden(relative.as_posix()) and not is_output:
                if path.suffix.lower() in FORMATS:
                    yield path, output / relative
                else:
                    skipped.append(path)
