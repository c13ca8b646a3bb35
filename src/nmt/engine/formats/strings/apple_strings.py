"""Apple's .strings."""

import re

from nmt.engine.formats.base.request import Format
from nmt.engine.formats.base.tree import Node, below_heading, fault_at
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.strings.resource import Resource, format_syntax
from nmt.engine.text.markup import Platform, Syntax
from nmt.engine.text.segment import Parts, text_of
from nmt.engine.text.units import Unit

_GAP = r"(?:\s|/\*.*?\*/|//[^\r\n]*)*+"
_STRING = r'"(?:[^"\\]|\\.)*+"|[\w.$:/-]+'
_ENTRY = re.compile(
    rf"{_GAP}(?P<key>{_STRING}){_GAP}(?:={_GAP}(?P<value>{_STRING}){_GAP})?;(?:[ \t]*(?://[^\r\n]*)?(?:\r\n?|\n))?",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\([Uu][0-9a-fA-F]{4}|[0-7]{3}|.)", re.DOTALL)
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r"}
_SPELLINGS = str.maketrans({"\\": "\\\\", '"': '\\"'} | {sign: f"\\{letter}" for letter, sign in _CONTROLS.items()})
_DIRECTIVE = r"%(?:\d+\$)?[\d.]*[hlqz]*[@dDiuUfsxX](?![a-z])"


def apple_syntax(text: str) -> Syntax:
    """A string with substitutions has placeholders that printf lacks."""
    return (
        Syntax(patterns=(r"%(?:\d+\$)?#@\w+@|%arg",), platform=Platform.OTHER)
        if re.search("#@|%arg", text)
        else format_syntax(text, "objc", _DIRECTIVE)
    )


class AppleStrings(Resource):
    suffixes = (".strings",)
    is_by_lines = True
    falls_back = False

    def parse(self) -> Node:
        items: list[Node] = []
        position = 0
        while entry := _ENTRY.match(self.text, position):
            start, position = position or below_heading(self.text, entry.start("key")), entry.end()
            items.append(Node(self._unescaped(entry, "key"), start, position))
            if entry["value"]:
                items[-1].text, items[-1].value = self._unescaped(entry, "value"), entry.span("value")
        rest = re.compile(_GAP, re.DOTALL).match(self.text, position)
        if rest and rest.end() < len(self.text):
            raise fault_at(
                self.name, self.text, rest.end(), 'write "key" = "text"; with both quotes and the semicolon.'
            )
        return Node("", 0, len(self.text), children=items)

    def _unescaped(self, entry: re.Match[str], group: str) -> str:
        def plain(found: re.Match[str]) -> str:
            if len(found[1]) == 1:
                return _CONTROLS.get(found[1], found[1])
            return chr(int(found[1], 8) if found[1].isdigit() else int(found[1][1:], 16))

        quoted = entry[group][1:-1] if entry[group].startswith('"') else entry[group]
        try:
            return _ESCAPE.sub(plain, quoted).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise fault_at(self.name, self.text, entry.start(group), "half of a \\U pair. Fix or remove it.") from None

    def syntax(self, text: str, node: Node | None) -> Syntax:
        return apple_syntax(text)

    def spelt(self, parts: Parts, node: Node, unit: Unit) -> str:
        return f'"{text_of(parts).translate(_SPELLINGS)}"'


FORMATS = (Format("apple-strings", document=AppleStrings, suffixes=AppleStrings.suffixes, trust=approved),)
