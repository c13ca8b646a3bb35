"""From a line of text, HTML or XML to a segment's parts, and back."""

import html
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import regex

from nmt.text.placeholders import TAG, find_codes
from nmt.text.segment import Code, Kind, Parts

BLOCK_ELEMENTS = frozenset(
    """address article aside blockquote body button caption dd details dialog div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hr html legend li link main menu meta nav noscript ol optgroup option p
    section select summary table tbody td template tfoot th thead title tr ul""".split()
)
# Their content is not text to translate.
OPAQUE_ELEMENTS = frozenset("code kbd samp var pre script style svg math textarea bpt ept ph it ut".split())
VOID_ELEMENTS = frozenset("area base col embed img input source track wbr".split())
_MARK_ELEMENTS = frozenset("a bx ex sc ec sm em bpt ept it wbr script style".split())
_STRICT_TAG = (
    r"""<!--.*?(?:-->|$)|<!\[CDATA\[.*?(?:\]\]>|$)|<[!?][^<>]*+>|</?[\p{L}_\d](?:[^<>"']++|"[^"]*+"|'[^']*+')*+>"""
)
_ESCAPED_TAG = r"&lt;/?[A-Za-z](?:[^&<>]|&(?:quot|amp|#39);){0,200}+&gt;"
_SCANNERS = {False: regex.compile(rf"<!--.{{0,999}}?-->|{TAG}"), True: regex.compile(_STRICT_TAG, regex.DOTALL)}
_NAME = regex.compile(r"<(/?)([\w:.-]+)")
_NOT_TRANSLATED = regex.compile(
    r"""\s(?:translate=["']?no\b|class=["'][^"']*\bnotranslate\b|mtype=["']protected)""", regex.I
)
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


class Format(StrEnum):
    TEXT = "text"
    HTML = "html"
    XML = "xml"


@dataclass(frozen=True)
class Syntax:
    """How to tell codes from text."""

    format: Format = Format.TEXT
    patterns: tuple[str, ...] = ()
    """The user's own placeholders."""
    ignored_tags: frozenset[str] = frozenset()
    """Further elements whose content stays as it is."""

    def parse(self, line: str) -> Parts:
        """The strings among the parts are unescaped, and the codes are as they stand in the line."""
        parts: Parts = []
        # An ICU message may have tags in its branches, and is one code with them.
        for outer in self._icu_messages(line):
            for part in [outer] if isinstance(outer, Code) else self._tags(outer):
                parts += [part] if isinstance(part, Code) else self._text(part)
        return [
            self._classified(part, parts[max(0, index - 1) : index], parts[index + 1 : index + 2])
            for index, part in enumerate(parts)
        ]

    def render(self, parts: Parts, source: str = "") -> str:
        """In plain text, a character is escaped only if the `source` line has it so throughout."""
        escaped = [
            sign
            for sign, entity in _ENTITIES.items()
            if self.format is not Format.TEXT or _only_escaped(source, sign, entity)
        ]
        table = str.maketrans({sign: _ENTITIES[sign] for sign in escaped})
        return "".join(part.text if isinstance(part, Code) else part.translate(table) for part in parts)

    def _icu_messages(self, line: str) -> Parts:
        if "{" not in line or "<" not in line:
            return [line]
        parts: Parts = [""]
        for part in find_codes(line):
            before = parts[-1]
            if (
                isinstance(part, Code)
                and part.name == "icu"
                and isinstance(before, str)
                and before.rfind("<") <= before.rfind(">")
            ):
                parts += [part, ""]
            else:
                parts[-1] = f"{before}{part.text if isinstance(part, Code) else part}"
        return parts

    def _tags(self, line: str) -> Iterator[str | Code]:
        position, unclosed = 0, set()
        while found := _SCANNERS[self.format is not Format.TEXT].search(line, position):
            yield line[position : found.start()]
            position, named = found.end(), _NAME.match(found[0])
            name = named[2].lower() if named else ""
            is_block = name in BLOCK_ELEMENTS and self.format is not Format.XML
            kind = Kind.CLOSE if named and named[1] else Kind.OPEN
            if (
                not named
                or found[0].endswith("/>")
                or (name in (*VOID_ELEMENTS, "br") and self.format is not Format.XML)
            ):
                kind = Kind.BREAK if name == "br" else Kind.PLACEHOLDER if named else Kind.MARK
            elif kind is Kind.OPEN and name not in unclosed:
                is_opaque = name in OPAQUE_ELEMENTS or name in self.ignored_tags or _NOT_TRANSLATED.search(found[0])
                if is_opaque or line.startswith(f"</{named[2]}>", position):
                    end = _end_of_element(line, name, position)
                    kind, position = (Kind.PLACEHOLDER, end) if end else (kind, position)
                    unclosed |= set() if end else {name}
            yield Code(Kind.BOUNDARY if is_block else kind, line[found.start() : position], name, is_tag=True)
        yield line[position:]

    def _text(self, text: str) -> Parts:
        if self.format is Format.TEXT:
            return find_codes(text, (*self.patterns, _ESCAPED_TAG))
        # What looks like a tag or an entity after unescaping is shown to the reader, and has to stay escaped.
        plain = html.unescape(text) if "&" in text else text
        parts = find_codes(plain, (*self.patterns, TAG, r"&#?\w+;"))
        return [replace(part, text=_spelling(part.text, text)) if isinstance(part, Code) else part for part in parts]

    @staticmethod
    def _classified(part: str | Code, before: Parts, after: Parts) -> str | Code:
        """An empty element stands for a word only where it takes a word's place."""
        if not (isinstance(part, Code) and part.is_tag and part.kind is Kind.PLACEHOLDER):
            return part
        left, right = (
            "".join(each[-1] for each in before if isinstance(each, str)),
            "".join(each[0] for each in after if isinstance(each, str)),
        )
        touches_word = regex.search(r"[^\W\p{Han}\p{Hiragana}\p{Katakana}]", left + right)
        is_mark = part.name in _MARK_ELEMENTS or (touches_word and part.name not in OPAQUE_ELEMENTS)
        return replace(part, kind=Kind.MARK) if is_mark else part


def _only_escaped(source: str, sign: str, entity: str) -> bool:
    return entity in source and sign not in regex.sub(rf"&#?\w+;|{TAG}", "", source)


def _end_of_element(line: str, name: str, position: int) -> int:
    """0 if it is not closed."""
    depth = 1
    for tag in regex.finditer(rf"<(/?){regex.escape(name)}(?![\w:.-])[^<>]*+(?<!/)>", line, regex.I, pos=position):
        depth += -1 if tag[1] else name not in ("script", "style")
        if not depth:
            return int(tag.end())
    return 0


def _spelling(code: str, escaped_text: str) -> str:
    """A code as the line itself escapes it, where that can be found."""
    usual, with_quotes = html.escape(code, quote=False), html.escape(code)
    if with_quotes == code:
        return code
    spellings = usual, with_quotes, usual.replace("&gt;", ">"), code.replace("<", "&lt;")
    return next((each for each in spellings if each in escaped_text), usual)
