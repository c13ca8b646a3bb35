"""A file that is translated in place: from its text to units, and from their translations to edits of that text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from nmt.text.segment import Parts, spelt
from nmt.text.units import Outcome, Unit

Edit = tuple[int, int, str]  # replaces the text from a start to an end
Translations = dict[Unit, Outcome]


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

    name: str
    text: str
    source_lang: str
    target_lang: str
    encoding: str = "utf-8"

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

    @cached_property
    def units(self) -> list[Unit]:
        return list(self.read())

    @cached_property
    def newline(self) -> str:
        return found[0] if (found := re.search(r"\r\n|\r|\n", self.text)) else "\n"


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
