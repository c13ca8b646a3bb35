"""Translating files and folders, each by its format."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nmt.formats.decoding import TextFile, head_text
from nmt.formats.detect import known_documents
from nmt.formats.document import edited
from nmt.formats.kinds.po import is_po
from nmt.formats.unpack import CorpusFile, is_hidden
from nmt.system.errors import NmtError
from nmt.system.units import counted
from nmt.text.segment import plain
from nmt.text.units import Outcome, Translate, Unit

MAX_BYTES = 100 * 2**20
LOW_CONFIDENCE = 0.5


@dataclass
class Summary:
    segments: int = 0
    from_memory: int = 0
    with_match: int = 0
    doubts: list[str] = field(default_factory=list)
    """A line for each segment that needs a look."""

    def add(self, name: str, unit: Unit, outcome: Outcome) -> None:
        self.segments += not outcome.is_source
        self.from_memory += outcome.origin == "memory"
        self.with_match += outcome.origin == "match"
        if outcome.warnings or outcome.confidence < LOW_CONFIDENCE:
            reasons = "; ".join(outcome.warnings) or "low confidence"
            self.doubts.append(f"{name}: {' '.join(plain(unit.source).split())[:70]!r}: {reasons}")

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
    file, kind = CorpusFile(name, path), known_documents().get(Path(name).suffix.lower())
    if kind is None:
        known = ", ".join(known_documents())
        raise NmtError(f"{name} is no format that nmt translates: {known}. A CAT tool can export it as XLIFF.")
    if path.stat().st_size > MAX_BYTES:
        raise NmtError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    declared = kind.declaration and re.search(kind.declaration, head_text(file))
    source = TextFile.open(file, languages[:1], encoding, declared[1] if declared else None)
    if "\0" in (text := "".join(source.blocks())):
        raise NmtError(f"{name} is not text. Save it as UTF-8.")
    document = kind(name, text, *languages, source.encoding)
    units = [unit for unit in document.units if unit.is_open]
    try:
        translations = dict(zip(units, translate(units), strict=True))
    except NmtError as error:
        raise type(error)(f"{name}: {error}") from None
    for unit, outcome in translations.items():
        summary.add(name, unit, outcome)
    if (translated := edited(text, document.edits(translations))) == text:
        return path.read_bytes()
    return translated.encode() if kind.is_always_utf8 else _encoded(translated, source, kind.has_references)


def _encoded(text: str, source: TextFile, has_references: bool) -> bytes:
    """In the encoding of the source, or in UTF-8 where that cannot write the translation."""
    mark = codecs.BOM_UTF8 if source.file.head(3) == codecs.BOM_UTF8 else b""
    try:
        return mark + text.encode(source.encoding, "xmlcharrefreplace" if has_references else "strict")
    except UnicodeEncodeError:
        return text.encode()


def planned_outputs(
    inputs: list[Path], output: Path, skipped: list[Path], others: Sequence[Path] = ()
) -> Iterator[tuple[Path, Path]]:
    """Each file with its place under `output`. Files of other formats in a folder are listed in `skipped`.

    `others` are the outputs of other languages, which are no input either.
    """
    for given in inputs:
        if not given.is_dir():
            yield given, _translated_name(output / given.name)
        outputs = [each.resolve() for each in (output, *others) if not given.resolve().is_relative_to(each.resolve())]
        for path in sorted(given.rglob("*")):
            relative, is_output = path.relative_to(given), any(map(path.resolve().is_relative_to, outputs))
            if path.is_file() and not is_hidden(relative.as_posix()) and not is_output:
                if path.suffix.lower() in known_documents():
                    yield path, _translated_name(output / relative)
                else:
                    skipped.append(path)


def _translated_name(path: Path) -> Path:
    return path.with_suffix(".po") if path.suffix.lower() == ".pot" else path
