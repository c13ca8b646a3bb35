"""Markdown: CommonMark with GitHub's tables and strikethrough."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from nmt.documents.document import Document, DocumentFormat, Edit, edited
from nmt.documents.pages import translate_page
from nmt.system.errors import NmtError
from nmt.text.markup import Format, Syntax

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n.*?\n(\1|\.\.\.)[ \t]*(\r?\n|$)", re.DOTALL)
# Footnotes, alerts, task boxes and the ids of headings.
_SYNTAX = Syntax(Format.HTML, patterns=(r"\[[\^!][\w-]+\]:?", r"^\[[ xX]\]", r"\{#[\w-]+\}"))
_OWN_TAG = re.compile(r"<(/?)(?:md|code |br )(\d+)(?:></code|/)?>")
_LITERAL = re.compile(r"[\\*`\[\]<|]|(?<!\w)_|_(?!\w)")


def _traced(rule: Callable[[Any, bool], bool]) -> Callable[[Any, bool], bool]:
    """markdown-it keeps no offsets inside a block, so each rule notes where the tokens that it made stand."""

    def run(state: Any, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens) + bool(state.pending)
        if not rule(state, silent):
            return False
        made = [] if silent else state.tokens[count:]
        if made and made[0].type == "link_open" and made[0].markup != "autolink":
            label_end = state.md.helpers.parseLinkLabel(state, start, True)
            made[0].meta["span"], made[-1].meta["span"] = (start, start + 1), (label_end, state.pos)
        elif made and made[0].type == "text":  # delimiters, which may yet turn out to be emphasis
            position = start
            for token in made:
                token.meta["span"], position = (position, position + len(token.content)), position + len(token.content)
        elif made:
            made[0].meta["span"] = start, state.pos
        return True

    return run


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("text_join")
    ruler = parser.inline.ruler
    for name, rule in zip(ruler.get_active_rules(), ruler.getRules(""), strict=True):
        if name != "text":
            ruler.at(name, _traced(rule))
    return parser


@dataclass
class _Inline:
    """A paragraph, a heading or a cell, as a line of HTML in which numbered tags stand for Markdown's signs."""

    start: int
    end: int
    is_cell: bool
    line: str = ""
    prose: str = ""
    signs: dict[tuple[str, str], str] = field(default_factory=dict)

    def read(self, raw: str, offsets: list[int], source: str, references: dict[str, Any]) -> None:
        """`offsets` has the place in `source` of each character of `raw`."""
        position, opened = 0, []
        for token in _parser().parseInline(raw, references)[0].children or []:
            if "span" not in token.meta or token.type == "text":
                continue
            start, end = token.meta["span"]
            if token.type.startswith("strong"):  # the token is the inner of its two characters
                start, end = (start - 1, end) if token.nesting > 0 else (start, end + 1)
            self._add_text(raw[position:start].rstrip(" ") if token.type.endswith("break") else raw[position:start])
            sign, number, before, position = raw[start:end], str(len(self.signs)), position, end
            if token.type == "softbreak":
                self.line += " "
            elif token.type == "hardbreak":
                first = before + len(raw[before:start].rstrip(" "))
                self.signs["", number] = source[offsets[first] : offsets[end]]
                self.line += f"<br {number}/>"
            elif token.type == "html_inline":
                self.line += sign
            elif token.info == "entity":
                self._add_text(token.content)
            elif token.type == "image" and re.fullmatch(r"[^\[\]\\*`]+", token.content):
                self.signs |= {
                    ("", number): "![",
                    ("/", number): _closing(sign[2 + len(token.content) :], token.content),
                }
                self.line += f"<md{number}>{html.escape(token.content, quote=False)}</md{number}>"
            elif token.nesting > 0 and token.markup != "autolink":
                opened.append((number, end))
                self.signs["", number] = sign
                self.line += f"<md{number}>"
            elif token.nesting < 0:
                number, label_start = opened.pop()
                self.signs["/", number] = _closing(sign, raw[label_start:start])
                self.line += f"</md{number}>"
            else:
                self.signs["", number] = sign
                self.line += f"<code {number}></code>"
        self._add_text(raw[position:])

    def _add_text(self, text: str) -> None:
        self.line += html.escape(text, quote=False)
        self.prose += text

    def written(self, translation: str) -> str:
        """A sign that Markdown would act on is escaped, unless the source has it as plain text too."""
        pieces = []
        for piece in re.split(r"(<code \d+></code>|<[^<>]*>)", translation):
            if own := _OWN_TAG.fullmatch(piece):
                pieces.append(self.signs[own[1], own[2]])
            elif piece.startswith("<"):
                pieces.append(piece)
            else:
                pieces.append(
                    _LITERAL.sub(lambda sign: "\\" * (sign[0] not in self.prose) + sign[0], html.unescape(piece))
                )
        text = "".join(pieces)
        return (
            text
            if self.is_cell
            else re.sub(r"^(\d+)([.)] )|^()([#>+-] )", lambda start: f"{start[1] or ''}\\{start[2] or start[4]}", text)
        )


def _closing(sign: str, label: str) -> str:
    """A link that is found by its own text has to name that text once it is translated."""
    return f"][{label}]" if sign in ("]", "][]") else sign


def _located(token: Token, text: str, line_starts: list[int], cursor: int, is_cell: bool) -> tuple[str, list[int]]:
    """A block's inline source without the marks of the quotes and lists around it, and where each character stands."""
    assert token.map
    raw = ""
    offsets: list[int] = []
    for number, line in enumerate(token.content.replace("|", "\\|" if is_cell else "|").split("\n"), token.map[0]):
        line = line.lstrip()
        start = text.find(line, max(cursor, line_starts[number]), line_starts[number + 1])
        start = start if is_cell else text.rfind(line, line_starts[number], line_starts[number + 1])
        if start < 0:
            raise LookupError(number + 1)
        raw += f"{line}\n"
        offsets += range(start, start + len(line) + 1)
    return raw[:-1], offsets


def translate_markdown(document: Document) -> str:
    text = document.text
    references: dict[str, Any] = {}
    matter = _FRONT_MATTER.match(text)
    body = re.sub(r"[^\r\n]", " ", matter[0]) + text[matter.end() :] if matter else text
    line_starts = [0, *accumulate(map(len, re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", text)))]
    tokens, inlines, cursor = _parser().parse(body, references), [], 0
    edits: list[Edit] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "html_block" and token.map and not token.level:
            start, end = line_starts[token.map[0]], line_starts[token.map[1]]
            edits.append((start, end, translate_page(replace(document, text=text[start:end]))))
        elif token.type == "inline" and token.content and before:
            is_cell = before.type in ("td_open", "th_open")
            try:
                raw, offsets = _located(token, text, line_starts, cursor, is_cell)
            except LookupError as error:
                raise NmtError(
                    f"{document.name}:{error}: this line has a character that Markdown forbids. Remove it."
                ) from None
            inlines.append(_Inline(offsets[0], cursor := offsets[-1], is_cell))
            inlines[-1].read(raw, offsets, text, references)
    for inline, translation in zip(inlines, document.translate([each.line for each in inlines], _SYNTAX), strict=True):
        edits += [(inline.start, inline.end, inline.written(translation))] if translation != inline.line else []
    return edited(text, edits)


FORMAT = DocumentFormat((".md", ".markdown"), translate_markdown)
