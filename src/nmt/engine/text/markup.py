"""From a line of text, HTML or XML to a segment's parts, and back."""

import html
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import regex

from nmt.engine.text import icu
from nmt.engine.text.app_codes import app_codes
from nmt.engine.text.grammars import GRAMMARS, Grammar
from nmt.engine.text.outline import Outline
from nmt.engine.text.placeholders import TAG, find_codes
from nmt.engine.text.segment import Code, Kind, Parts, joined, spelt, text_of

BLOCK_ELEMENTS = frozenset(
    """address article aside blockquote body button caption dd details dialog div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hr html legend li link main menu meta nav noscript ol optgroup option p
    section select summary table tbody td template tfoot th thead title tr ul""".split()
)
# Their content is not text to translate.
OPAQUE_ELEMENTS = frozenset("code kbd samp var pre script style svg math textarea bpt ept ph it ut".split())
VOID_ELEMENTS = frozenset("area base col embed img input source track wbr".split())
TEMPLATE_CODE = r"<%(?s:.{0,5000}?)%>|<\?(?:php\b|=)(?s:.{0,5000}?)\?>"  # of ERB, JSP and PHP
_PRINTS = regex.compile(r"<[%?]=|<\?php\s+(echo|print|_e)\b")
_MARK_ELEMENTS = frozenset("a bx ex sc ec sm em bpt ept it wbr script style".split())
_STRICT_TAG = (
    r"""<!--.*?(?:-->|$)|<!\[CDATA\[.*?(?:\]\]>|$)|<[!?][^<>]*+>|</?[\p{L}_\d](?:[^<>"']++|"[^"]*+"|'[^']*+')*+>"""
)
_ESCAPED_TAG = r"&lt;/?[A-Za-z](?:[^&<>]|&(?:quot|amp|#39);){0,200}+&gt;"
_NO_DIRECTIVE = r"(?!(?<=%[-+#\d.]*)<(?:PRI\w+>|\w+>[-+#\d.]*[a-z]\b))"  # as in %<PRIu64> and %<name>s
_SCANNERS = {
    False: regex.compile(rf"{TEMPLATE_CODE}|<!--.{{0,999}}?-->|(?=<){_NO_DIRECTIVE}(?:{TAG})"),
    True: regex.compile(f"{TEMPLATE_CODE}|{_STRICT_TAG}", regex.DOTALL),
}
_NAME = regex.compile(r"<(/?)([\w:.-]+)")
_NOT_TRANSLATED = regex.compile(
    r"""\s(?:translate=["']?no\b|class=["'][^"']*\bnotranslate\b|mtype=["']protected)""", regex.I
)
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


class Format(StrEnum):
    TEXT = "text"
    HTML = "html"
    XML = "xml"


class Platform(StrEnum):
    """What reads an app's string."""

    ANDROID = "android"
    ICU = "icu"
    FLUTTER = "flutter"
    WEB = "web"
    """Such as i18next, vue-i18n and Rails, which have their strings in JSON or YAML."""
    OTHER = "other"


@dataclass(frozen=True)
class Syntax:
    """How to tell codes from text."""

    format: Format = Format.TEXT
    patterns: tuple[str, ...] = ()
    """The user's own placeholders."""
    ignored_tags: frozenset[str] = frozenset()
    """Further elements whose content stays as it is."""
    outline: Outline | None = None
    """For XML of any vocabulary, in which no element's name has a meaning of its own."""
    flag: str = ""
    """gettext's name for the kind of format string, such as `c` or `java`."""
    platform: Platform | None = None
    """For an app's string, which may have light markup and several forms."""

    @property
    def grammar(self) -> Grammar | None:
        return GRAMMARS.get(self.flag)

    def parse(self, line: str) -> Parts:
        return self.refine(self.split(line))

    def split(self, line: str) -> Parts:
        """Into the line's own markup and its unescaped text."""
        if self.format is Format.TEXT:
            return [line]
        parts = self.outline.applied(list(self._tags(line))) if self.outline else list(self._tags(line))
        return joined(
            [html.unescape(part) if isinstance(part, str) else replace(part, native=part.text) for part in parts]
        )

    def refine(self, parts: Parts) -> Parts:
        """Find the codes inside the text."""
        patterns = (*self.patterns, self.grammar.directive) if self.grammar else self.patterns
        if self.platform:
            has_bars = self.platform is Platform.WEB
            parts = [
                each for part in parts for each in (app_codes(part, has_bars) if isinstance(part, str) else [part])
            ]
        if self.format is Format.TEXT:
            parts = [each for part in parts for each in (self._tags(part) if isinstance(part, str) else [part])]
            patterns += (_ESCAPED_TAG, r"&amp;#?\w+;")
        else:  # what looks like a tag or an entity after unescaping is shown to the reader
            patterns += (TAG, r"&#?\w+;")
        parts = icu.with_choices(parts) if self.flag == "java" else icu.with_messages(parts)
        parts = [each for part in parts for each in (find_codes(part, patterns) if isinstance(part, str) else [part])]
        return [
            self._classified(part, parts[max(0, index - 1) : index], parts[index + 1 : index + 2])
            for index, part in enumerate(parts)
        ]

    def render(self, parts: Parts, source: str = "") -> str:
        """A code inside the text is escaped as the `source` line escapes it."""
        if self.format is Format.TEXT:
            return text_of(parts)
        return spelt(parts, lambda text: html.escape(text, quote=False), lambda code: _spelling(code, source))

    def with_entities_of(self, source: Parts, parts: Parts) -> Parts:
        """In plain text, a model's character is escaped only if the source has it so throughout."""
        if self.format is not Format.TEXT or "&" not in (line := text_of([p for p in source if isinstance(p, str)])):
            return parts
        bare = regex.sub(rf"&#?\w+;|{TAG}", "", line)
        table = str.maketrans({sign: name for sign, name in _ENTITIES.items() if name in line and sign not in bare})
        return [part.translate(table) if isinstance(part, str) else part for part in parts]

    def _tags(self, line: str) -> Iterator[str | Code]:
        position, unclosed = 0, set()
        while found := _SCANNERS[self.format is not Format.TEXT].search(line, position):
            yield line[position : found.start()]
            position, named = found.end(), _NAME.match(found[0])
            name = named[2].lower() if named else ""
            is_html = self.format is not Format.XML
            kind = Kind.CLOSE if named and named[1] else Kind.OPEN
            if not named:
                kind = Kind.PLACEHOLDER if _PRINTS.match(found[0]) else Kind.MARK
            elif found[0].endswith("/>") or (name in (*VOID_ELEMENTS, "br") and is_html):
                kind = Kind.BREAK if name == "br" else Kind.PLACEHOLDER
            elif kind is Kind.OPEN and name not in unclosed:
                is_opaque = name in self.ignored_tags or _NOT_TRANSLATED.search(found[0])
                is_opaque = is_opaque or (name in OPAQUE_ELEMENTS and not self.outline)
                if is_opaque or line.startswith(f"</{named[2]}>", position):
                    end = _end_of_element(line, name, position)
                    kind, position = (Kind.PLACEHOLDER, end) if end else (kind, position)
                    unclosed |= set() if end else {name}
            kind = Kind.BOUNDARY if name in BLOCK_ELEMENTS and is_html else kind
            yield Code(kind, line[found.start() : position], name, is_tag=True)
        yield line[position:]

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
