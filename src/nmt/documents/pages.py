"""HTML."""

import html
import re
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import accumulate, groupby

from nmt.documents.document import Document, DocumentFormat, Edit, edited
from nmt.text.languages import base
from nmt.text.markup import BLOCK_ELEMENTS, OPAQUE_ELEMENTS, VOID_ELEMENTS, Format, Syntax

_ATTRIBUTE = re.compile(r"""(?<=[\s"'])([^\s"'=<>/]+)\s*=\s*("[^"]*"|'[^']*'|[^\s"'>]+)""")
_TEXT_ATTRIBUTES = {"title", "alt", "placeholder", "label", "summary", "abbr", "aria-label", "aria-description"}
_TEXT_METAS = {"description", "keywords", "og:title", "og:description", "twitter:title", "twitter:description"}
_ENDED_BY_THEIR_LIKE = {"p", "li", "dt", "dd", "td", "th", "tr", "option"}
_INLINE_CODE = {"code", "kbd", "samp", "var"}


@dataclass(frozen=True)
class _Token:
    start: int
    is_inline: bool
    """Whether it belongs to a run of text."""
    is_text: bool = False
    attributes: frozenset[str] = frozenset()
    """Those that are to be translated."""


class _Tokenizer(HTMLParser):
    """Notes where each token starts, so that the page can be edited instead of being written anew."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self._open: list[tuple[str, bool]] = []  # each open element, and whether its content stays as it is
        self._is_in_run = False  # for the outermost such element
        self.tokens: list[_Token] = []
        self.feed(text)
        self.close()

    @property
    def _is_kept(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def _add(self, is_inline: bool, is_text: bool = False, attributes: frozenset[str] = frozenset()) -> None:
        line, column = self.getpos()
        is_inline, is_text = (self._is_in_run, False) if self._is_kept else (is_inline, is_text)
        self.tokens.append(_Token(self._line_starts[line - 1] + column, is_inline, is_text, attributes))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._open and (
            self._open[-1][0] == tag in _ENDED_BY_THEIR_LIKE or (self._open[-1][0] == "p" and tag in BLOCK_ELEMENTS)
        ):
            self._open.pop()
        values = {name: (value or "").lower() for name, value in attrs}
        is_marked = values.get("translate") == "no" or "notranslate" in values.get("class", "").split()
        attributes = set(_TEXT_ATTRIBUTES)
        attributes |= (
            {"content"} if tag == "meta" and values.get("name", values.get("property")) in _TEXT_METAS else set()
        )
        attributes |= {"value"} if tag == "input" and values.get("type") in ("submit", "button", "reset") else set()
        is_inline = tag not in BLOCK_ELEMENTS and (tag not in OPAQUE_ELEMENTS or tag in _INLINE_CODE)
        was_kept = self._is_kept
        self._add(
            is_inline,
            attributes=frozenset({"lang", "xml:lang"} | attributes) if not (was_kept or is_marked) else frozenset(),
        )
        if tag not in VOID_ELEMENTS | {"br", "hr", "meta", "link"}:
            self._open.append((tag, was_kept or is_marked or tag in OPAQUE_ELEMENTS))
            self._is_in_run = self._is_in_run if was_kept else is_inline

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if self._open and self._open[-1][0] == tag:
            self._open.pop()

    def handle_endtag(self, tag: str) -> None:
        names = [name for name, _ in self._open[-200:]]
        depth = len(self._open) - 1 - names[::-1].index(tag) if tag in names else len(self._open)
        del self._open[depth + 1 :]
        self._add(tag not in BLOCK_ELEMENTS)
        del self._open[depth:]

    def handle_data(self, data: str) -> None:
        self._add(True, is_text=True)

    def handle_comment(self, data: str) -> None:
        self._add(True)

    def handle_decl(self, decl: str) -> None:
        self._add(False)

    def handle_pi(self, data: str) -> None:
        self._add(False)

    def unknown_decl(self, data: str) -> None:
        self._add(False)


def _spans(text: str) -> list[tuple[_Token, int]]:
    tokens = _Tokenizer(text).tokens
    return list(zip(tokens, [*(token.start for token in tokens[1:]), len(text)], strict=False))


def _with_attributes_translated(document: Document) -> str:
    text, edits, found = document.text, [], []
    for token, end in _spans(text):
        for attribute in _ATTRIBUTE.finditer(text, token.start, end) if token.attributes else ():
            name, quote = attribute[1].lower(), attribute[2][0] if attribute[2][0] in "\"'" else ""
            value = html.unescape(attribute[2].strip(quote))
            if name in token.attributes and not name.endswith("lang"):
                found.append((attribute, quote or '"', value))
            elif (
                name in token.attributes
                and base(value) == base(document.source_lang)
                and document.source_lang != document.target_lang
            ):
                edits.append((*attribute.span(2), quote + document.target_lang.replace("_", "-") + quote))
    for (attribute, quote, value), translation in zip(
        found, document.translate([value for *_, value in found], Syntax()), strict=True
    ):
        if translation != value:
            escaped = html.escape(translation, quote=False).replace(quote, f"&#{ord(quote)};")
            edits.append((*attribute.span(2), quote + escaped + quote))
    return edited(text, edits)


def translate_page(document: Document) -> str:
    text, runs = _with_attributes_translated(document), []
    for is_inline, group in groupby(_spans(text), key=lambda span: span[0].is_inline):
        spans = list(group)
        if is_inline and any(token.is_text and text[token.start : end].strip() for token, end in spans):
            raw = text[spans[0][0].start : spans[-1][1]]
            # In HTML a line break is only a space.
            line = "".join(
                re.sub(r"[ \t\r\n]+", " ", text[token.start : end]) if token.is_text else text[token.start : end]
                for token, end in spans
            )
            start, end = (
                spans[0][0].start + len(raw) - len(raw.lstrip(" \t\r\n")),
                spans[-1][1] - len(raw) + len(raw.rstrip(" \t\r\n")),
            )
            runs.append((start, end, line.strip(" ")))
    translations = document.translate([line for *_, line in runs], Syntax(Format.HTML))
    edits: list[Edit] = [
        (start, end, new) for (start, end, old), new in zip(runs, translations, strict=True) if new != old
    ]
    return edited(text, edits)


FORMAT = DocumentFormat(
    (".html", ".htm", ".xhtml"), translate_page, r"""(?i)<meta[^>]*charset=["']?([\w-]+)""", has_references=True
)
