"""Translating files and folders, each by its format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nmt.engine.formats.base.document import Document, Translations, edited
from nmt.engine.formats.base.unpack import CorpusFile, is_hidden
from nmt.engine.formats.belonging import names_language
from nmt.engine.formats.detect import document_kind, known_documents
from nmt.engine.formats.strings.po import is_po
from nmt.engine.text.segment import plain
from nmt.engine.text.units import Outcome, Translate, Unit
from nmt.engine.translation.engine import Translation
from nmt.system.errors import blaming
from nmt.system.units import counted

LOW_CONFIDENCE = 0.5


def doubts_about(outcome: Outcome | Translation) -> list[str]:
    return outcome.warnings or (["low confidence"] if outcome.confidence < LOW_CONFIDENCE else [])


@dataclass
class Summary:
    segments: int = 0
    from_memory: int = 0
    with_match: int = 0
    doubts: list[str] = field(default_factory=list)
    """A line for each segment that needs a look."""
    details: list[dict[str, object]] | None = None
    """If they are wanted: all that is known of each segment."""

    def add(self, document: Document, unit: Unit, outcome: Outcome) -> None:
        name = document.name
        if self.details is not None and not outcome.is_source:
            place = {"file": name, "line": document.line_of(document.span(unit)[0]), "key": unit.key or None}
            texts = {"source": plain(unit.source), "text": plain(outcome.parts), "target_lang": document.target_lang}
            self.details.append(
                place | texts | {key: getattr(outcome, key) for key in ("origin", "match", "confidence", "warnings")}
            )
        self.segments += not outcome.is_source
        self.from_memory += outcome.origin == "memory"
        self.with_match += outcome.origin == "match"
        if reasons := "; ".join(doubts_about(outcome)):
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
    return file_of(*translate_document(path, name, languages, translate, summary, encoding))


def translate_document(
    path: Path,
    name: str,
    languages: tuple[str, str],
    translate: Translate,
    summary: Summary,
    encoding: str | None = None,
) -> tuple[Document, Translations]:
    document = document_kind(name).load(CorpusFile(name, path), languages, encoding)
    units = [unit for unit in document.units if unit.is_open]
    with blaming(name):
        translations = dict(zip(units, translate(units), strict=True))
    for unit, outcome in translations.items():
        summary.add(document, unit, outcome)
    return document, translations


def file_of(document: Document, translations: Translations) -> bytes:
    translated = edited(document.text, document.edits(translations))
    return document.content if translated == document.text else document.encoded(translated)


def planned_outputs(
    inputs: list[Path], output: Path, skipped: list[Path], others: Sequence[Path] = (), language: str = "en"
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
                if _is_wanted(path, language):
                    yield path, _translated_name(output / relative)
                else:
                    skipped.append(path)


def _is_wanted(path: Path, language: str) -> bool:
    """A folder's package.json or mkdocs.yml is no text. An app's strings lie under their language, or a usual name."""
    kind = known_documents().get(path.suffix.lower())
    is_usual = path.stem.lower() in ("strings", "messages") and (path.suffix != ".xml" or path.parent.name == "values")
    return kind is not None and (
        not kind.is_generic or is_usual or names_language(path.absolute().as_posix(), language)
    )


def _translated_name(path: Path) -> Path:
    return path.with_suffix(".po") if path.suffix.lower() == ".pot" else path
