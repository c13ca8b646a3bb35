"""A Word paragraph's runs as text with inline codes, and back."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from nmt.engine.formats.base.markup import Span, escaped, local_name
from nmt.engine.text.segment import Code, Kind, Parts, joined

CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "sdt", "customXml", "dir", "bdo"}
_NEEDLESS = {"proofErr", "lastRenderedPageBreak", "softHyphen", "rPr"}
_BREAKS = {"tab", "ptab", "br", "cr"}
_WORDS = {"sym", "fldSimple", "oMath", "pgNum", "object"}  # which stand for a word
_LINK_FIELD = re.compile(r"\s*(HYPERLINK|TOC)\b")
# What Word sets by itself, and no reader sees.
_INVISIBLE = re.compile(
    r"<\w+:(?:lang|noProof|webHidden)\b[^>]*/>|<\w+:rFonts \w+:hint=\"\w+\"\s*/>|</?\w+:rPr\s*/?>|\s"
)


@dataclass(frozen=True)
class _Text:
    text: str
    properties: str

    @property
    def look(self) -> str:
        return _INVISIBLE.sub("", self.properties)


@dataclass
class Runs:
    """Some children of one paragraph. The commonest look is the base, and each other one a pair of codes."""

    text: str
    spans: dict[Any, Span]
    elements: list[Any]
    base: str = field(init=False, default="")

    @property
    def _prefix(self) -> str:
        return f"{own}:" if (own := self.elements[0].getparent().prefix) else ""

    def _raw(self, element: Any) -> str:
        return self.text[self.spans[element].start : self.spans[element].end]

    def parts(self) -> Parts:
        items, sizes = list(_with_fields(self._items(self.elements))), Counter[str]()
        texts = [each for each in items if isinstance(each, _Text)]
        for each in texts:
            sizes[each.look] += len(each.text) * (1 if each.look else 3)  # plain text is the likelier base
        usual = max(sizes, key=sizes.__getitem__, default="")
        self.base = max(
            (each for each in texts if each.look == usual), key=lambda each: len(each.text), default=_Text("", "")
        ).properties
        parts: Parts = []
        for look, run in groupby(items, lambda each: each.look if isinstance(each, _Text) else None):
            own = list(run)
            inner: Parts = [each.text if isinstance(each, _Text) else each for each in own]
            if isinstance(first := own[0], _Text) and look != usual:
                opening, closing = f"<{self._prefix}r>{first.properties}", f"</{self._prefix}r>"
                inner = [_opening(first.look, "r", opening), *inner, Code(Kind.CLOSE, "</g>", "r", True, closing)]
            parts += inner
        return joined(parts)

    def _items(self, elements: list[Any]) -> Iterator[_Text | Code]:
        for element in elements:
            name = local_name(element)
            inner = element.find("{*}sdtContent") if name == "sdt" else element
            if name == "r":
                yield from self._run(element)
            elif name in CONTAINERS and inner is not None and inner.find(".//{*}t") is not None:
                outer, content = (
                    self.spans[element],
                    [each for each in inner if local_name(each) and not local_name(each).endswith("Pr")],
                )
                yield _opening(name, name, self.text[outer.start : self.spans[content[0]].start])
                yield from self._items(content)
                yield Code(Kind.CLOSE, "</g>", name, True, self.text[self.spans[content[-1]].end : outer.end])
            elif name not in _NEEDLESS:
                yield _alone(name, self._raw(element))

    def _run(self, run: Any) -> Iterator[_Text | Code]:
        properties = "".join(map(self._raw, run.iterchildren("{*}rPr")))
        for child in (each for each in run if local_name(each) not in ("", *_NEEDLESS)):
            name, native = local_name(child), f"<{self._prefix}r>{properties}{self._raw(child)}</{self._prefix}r>"
            if name in ("t", "noBreakHyphen"):
                yield _Text(child.text or "" if name == "t" else "\u2011", properties)
            elif name in ("fldChar", "instrText"):
                kinds = [value for key, value in child.items() if key.endswith("fldCharType")]
                yield Code(Kind.BOUNDARY, child.text or "", f"field {kinds[0] if kinds else 'code'}", True, native)
            else:
                yield _alone(name, native)

    def written(self, parts: Parts) -> str:
        prefix, pieces = self._prefix, []
        looks = [f"<{prefix}r>{self.base}"]
        for part in joined([each.text if isinstance(each, Code) and each.native is None else each for each in parts]):
            if isinstance(part, str):
                pieces.append(f'{looks[-1]}<{prefix}t xml:space="preserve">{escaped(part)}</{prefix}t></{prefix}r>')
            elif part.name != "r":
                pieces.append(part.native or "")
            elif part.kind is Kind.OPEN:
                looks.append(part.native or "")
            elif looks[1:]:
                looks.pop()
        return "".join(pieces)


def _number(identity: str) -> int:
    return zlib.crc32(identity.encode()) % 100_000


def _opening(identity: str, name: str, native: str) -> Code:
    return Code(Kind.OPEN, f'<g id="{_number(identity)}">', name, True, native)


def _alone(name: str, native: str) -> Code:
    if name in _BREAKS:
        return Code(Kind.BOUNDARY if "tab" in name else Kind.BREAK, "<br/>", name, True, native)
    return Code(Kind.PLACEHOLDER if name in _WORDS else Kind.MARK, f'<x id="{_number(name)}"/>', name, True, native)


def _with_fields(items: Iterator[_Text | Code]) -> Iterator[_Text | Code]:
    """A field is one placeholder, since Word writes its text. A link's text is the author's, and stays text."""
    held: list[_Text | Code] = []
    depth = 0
    for item in items:
        step = {"field begin": 1, "field end": -1}.get(item.name, 0) if isinstance(item, Code) else 0
        if not held and step <= 0:
            yield _closed(item)
            continue
        held.append(item)
        if not (depth := depth + step):
            yield from _field(held)
            held = []
    yield from map(_closed, held)  # it ends in a later paragraph, as a table of contents does


def _closed(item: _Text | Code) -> _Text | Code:
    is_field = isinstance(item, Code) and item.name.startswith("field ")
    return (
        Code(Kind.BOUNDARY, '<x id="0"/>', "field", True, item.native) if is_field and isinstance(item, Code) else item
    )


def _field(items: list[_Text | Code]) -> Iterator[_Text | Code]:
    names = [each.name if isinstance(each, Code) else "" for each in items]
    code = "".join(each.text for each, name in zip(items, names, strict=True) if name == "field code")
    if _LINK_FIELD.match(code) and "field separate" in names:
        start = names.index("field separate") + 1
        yield _opening("hyperlink", "field", _spelt(items[:start]))
        yield from _with_fields(iter(items[start:-1]))
        yield Code(Kind.CLOSE, "</g>", "field", True, _spelt(items[-1:]))
    else:
        yield _alone("fldSimple", _spelt(items))


def _spelt(items: list[_Text | Code]) -> str:
    """The first is a part of a field, which shows the prefix."""
    prefix = re.findall(r"<([\w:]*)r>", getattr(items[0], "native", ""))[0]
    return "".join(
        each.native or ""
        if isinstance(each, Code)
        else f'<{prefix}r>{each.properties}<{prefix}t xml:space="preserve">{escaped(each.text)}</{prefix}t></{prefix}r>'
        for each in items
    )
