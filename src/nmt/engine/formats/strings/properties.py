"""Java's .properties."""

import re
from functools import cached_property

from nmt.engine.formats.base.request import Format
from nmt.engine.formats.base.tree import Node, below_heading, fault_at
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.strings.resource import Resource, format_syntax
from nmt.engine.text.markup import Syntax
from nmt.engine.text.segment import Parts, text_of
from nmt.engine.text.units import Unit

_CONTINUED = r"\\(?:\r\n?|\n)[ \t\f]*"
_KEY = rf"(?P<key>(?:{_CONTINUED}|\\.|[^\\=: \t\f\r\n])*+)"
_BETWEEN = rf"(?P<between>(?:[ \t\f]|{_CONTINUED})*+[=:]?(?:[ \t\f]|{_CONTINUED})*+)"
_VALUE = rf"(?P<value>(?:{_CONTINUED}|\\.?|[^\\\r\n])*+)"
_LINE = re.compile(rf"[ \t\f]*(?:[#!][^\r\n]*|{_KEY}{_BETWEEN}{_VALUE})(?:\r\n?|\n|\Z)")
_ESCAPE = re.compile(rf"{_CONTINUED}|\\(u.{{0,4}}|.?)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_SPELLINGS = str.maketrans({"\\": "\\\\"} | {sign: f"\\{letter}" for letter, sign in _CONTROLS.items()})


class Properties(Resource):
    suffixes = (".properties",)
    is_by_lines = is_generic = True

    def parse(self) -> Node:
        items: list[Node] = []
        for line in (each for each in _LINE.finditer(self.text) if each["key"] or each["value"]):
            start = items[-1].end if items else below_heading(self.text, line.start())
            key, text = (self._unescaped(line, name) for name in ("key", "value"))
            items.append(Node(key, start, line.end(), text, line.span("value"), detail=line["between"]))
        return Node("", 0, len(self.text), children=items)

    def _unescaped(self, line: re.Match[str], group: str) -> str:
        def plain(found: re.Match[str]) -> str:
            letter = found[1] or ""
            return chr(int(letter[1:].ljust(4, "?"), 16)) if letter.startswith("u") else _CONTROLS.get(letter, letter)

        try:
            return _ESCAPE.sub(plain, line[group]).encode("utf-16", "surrogatepass").decode("utf-16")
        except ValueError:
            raise fault_at(
                self.name, self.text, line.start(), r"a broken \u escape. Write \\ for a backslash."
            ) from None

    def syntax(self, text: str, node: Node | None) -> Syntax:
        return format_syntax(text, "java", r"\{\d+[,}]")

    @cached_property
    def _is_utf8(self) -> bool:
        """Escapes are right in any encoding, and so are used unless the file shows that its readers take UTF-8."""
        return self.encoding.startswith("utf") and not self.text.isascii()

    def spelt(self, parts: Parts, node: Node, unit: Unit) -> str:
        text = re.sub(r"^[ =:]", r"\\\g<0>", text_of(parts).translate(_SPELLINGS))
        return ("" if node.detail else "=") + (text if self._is_utf8 else re.sub(r"[^\0-~]", _escaped, text))

    @classmethod
    def spelt_language(cls, tag: str, path: str) -> str:
        return tag.replace("-", "_")


def _escaped(character: re.Match[str]) -> str:
    return "".join(f"\\u{unit}" for unit in character[0].encode("utf-16-be").hex(" ", 2).split())


FORMATS = (Format("properties", document=Properties, suffixes=Properties.suffixes, trust=approved),)
