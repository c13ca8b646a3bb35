"""Word's DOCX: the body with its tables and text boxes, headers, footers, footnotes and endnotes."""

import html
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, Self

import regex

from nmt.engine.formats.base.document import Document, Edit, Translations, check_size, edited
from nmt.engine.formats.base.markup import escaped, local_name, parse_document
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.unpack import CorpusFile, unpacked_limit
from nmt.engine.formats.documents.word_runs import Runs
from nmt.engine.text.languages import base, with_region
from nmt.engine.text.segment import Parts, text_of
from nmt.engine.text.units import Unit
from nmt.system.errors import NmtError

_PARTS = ("document", "header", "footer", "footnotes", "endnotes")
_PART = re.compile(rf"word/({'|'.join(_PARTS)})(\d*)\.xml")
_WITH_LANGUAGES = ("word/styles.xml", "word/settings.xml")
_LANGUAGE = regex.compile(r'(?<=<w:(?:lang|themeFontLang)\b[^<>]*\sw:val=")[\w-]+')
_DESCRIPTION = regex.compile(r'(?<=<(?:wp:docPr|pic:cNvPr)\b[^<>]*\s(?:descr|title)=")([^"<>]*\p{L}[^"<>]*)(?=")')
_BETWEEN = "\0"
MAX_XML_BYTES = 200 * 2**20


class WordDocument(Document):
    """Its text is the XML of its parts, one after another. A unit's place is its span and its `Runs`."""

    suffixes = (".docx",)
    is_text = has_paragraphs = False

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
            for member in (each for each in old.infolist() if each.filename in _WITH_LANGUAGES):
                texts[member] = self._in_target_language(old.read(member).decode(errors="surrogateescape"))
            for member in old.infolist():
                new.writestr(
                    member, texts[member].encode(errors="surrogateescape") if member in texts else old.read(member)
                )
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
            for found in _DESCRIPTION.finditer(text):
                place = offset + found.start(), offset + found.end(), None
                units.append(Unit([html.unescape(found[1])], key=name, place=place))
            yield from sorted(units, key=self.span)
            offset += len(part) + 1

    def written(self, parts: Parts, unit: Unit) -> str:
        return str(unit.place[2].written(parts))

    def edits(self, translations: Translations) -> Iterator[Edit]:
        """A picture may lie inside a paragraph that is written anew, so descriptions are put in afterwards."""
        described = {
            text_of(unit.source): text_of(each.parts) for unit, each in translations.items() if _is_description(unit)
        }

        def description(found: re.Match[str]) -> str:
            text = html.unescape(found[1])
            return found[0] if described.get(text, text) == text else escaped(described[text]).replace('"', "&quot;")

        paragraphs = {unit: outcome for unit, outcome in translations.items() if not _is_description(unit)}
        text = _DESCRIPTION.sub(description, edited(self.text, super().edits(paragraphs)))
        yield 0, len(self.text), self._in_target_language(text)

    def _in_target_language(self, xml: str) -> str:
        """Or else Word would check the spelling in the source's."""

        def language(found: re.Match[str]) -> str:
            is_old = self.source_lang != self.target_lang and base(found[0]) == base(self.source_lang)
            return with_region(self.target_lang) if is_old else str(found[0])

        return str(_LANGUAGE.sub(language, xml))

    def line_of(self, position: int) -> int:
        """The number of the paragraph."""
        return len(re.findall(r"</(?:\w+:)?p>", self.text[:position])) + 1

    def paired_with(self, other: Self, request: Request) -> Iterator[Unit]:
        """By their place, so both need the same paragraphs."""
        sources, targets = ([unit for unit in each.units if not _is_description(unit)] for each in (self, other))
        for own, theirs in zip(map(_shape, sources), map(_shape, targets), strict=False):
            if own[1:] != theirs[1:]:
                raise NmtError(
                    f"{self.name} and {other.name} differ in their layout from {own[0]!r} on. Align them in a CAT "
                    "tool, and export TMX."
                )
        if len(sources) != len(targets):
            raise NmtError(
                f"{self.name} has {len(sources):,} paragraphs, but {other.name} has {len(targets):,}. Align "
                "them in a CAT tool, and export TMX."
            )
        return (replace(own, target=theirs.source, key="") for own, theirs in zip(sources, targets, strict=True))


def _is_description(unit: Unit) -> bool:
    """Of a picture, for those who cannot see it."""
    return unit.place[2] is None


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


FORMATS = (Format("docx", document=WordDocument, suffixes=WordDocument.suffixes),)
