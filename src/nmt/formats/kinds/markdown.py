"""Markdown: CommonMark with the extensions of GitHub, MkDocs, Docusaurus, Hugo and Jekyll."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import regex

from nmt.formats.document import Document, Edit, Translations, blanked
from nmt.formats.kinds.pages import Page
from nmt.system.errors import NmtError
from nmt.text.placeholders import TAG
from nmt.text.segment import Code, Kind, Parts, joined, plain, spelt, text_of
from nmt.text.units import Unit

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Hugo and Jekyll expand their tags before Markdown is read, so the parser must not see them.
_SHORTCODE = r"\{\{[<%](?s:.{0,2000}?)[>%]\}\}|\{%(?s:.{0,2000}?)%\}"
_CODE_BLOCK = r"(?ms)^[ \t]*\{(?:%-?|\{[<%]) *(highlight|comment)\b.*?(?:end|/)\1 *(?:-?%\}|[>%]\}\})"
_HIDDEN = "\ue000"
_TOML_MATTER = r"(?s)\A\+\+\+[ \t]*\r?\n.*?\n\+\+\+"
_LITERAL = re.compile(r"[\\*`\[\]<|]|(?<!\w)_|_(?!\w)")
_TITLE = re.compile(r"""\s(["'])((?:(?!\1)[^\\])+)\1\s*\)$""")
_OWN_ID = re.compile(r"\s*\{:? *#[\w-]+[^{}]*\}$")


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
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # slow to import, and every format is loaded to detect one
    from mdit_py_plugins import admon, container, deflist, dollarmath, footnote, front_matter

    parser = MarkdownIt("commonmark", {"alerts": True, "tasklists": True}).enable(["table", "strikethrough"])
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
class _Inline:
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
        for token in _parser().parseInline(self.raw, references)[0].children or []:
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
                parts.append(_code(Kind.PLACEHOLDER, sign, "x" if token.type == "footnote_ref" else "code"))
        return joined([*parts, *self._text(position, len(self.raw))])

    def _text(self, start: int, end: int) -> Iterator[str | Code]:
        for found in re.compile(f"({_HIDDEN}[{_HIDDEN}\n]*)|[^{_HIDDEN}]+").finditer(self.raw, start, end):
            yield _code(Kind.PLACEHOLDER, self.source(*found.span()), "x") if found[1] else found[0]

    def _closing(self, sign: str, label: str, name: str) -> Code:
        """A link that is found by its own text has to name that text once it is translated."""
        if title := _TITLE.search(sign):
            self.titles[sign] = Unit([title[2]], place=title)
        return _code(Kind.CLOSE, f"][{label}]" if sign in ("]", "][]") else sign, name)


def _code(kind: Kind, sign: str, name: str) -> Code:
    return Code(kind, sign, name, is_tag=True, native=sign)


class Markdown(Document):
    """A unit's place is an `_Inline`, the match of a link's title, a span of the front matter, or one of a `Page`."""

    suffixes = (".md", ".markdown")

    @cached_property
    def _pages(self) -> list[tuple[int, Page]]:
        """The blocks of HTML, with their starts."""
        return []

    @cached_property
    def _matter(self) -> list[Unit]:
        return []

    @cached_property
    def _visible(self) -> str:
        text = blanked(blanked(self.text, _TOML_MATTER, " "), _CODE_BLOCK, " ")
        return blanked(blanked(text, _SHORTCODE, _HIDDEN), f"(?m)^[ \t]*{_HIDDEN}[{_HIDDEN} \t\r]*$", " ")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", self.text)))]

    def read(self) -> Iterator[Unit]:
        references: dict[str, Any] = {}
        tokens, cursor = _parser().parse(self._visible, references), 0
        yield from self._front_matter(tokens)
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.type == "html_block" and token.map and not token.level:
                start, end = (self._line_starts[line] for line in token.map)
                self._pages.append((start, Page(self.name, self.text[start:end], self.source_lang, self.target_lang)))
                yield from self._pages[-1][1].units
            elif token.type == "inline" and token.content and before and self._is_written(token, before):
                inline = self._located(token, before.type, cursor)
                parts, cursor = inline.parts(references), inline.offsets[-1]
                markup = inline.source(0, len(inline.raw)).replace("\n", " ")
                has_codes = any(isinstance(part, Code) for part in parts)
                yield Unit(parts, markup=(markup if has_codes else "", ""), place=inline)
                yield from inline.titles.values()

    def _is_written(self, token: "Token", before: "Token") -> bool:
        """The parser makes up a title for an alert, and for an admonition that has none."""
        if before.type == "admonition_title_open" and token.map:
            start, end = (self._line_starts[line] for line in token.map)
            return not self.text[start:end].strip().lower().endswith(before.markup.lower())
        return before.type != "alert_title_open"

    def _front_matter(self, tokens: list["Token"]) -> list[Unit]:
        from nmt.formats.front_matter import toml_values, yaml_values

        start, values = self._line_starts[1], []
        if toml := re.match(_TOML_MATTER, self.text):
            values = list(toml_values(self.text[start : toml.end()]))
        elif tokens and tokens[0].type == "front_matter" and tokens[0].map:
            values = list(yaml_values(self.text[start : self._line_starts[tokens[0].map[1] - 1]]))
        self._matter.extend(Unit([text], place=(start + first, start + last)) for first, last, text in values)
        return self._matter

    def _located(self, token: "Token", kind: str, cursor: int) -> _Inline:
        assert token.map
        is_cell = kind in ("td_open", "th_open")
        content = _OWN_ID.sub("", token.content) if kind == "heading_open" else token.content
        lines = [line.lstrip() for line in content.replace("|", "\\|" if is_cell else "|").split("\n")]
        offsets: list[int] = []
        for number, line in enumerate(lines, token.map[0]):
            first, last = self._line_starts[number : number + 2]
            is_first = is_cell or content != token.content
            start = (
                self._visible.find(line, max(cursor, first), last)
                if is_first
                else self._visible.rfind(line, first, last)
            )
            if start < 0:
                raise NmtError(f"{self.name}:{number + 1}: this line has a character that Markdown forbids. Remove it.")
            offsets += range(start, start + len(line) + 1)
        return _Inline("\n".join(lines), offsets, self.text, kind)

    def escape(self, text: str, unit: Unit) -> str:
        """A sign that Markdown would act on is escaped, unless the source has it as plain text too."""
        prose = "".join(part for part in unit.source if isinstance(part, str))
        return _LITERAL.sub(
            lambda sign: sign[0] if sign[0] in prose else f"\\{sign[0]}", re.sub(r"\s*[\r\n]\s*", " ", text)
        )

    def edits(self, translations: Translations) -> Iterator[Edit]:
        from nmt.formats.front_matter import spelt_value

        for unit in self._matter:
            if (text := text_of(translations[unit].parts)) != text_of(unit.source):
                yield unit.place[0], unit.place[1], spelt_value(text, self.text[slice(*unit.place)])
        for offset, page in self._pages:
            for start, end, text in page.edits({unit: translations[unit] for unit in page.units}):
                yield offset + start, offset + end, text
        linked = {unquote(each) for each in re.findall(r"""(?:\]\(|\]: *|href=["'])#([^\s)"']+)""", self.text)}
        slugs: Counter[str] = Counter()
        for unit in (each for each in self.units if isinstance(each.place, _Inline)):
            inline, anchor = unit.place, ""
            if inline.kind == "heading_open":
                slug = _slug(unit.source)
                own, slugs[slug] = f"{slug}-{slugs[slug]}" if slugs[slug] else slug, slugs[slug] + 1
                anchor = f' <a id="{own}"></a>' if own in linked else ""  # so that links to the old heading still work
            text = self.written([_with_title(part, inline, translations) for part in translations[unit].parts], unit)
            if text != self.written(unit.source, unit):
                if inline.kind not in ("td_open", "th_open"):  # what would start a list, a quote or a heading
                    text = re.sub(r"^(\d+(?=[.)] )|(?=[#>+-] ))", r"\1\\", text)
                yield inline.offsets[0], inline.offsets[-1], text + anchor


def _slug(heading: Parts) -> str:
    """As GitHub makes it."""
    words = "".join(part.text if isinstance(part, Code) and part.name == "code" else plain([part]) for part in heading)
    return re.sub(r"[^\w -]", "", words.strip().lower()).replace(" ", "-")


def _with_title(part: str | Code, inline: _Inline, translations: Translations) -> str | Code:
    if not (isinstance(part, Code) and (unit := inline.titles.get(part.text))):
        return part
    title = unit.place
    text = spelt(translations[unit].parts, lambda text: re.sub(rf"[\\{title[1]}]", r"\\\g<0>", text))
    return replace(part, native=part.text[: title.start(2)] + text + part.text[title.end(2) :])


DOCUMENT = Markdown
