"""A file that is translated in place: from its text to units, and from their translations to edits of that text."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

from nmt.engine.formats.base.decoding import TextFile, head_text
from nmt.engine.formats.base.merging import Merge
from nmt.engine.formats.base.tree import Node, Tree
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.text.segment import Parts, spelt
from nmt.engine.text.units import Outcome, Unit
from nmt.system.errors import NmtError

if TYPE_CHECKING:
    from nmt.engine.formats.base.request import Request

MAX_BYTES = 100 * 2**20
CONFLICT = re.compile(r"(?ms)^<{7}(?: |\r?$).*?^>{7}(?: |\r?$)")
Edit = tuple[int, int, str]  # replaces the text from a start to an end
Translations = dict[Unit, Outcome]


@dataclass
class Piece:
    """A stretch of a file that is translated as one, such as a paragraph with the titles of its links."""

    start: int
    end: int
    units: list[Unit]


@dataclass
class Document:
    """A format defines `suffixes` and `read`. With a span as each unit's `place`, it needs no more than `escape`."""

    suffixes: ClassVar[tuple[str, ...]]
    declaration: ClassVar[str | None] = None
    """A pattern whose group finds the encoding that a file states."""
    has_references: ClassVar[bool] = False
    """Whether it can write any character in any encoding, as &#228;."""
    is_always_utf8: ClassVar[bool] = False
    """Whether its translation is in UTF-8, whatever the source was in."""
    is_generic: ClassVar[bool] = False
    """Whether files of this kind hold settings as often as text."""
    is_text: ClassVar[bool] = True
    has_paragraphs: ClassVar[bool] = True
    """Whether `nmt sync` can follow each of its pieces through people's edits. If not, the file is one unit."""
    falls_back: ClassVar[bool] = False
    """Whether its platform takes what a regional file lacks from that of the language, as for de-AT from de."""
    hides_drafts: ClassVar[bool] = False
    """Whether its platform leaves out a translation that is marked for review."""
    has_all_languages: ClassVar[bool] = False
    for_all_languages: ClassVar[tuple[str, ...]] = ()
    """The names of its cached properties that hold for any target language."""

    name: str
    text: str
    source_lang: str
    target_lang: str
    encoding: str = "utf-8"
    content: bytes = field(default=b"", repr=False)
    """The file that it was read from."""

    @classmethod
    def load(cls, file: CorpusFile, languages: tuple[str, str], encoding: str | None = None) -> Self:
        check_size(file)
        declared = cls.declaration and re.search(cls.declaration, head_text(file))
        source = TextFile.open(file, languages[:1], encoding, declared[1] if declared else None)
        if "\0" in (text := "".join(source.blocks())):
            raise NmtError(f"{file.name} is not text. Save it as UTF-8.")
        return cls(file.name, text, *languages, source.encoding, file.path.read_bytes())

    @classmethod
    def empty(cls, name: str, languages: tuple[str, str]) -> Self:
        """It stands for a file that has gone."""
        document = cls(name, "", *languages)
        document.__dict__["units"] = []
        return document

    def into(self, language: str) -> Self:
        """For another target language, with what it has parsed that does not depend on that."""
        other = replace(self, target_lang=language)
        other.__dict__ |= {name: getattr(self, name) for name in self.for_all_languages}
        return other

    def encoded(self, text: str) -> bytes:
        """In the encoding of the source, or in UTF-8 where that cannot write the translation."""
        if self.is_always_utf8:
            return text.encode()
        if self.content.startswith(codecs.BOM_UTF16_BE):
            return codecs.BOM_UTF16_BE + text.encode("utf-16-be")
        mark = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        try:
            return mark + text.encode(self.encoding, "xmlcharrefreplace" if self.has_references else "strict")
        except UnicodeEncodeError:
            return text.encode()

    @classmethod
    def spelt_language(cls, tag: str, path: str) -> str:
        """As this format's platform has it in the names of files."""
        return tag.replace("_", "-")

    def read(self) -> Iterator[Unit]:
        raise NotImplementedError

    def escape(self, text: str, unit: Unit) -> str:
        return text

    def written(self, parts: Parts, unit: Unit) -> str:
        return spelt(parts, lambda text: self.escape(text, unit))

    def edits(self, translations: Translations) -> Iterator[Edit]:
        for unit, outcome in translations.items():
            if (text := self.written(outcome.parts, unit)) != self.written(unit.source, unit):
                yield unit.place[0], unit.place[1], text

    def paired_with(self, other: Self, request: "Request") -> Iterator[Unit]:
        """Its units, with their targets from its translation."""
        raise NotImplementedError

    def span(self, unit: Unit) -> tuple[int, int]:
        return unit.place[0], unit.place[1]

    def pieces(self) -> list[Piece]:
        pieces: list[Piece] = []
        for unit in sorted(self.units, key=self.span):
            start, end = self.span(unit)
            if pieces and start < pieces[-1].end:
                pieces[-1].end = max(end, pieces[-1].end)
                pieces[-1].units.append(unit)
            else:
                pieces.append(Piece(start, end, [unit]))
        return pieces

    def addresses(self) -> Iterator[tuple[int, int]]:
        """Where its links and pictures have theirs."""
        return iter(())

    def conflict_position(self) -> int | None:
        """Of the marks that git leaves in a file that it could not merge."""
        found = self.is_text and "<<<<<<<" in self.text and CONFLICT.search(self.without_code())
        return found.start() if found else None

    def without_code(self) -> str:
        """With spaces in place of the examples that it quotes."""
        return self.text

    def line_of(self, position: int) -> int:
        return bisect_right(self._line_ends, position) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.end() for found in re.finditer(r"\r\n?|\n", self.text)]

    @cached_property
    def units(self) -> list[Unit]:
        return list(self.read())

    @cached_property
    def newline(self) -> str:
        return found[0] if (found := re.search(r"\r\n|\r|\n", self.text)) else "\n"


class Bilingual(Document):
    """A file that has each translation beside its source."""

    def key_of(self, unit: Unit) -> str:
        raise NotImplementedError

    def entry_of(self, unit: Unit) -> str:
        """The key that the plural forms or the segments of one entry share."""
        return self.key_of(unit)

    def remains(self, node: Node, is_replaced: bool) -> str:
        """What translators have noted in an entry that goes, as the file can keep it."""
        return ""

    def tree(self) -> Tree:
        """A node's text is its source."""
        raise NotImplementedError

    def template(self) -> Self:
        """Without its translations."""
        return self

    def merged_into(self, old: Self | None) -> Self:
        """`old` with this file's sources. Those that are new to it have no translation."""
        if old is None or self.has_all_languages:
            return old or self
        text = Merge(self.tree(), old.tree(), remains=old.remains, holds_sources=True).text()
        return old if text == old.text else replace(old, text=text)

    def without(self, units: Iterable[Unit]) -> Self:
        """Without the entries of these units."""
        tree = self.tree()
        drops = {tree.string_at(self.span(unit)[0]) for unit in units}
        return replace(self, text=Merge(tree, tree, drops, drops, self.remains).text())


def check_size(file: CorpusFile) -> None:
    if file.path.stat().st_size > MAX_BYTES:
        raise NmtError(f"{file.name} is larger than the limit of {MAX_BYTES >> 20} MiB. Split it.")


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Everything between the edits stays, byte for byte."""
    pieces, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


def blanked(text: str, pattern: str, filler: str) -> str:
    """For a parser that must not see these stretches. Every offset and every line end stays."""
    return re.sub(pattern, lambda found: re.sub(r"[^\r\n]", filler, found[0]), text)


def with_attributes(tag: str, attributes: dict[str, str]) -> str:
    """A start tag with these values, which need no escaping."""
    for name, value in attributes.items():
        present = {each[1].lower(): each for each in ATTRIBUTE.finditer(tag)}.get(name.lower())
        end = len(tag.removesuffix(">").removesuffix("/").rstrip())
        tag = edited(tag, [(*present.span(2), f'"{value}"') if present else (end, end, f' {name}="{value}"')])
    return tag


ATTRIBUTE = re.compile(r"""(?<=[\s"'])([^\s"'=<>/]+)\s*=\s*("[^"]*"|'[^']*'|[^\s"'>]+)""")
