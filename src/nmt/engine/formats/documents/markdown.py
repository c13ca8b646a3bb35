"""Markdown: CommonMark with the extensions of GitHub, MkDocs, Docusaurus, Hugo and Jekyll."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from nmt.engine.formats.base.document import Document, Edit, Translations, blanked, edited
from nmt.engine.formats.base.request import Format
from nmt.engine.formats.documents.commonmark import HIDDEN, TITLE, InlineText, emphases_in, markdown_parser
from nmt.engine.formats.documents.pages import Page
from nmt.engine.text import languages
from nmt.engine.text.markup import Platform, Syntax
from nmt.engine.text.segment import Code, Kind, Parts, codes_of, plain, spelt, text_of
from nmt.engine.text.units import Unit
from nmt.system.errors import FileError

if TYPE_CHECKING:
    from markdown_it.token import Token

# Hugo and Jekyll expand their tags before Markdown is read, so the parser must not see them.
_SHORTCODE = r"\{\{[<%](?s:.{0,2000}?)[>%]\}\}|\{%(?s:.{0,2000}?)%\}"
# MyST's labels, kramdown's attributes, MkDocs's keys, and the links of wikis
_EXTENSIONS = r"(?m)^(?:\([\w:.-]+\)=|\{: [^{}\r\n]*\})(?=[ \t]*\r?$)|\+\+\w[\w+-]*\+\+|\[\[\w[^\[\]\r\n]*\]\](?![(\[])"
_CODE_BLOCK = r"(?ms)^[ \t]*\{(?:%-?|\{[<%]) *(highlight|comment)\b.*?(?:end|/)\1 *(?:-?%\}|[>%]\}\})"
_STATEMENT = (  # MDX's, up to the next empty line
    r"""(?m)(?:\A|(?<=\n\n)|(?<=\n\r\n)|(?<=---\n)|(?<=---\r\n))"""
    r"""(?:import\s+(?:[\w*{][^'"]{0,500}?\sfrom\s+)?['"]|export\s+(?:const|let|var|function|class|default|\{))"""
    r"[^\r\n]*(?:\r?\n[^\r\n]+)*"
)
_FENCE = r"(?ms)^[ \t>]*(`{3,}|~{3,}).*?(?:^[ \t>]*\1|\Z)"
_ADDRESS = re.compile(r"""(?m)(?:\]\(\s*<?|^ {0,3}\[[^\]^]+\]:[ \t]*<?|\s(?:src|href)=["'])([^\s()<>"']+)""")
_ADMONITION_TITLE = re.compile(
    r"[ \t]*:{3,}[ \t]*[a-z][\w-]*(?:\[([^\]\r\n]+)\]|[ \t]+([^\s{][^\r\n{]*?)[ \t]*(?=[\r\n]))"
)
_LANGUAGE = re.compile(r"""(?m)^(?:lang|language|locale|languageCode) *[:=] *["']?([\w-]+)""")
_TOML_MATTER = r"(?s)\A\+\+\+[ \t]*\r?\n.*?\n\+\+\+"
_EMPHASES = {"em": "em", "strong": "strong", "s": "del"}
_LITERAL = re.compile(r"[\\*`\[\]<|]|(?<!\w)_|_(?!\w)")
_IN_A_LINE = Syntax(platform=Platform.OTHER)  # which finds its emphasis and its code
_OWN_ID = re.compile(r"\s*\{:? *#[\w-]+[^{}]*\}$")


class Markdown(Document):
    """A unit's place is an `Inline`, the match of a link's title, a span of the front matter, or one of a `Page`."""

    suffixes = (".md", ".markdown")

    @cached_property
    def _pages(self) -> list[tuple[int, Page]]:
        """The blocks of HTML, with their starts."""
        return []

    @cached_property
    def _definitions(self) -> list[Unit]:
        """The titles of links and images that are defined apart."""
        return []

    @cached_property
    def _matter(self) -> list[Unit]:
        return []

    @cached_property
    def _admonitions(self) -> list[Unit]:
        """The titles in lines such as `:::danger[Title]`."""
        return []

    def without_code(self) -> str:
        return blanked(blanked(self.text, _FENCE, " "), r"`[^`\r\n]+`", " ")

    def addresses(self) -> Iterator[tuple[int, int]]:
        return (found.span(1) for found in _ADDRESS.finditer(self.without_code()))

    @cached_property
    def _visible(self) -> str:
        text = blanked(blanked(self.text, _TOML_MATTER, " "), _CODE_BLOCK, " ")
        statements = re.finditer(_STATEMENT, self.without_code()) if "port " in text else ()
        text = edited(text, ((*each.span(), re.sub(r"[^\r\n]", " ", each[0])) for each in statements))
        text = blanked(blanked(text, _SHORTCODE, HIDDEN), _EXTENSIONS, HIDDEN)
        return blanked(text, f"(?m)^[ \t]*{HIDDEN}[{HIDDEN} \t\r]*$", " ")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", self.text)))]

    def read(self) -> Iterator[Unit]:
        references: dict[str, Any] = {}
        tokens, cursor = markdown_parser().parse(self._visible, references), 0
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
            elif token.type == "container_any_open" and token.map:
                if title := _ADMONITION_TITLE.match(self.text, self._line_starts[token.map[0]]):
                    span = title.span(title.lastindex or 0)
                    self._admonitions.append(Unit([self.text[slice(*span)]], syntax=_IN_A_LINE, place=span))
                    yield self._admonitions[-1]
            elif token.type == "definition" and token.map and token.meta["title"]:
                start, end = (self._line_starts[line] for line in token.map)
                if title := TITLE.search(self.text, start, end):
                    self._definitions.append(Unit([title[2]], place=title))
                    yield self._definitions[-1]

    def _is_written(self, token: "Token", before: "Token") -> bool:
        """The parser makes up a title for an alert, and for an admonition that has none."""
        if before.type == "admonition_title_open" and token.map:
            start, end = (self._line_starts[line] for line in token.map)
            return not self.text[start:end].strip().lower().endswith(before.markup.lower())
        return before.type != "alert_title_open"

    def _front_matter(self, tokens: list["Token"]) -> list[Unit]:
        from nmt.engine.formats.documents.front_matter import toml_values, yaml_values

        start, values = self._line_starts[1], []
        if toml := re.match(_TOML_MATTER, self.text):
            values = list(toml_values(self.text[start : toml.end()]))
        elif tokens and tokens[0].type == "front_matter" and tokens[0].map:
            values = list(yaml_values(self.text[start : self._line_starts[tokens[0].map[1] - 1]]))
        self._matter.extend(Unit([text], place=(start + first, start + last)) for first, last, text in values)
        return self._matter

    def _located(self, token: "Token", kind: str, cursor: int) -> InlineText:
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
                raise FileError(self.name, number + 1, "this line has a character that Markdown forbids. Remove it.")
            offsets += range(start, start + len(line) + 1)
        return InlineText("\n".join(lines), offsets, self.text, kind)

    @cached_property
    def _inner_spans(self) -> dict[Unit, tuple[int, int]]:
        """A title inside a paragraph has the paragraph's."""
        inlines = [unit for unit in self.units if isinstance(unit.place, InlineText)]
        spans = {unit: (unit.place.offsets[0], unit.place.offsets[-1]) for unit in inlines}
        spans |= {title: spans[unit] for unit in inlines for title in unit.place.titles.values()}
        spans |= {unit: unit.place.span(2) for unit in self._definitions}
        for offset, page in self._pages:
            spans |= {unit: (offset + page.span(unit)[0], offset + page.span(unit)[1]) for unit in page.units}
        return spans

    def span(self, unit: Unit) -> tuple[int, int]:
        return self._inner_spans.get(unit) or super().span(unit)

    def escape(self, text: str, unit: Unit) -> str:
        """A sign that Markdown would act on is escaped, unless the source has it as plain text too."""
        prose = "".join(part for part in unit.source if isinstance(part, str))
        return _LITERAL.sub(
            lambda sign: sign[0] if sign[0] in prose else f"\\{sign[0]}", re.sub(r"\s*[\r\n]\s*", " ", text)
        )

    def _language_edits(self) -> Iterator[Edit]:
        matter = re.match(rf"{_TOML_MATTER}|\A---[ \t]*\r?\n.*?\n---", self.text)
        for found in _LANGUAGE.finditer(self.text, 0, matter.end() if matter else 0):
            if languages.match(found[1], self.source_lang) and self.source_lang != self.target_lang:
                yield *found.span(1), self.target_lang.replace("_", "-")

    def edits(self, translations: Translations) -> Iterator[Edit]:
        from nmt.engine.formats.documents.front_matter import spelt_value

        for unit in self._matter:
            if (text := text_of(translations[unit].parts)) != text_of(unit.source):
                yield unit.place[0], unit.place[1], spelt_value(text, self.text[slice(*unit.place)])
        yield from self._language_edits()
        for unit in self._admonitions:
            yield unit.place[0], unit.place[1], " ".join(text_of(translations[unit].parts).split())
        for unit in self._definitions:
            yield unit.place.start(2), unit.place.end(2), _title(unit, translations)
        for offset, page in self._pages:
            for start, end, text in page.edits({unit: translations[unit] for unit in page.units}):
                yield offset + start, offset + end, text
        linked = {unquote(each) for each in re.findall(r"""(?:\]\(|\]: *|href=["'])#([^\s)"']+)""", self.text)}
        slugs: Counter[str] = Counter()
        for unit in (each for each in self.units if isinstance(each.place, InlineText)):
            inline, anchor = unit.place, ""
            if inline.kind == "heading_open":
                slug = _slug(unit.source)
                own, slugs[slug] = f"{slug}-{slugs[slug]}" if slugs[slug] else slug, slugs[slug] + 1
                anchor = f' <a id="{own}"></a>' if own in linked else ""  # so that links to the old heading still work
            parts = [_with_title(part, inline, translations) for part in translations[unit].parts]
            if (text := self.written(parts, unit)) != (source := self.written(unit.source, unit)):
                # Markdown's signs are no emphasis inside a word or beside some punctuation, but HTML's tags are.
                if any(code.name in _EMPHASES for code in codes_of(parts)) and emphases_in(text) != emphases_in(source):
                    text = self.written(list(map(_as_html, parts)), unit)
                if inline.kind not in ("td_open", "th_open"):  # what would start a list, a quote or a heading
                    text = re.sub(r"^(\d+(?=[.)] )|(?=[#>+-] ))", r"\1\\", text)
                yield inline.offsets[0], inline.offsets[-1], text + anchor


def _slug(heading: Parts) -> str:
    """As GitHub makes it."""
    words = "".join(part.text if isinstance(part, Code) and part.name == "code" else plain([part]) for part in heading)
    return re.sub(r"[^\w -]", "", words.strip().lower()).replace(" ", "-")


def _with_title(part: str | Code, inline: InlineText, translations: Translations) -> str | Code:
    if not (isinstance(part, Code) and (unit := inline.titles.get(part.text))):
        return part
    start, end = unit.place.span(2)
    return replace(part, native=part.text[:start] + _title(unit, translations) + part.text[end:])


def _title(unit: Unit, translations: Translations) -> str:
    signs = "()" if unit.place[1] == "(" else unit.place[1]
    return spelt(translations[unit].parts, lambda text: re.sub(rf"[\\{signs}]", r"\\\g<0>", text))


def _as_html(part: str | Code) -> str | Code:
    if isinstance(part, Code) and part.native and part.name in _EMPHASES:
        return replace(part, native=f"<{'/' if part.kind is Kind.CLOSE else ''}{_EMPHASES[part.name]}>")
    return part


FORMATS = (Format("markdown", document=Markdown, has_pairs=False),)
