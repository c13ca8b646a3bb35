"""Word's DOCX: the body with its tables and text boxes, headers, footers, footnotes and endnotes."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, Self

from nmt.formats.document import Document, check_size
from nmt.formats.markup import local_name, parse_document
from nmt.formats.pairs import as_xml
from nmt.formats.request import Format, Request
from nmt.formats.unpack import CorpusFile, unpacked_limit
from nmt.formats.word_runs import Runs
from nmt.system.errors import NmtError
from nmt.text.markup import Format as Markup
from nmt.text.markup import Syntax
from nmt.text.segment import Parts
from nmt.text.units import Unit

_PARTS = ("document", "header", "footer", "footnotes", "endnotes")
_PART = re.compile(rf"word/({'|'.join(_PARTS)})(\d*)\.xml")
_BETWEEN = "\0"
MAX_XML_BYTES = 200 * 2**20


class Word(Document):
    """Its text is the XML of its parts, one after another. A unit's place is its span and its `Runs`."""

    suffixes = (".docx",)
    is_text = False

    @classmethod
    def load(cls, file: CorpusFile, languages: tuple[str, str], encoding: str | None = None) -> Self:
        check_size(file)
        content = file.path.read_bytes()
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                parts = _parts(archive)
                if (
                    sum(each.file_size for each in archive.infolist()) > unpacked_limit(len(content))
                    or sum(each.file_size for each in parts) > MAX_XML_BYTES
                ):
                    raise NmtError(f"{file.name} unpacks to more than the limit. Split the document.")
                if not parts or archive.testzip():
                    raise ValueError("its text is missing or damaged")
                texts = [archive.read(each).decode() for each in parts]
        except (zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError) as error:
            raise NmtError(
                f"{file.name} is no readable DOCX file ({error}). Save it again, without a password."
            ) from None
        return cls(file.name, _BETWEEN.join(texts), *languages, content=content)

    def encoded(self, text: str) -> bytes:
        """The other members keep their content, their dates and their order."""
        output = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(self.content)) as old, zipfile.ZipFile(output, "w") as new:
            texts = dict(zip(_parts(old), text.split(_BETWEEN), strict=True))
            for member, own in texts.items():
                parse_document(own.removeprefix("\ufeff"), f"The translation of {self.name}/{member.filename}")
            for member in old.infolist():
                new.writestr(member, texts[member].encode() if member in texts else old.read(member))
        return output.getvalue()

    def read(self) -> Iterator[Unit]:
        offset = 0
        with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
            names = [each.filename for each in _parts(archive)]
        for name, part in zip(names, self.text.split(_BETWEEN), strict=True):
            spans = parse_document(
                text := part.replace("\ufeff", " ", part.startswith("\ufeff")), f"{self.name}/{name}"
            )
            units = []
            for paragraph in (each for each in spans if local_name(each) == "p" and "wordprocessingml" in each.tag):
                for runs in (Runs(text, spans, elements) for elements in _stretches(paragraph)):
                    parts = runs.parts()
                    if any(isinstance(each, str) and each.strip() for each in parts):
                        span = offset + spans[runs.elements[0]].start, offset + spans[runs.elements[-1]].end
                        units.append(Unit(parts, key=name, place=(*span, runs)))
            yield from sorted(units, key=self.span)
            offset += len(part) + 1

    def written(self, parts: Parts, unit: Unit) -> str:
        return str(unit.place[2].written(parts))

    def spelling(self, start: int, end: int, units: list[Unit]) -> str:
        """Word writes the same paragraph otherwise each time that it saves."""
        return as_xml(units[0].source)

    def units_of(self, text: str) -> list[Unit]:
        return [Unit(Syntax(Markup.XML).split(text))]

    def line_of(self, position: int) -> int:
        """The number of the paragraph."""
        return len(re.findall(r"</(?:\w+:)?p>", self.text[:position])) + 1

    def paired_with(self, other: Self, request: Request) -> Iterator[Unit]:
        """By their place, so both need the same paragraphs."""
        for own, theirs in zip(*(map(_shape, each.units) for each in (self, other)), strict=False):
            if own[1:] != theirs[1:]:
                raise NmtError(
                    f"{self.name} and {other.name} differ in their layout from {own[0]!r} on. Align them in a CAT "
                    "tool, and export TMX."
                )
        if len(self.units) != len(other.units):
            raise NmtError(
                f"{self.name} has {len(self.units):,} paragraphs, but {other.name} has {len(other.units):,}. Align "
                "them in a CAT tool, and export TMX."
            )
        return (replace(own, target=theirs.source, key="") for own, theirs in zip(self.units, other.units, strict=True))


def _shape(unit: Unit) -> tuple[str, str, str]:
    """The start of its text, its part, and what holds its paragraph."""
    text = "".join(each for each in unit.source if isinstance(each, str))[:40]
    return text, re.sub(r"\d", "", unit.key), local_name(unit.place[2].elements[0].getparent().getparent())


def _parts(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    found = {each: name for each in archive.infolist() if (name := _PART.fullmatch(each.filename))}
    return sorted(found, key=lambda each: (_PARTS.index(found[each][1]), int(found[each][2] or 0)))


def _stretches(paragraph: Any) -> Iterator[list[Any]]:
    """A text box has paragraphs of its own, and so cuts the one that it hangs on."""
    children = (each for each in paragraph if local_name(each) not in ("", "pPr"))
    for has_box, elements in groupby(children, lambda each: each.find(".//{*}p") is not None):
        if not has_box:
            yield list(elements)


DOCUMENT = Word
FORMATS = (Format("docx", document=Word, suffixes=Word.suffixes),)
