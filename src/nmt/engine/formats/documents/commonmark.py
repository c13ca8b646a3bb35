"""The syntax of Markdown: markdown-it with its plugins, and from a block's inline source to parts."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import regex

from nmt.engine.text.placeholders import TAG
from nmt.engine.text.segment import Code, Kind, Parts, joined
from nmt.engine.text.units import Unit

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

HIDDEN = "\ue000"  # stands for each character of what the parser must not see
TITLE = re.compile(r"""\s(["'(])((?<=")[^"\\]+|(?<=')[^'\\]+|(?<=\()[^()\\]+)["')]\s*\)?\s*$""")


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
def markdown_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # slow to import, and every format is loaded to detect one
    from mdit_py_plugins import admon, container, deflist, dollarmath, footnote, front_matter

    parser = MarkdownIt("commonmark", {"alerts": True, "tasklists": True, "inline_definitions": True}).enable(
        ["table", "strikethrough"]
    )
    parser.disable("text_join").use(front_matter.front_matter_plugin).use(admon.admon_plugin).use(
        deflist.deflist_plugin
    )
    parser.use(container.container_plugin, "any", validate=lambda *_: True)
    parser.use(footnote.footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    parser.use(dollarmath.dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    ruler = parser.inline.ruler
    for name, rule in zip(ruler.get_active_rules(), ruler.getRules(""), strict=True):
        if name != "text":
            ruler.at(name, _traced(rule))
    return parser


@dataclass
class InlineText:
    """A paragraph, a heading or a cell."""

    raw: str
    """As the parser sees it: without the marks of the quotes and lists around it."""
    offsets: list[int]
    """Where each of its characters stands in the file, and where it ends."""
    text: str
    """The file's."""
    kind: str
    """The type of the token that opens it."""
    titles: dict[str, Unit] = field(default_factory=dict)
    """By the end of their link or image."""

    def source(self, start: int, end: int) -> str:
        return "".join("\n" if self.raw[at] == "\n" else self.text[self.offsets[at]] for at in range(start, end))

    def parts(self, references: dict[str, Any]) -> Parts:
        parts: Parts = []
        position, opened = 0, []
        for token in markdown_parser().parseInline(self.raw, references)[0].children or []:
            if "span" not in token.meta or token.type == "text" or token.info == "entity":
                continue
            start, end = token.meta["span"]
            if token.type.startswith("strong"):  # the token is the inner of its two characters
                start, end = (start - 1, end) if token.nesting > 0 else (start, end + 1)
            elif token.type.endswith("break"):
                start = position + len(self.raw[position:start].rstrip(" "))
            parts += self._text(position, start)
            sign, name, position = self.source(start, end), "a" if token.type.startswith("link") else token.tag, end
            if token.type == "softbreak":
                parts.append(" ")
            elif token.type == "hardbreak":
                parts.append(_code(Kind.BREAK, self.text[self.offsets[start] : self.offsets[end]], "br"))
            elif token.type == "html_inline":
                parts.append(sign if regex.fullmatch(TAG, sign) else _code(Kind.MARK, sign, ""))
            elif token.type == "image" and re.fullmatch(r"[^\[\]\\*`]*", label := token.content):
                closing = self._closing(sign[2 + len(label) :], label, name)
                parts += [_code(Kind.OPEN, "![", name), label, closing]
            elif token.nesting > 0 and token.markup != "autolink":
                opened.append(end)
                parts.append(_code(Kind.OPEN, sign, name))
            elif token.nesting < 0:
                parts.append(self._closing(sign, self.source(opened.pop(), start), name))
            else:
                self._note_title(sign if token.type == "image" else "")
                parts.append(_code(Kind.PLACEHOLDER, sign, "x" if token.type == "footnote_ref" else "code"))
        return joined([*parts, *self._text(position, len(self.raw))])

    def _text(self, start: int, end: int) -> Iterator[str | Code]:
        for found in re.compile(f"({HIDDEN}[{HIDDEN}\n]*)|[^{HIDDEN}]+").finditer(self.raw, start, end):
            yield _code(Kind.PLACEHOLDER, self.source(*found.span()), "x") if found[1] else found[0]

    def _closing(self, sign: str, label: str, name: str) -> Code:
        """A link that is found by its own text has to name that text once it is translated."""
        self._note_title(sign)
        return _code(Kind.CLOSE, f"][{label}]" if sign in ("]", "][]") else sign, name)

    def _note_title(self, sign: str) -> None:
        if title := TITLE.search(sign):
            self.titles[sign] = Unit([title[2]], place=title)


def _code(kind: Kind, sign: str, name: str) -> Code:
    return Code(kind, sign, name, is_tag=True, native=sign)


def emphases_in(text: str) -> int:
    tokens = markdown_parser().parseInline(text)[0].children or []
    return sum(token.type in ("em_open", "strong_open", "s_open") for token in tokens)
