"""HTML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from html.parser import HTMLParser
from itertools import accumulate, groupby

from nmt.engine.formats.base.document import ATTRIBUTE, Document, Edit, Translations, blanked, edited, with_attributes
from nmt.engine.formats.base.request import Format as FileFormat
from nmt.engine.text import languages
from nmt.engine.text.markup import BLOCK_ELEMENTS, OPAQUE_ELEMENTS, TEMPLATE_CODE, VOID_ELEMENTS, Format, Syntax
from nmt.engine.text.segment import Code, Parts, text_of
from nmt.engine.text.units import Unit

_HTML = Syntax(Format.HTML)
_TEXT_ATTRIBUTES = {"title", "alt", "placeholder", "label", "summary", "abbr", "aria-label", "aria-description"}
_TEXT_METAS = {"description", "keywords", "og:title", "og:description", "twitter:title", "twitter:description"}
_ENDED_BY_THEIR_LIKE = {"p", "li", "dt", "dd", "td", "th", "tr", "option"}
_INLINE_CODE = {"code", "kbd", "samp", "var"}
_SPACES = " \t\r\n"


@dataclass
class _Token:
    start: int
    is_inline: bool
    """Whether it belongs to a run of text."""
    is_text: bool = False
    tag: str = ""
    """For a start tag whose attributes may change."""
    attributes: frozenset[str] = frozenset()
    """Those that are to be translated."""
    end: int = 0


class _Tokenizer(HTMLParser):
    """Notes where each token starts, so that the page can be edited instead of being written anew."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self._open: list[tuple[str, bool]] = []  # each open element, and whether its content stays as it is
        self._is_in_run, self._kept_from = False, 0  # for the outermost such element, and its first token
        self.tokens: list[_Token] = []
        self.feed(text)
        self.close()
        for token, end in zip(self.tokens, [*(each.start for each in self.tokens[1:]), len(text)], strict=False):
            token.end = end

    @property
    def _is_kept(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def _add(self, is_inline: bool, is_text: bool = False) -> _Token:
        line, column = self.getpos()
        is_inline, is_text = (self._is_in_run, False) if self._is_kept else (is_inline, is_text)
        self.tokens.append(_Token(self._line_starts[line - 1] + column, is_inline, is_text))
        return self.tokens[-1]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        last = self._open[-1][0] if self._open else ""
        if last == tag in _ENDED_BY_THEIR_LIKE or (last == "p" and tag in BLOCK_ELEMENTS):
            self._open.pop()
        values, was_kept = {name: (value or "").lower() for name, value in attrs}, self._is_kept
        is_marked = values.get("translate") == "no" or "notranslate" in values.get("class", "").split()
        is_inline = tag not in BLOCK_ELEMENTS and (tag not in OPAQUE_ELEMENTS or tag in _INLINE_CODE)
        token, is_exception = self._add(is_inline), values.get("translate") == "yes"
        if is_exception or not (was_kept or is_marked):
            token.tag, token.attributes = tag, _attributes_to_translate(tag, values)
        if tag in VOID_ELEMENTS | {"br", "hr", "meta", "link"}:
            return
        if not was_kept and not any(is_kept for _, is_kept in self._open[-200:]):
            self._is_in_run, self._kept_from = is_inline, len(self.tokens) - 1
        elif is_exception:  # its text is a run of its own, so what is kept around it cannot be part of one
            for each in self.tokens[self._kept_from :]:
                each.is_inline = False
            self._is_in_run, self._kept_from = False, len(self.tokens)
        self._open.append((tag, not is_exception and (was_kept or is_marked or tag in OPAQUE_ELEMENTS)))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if self._open and self._open[-1][0] == tag:
            self._open.pop()

    def handle_endtag(self, tag: str) -> None:
        names = [name for name, _ in self._open[-200:]]
        depth = len(self._open) - 1 - names[::-1].index(tag) if tag in names else len(self._open)
        del self._open[depth + 1 :]
        is_inside_kept = depth > 0 and self._open[depth - 1][1]
        self._add(tag not in BLOCK_ELEMENTS and not is_inside_kept)
        del self._open[depth:]

    def handle_data(self, data: str) -> None:
        self._add(True, is_text=True)

    def handle_comment(self, data: str) -> None:
        self._add(True)

    def handle_decl(self, decl: str) -> None:
        self._add(False)

    handle_pi = unknown_decl = handle_decl  # type: ignore[assignment]


def _attributes_to_translate(tag: str, values: dict[str, str]) -> frozenset[str]:
    if tag == "meta" and values.get("name", values.get("property")) in _TEXT_METAS:
        return frozenset({"content"})
    # A form posts the value of a submit button that has a name.
    if tag == "input" and values.get("type") in ("button", "reset", *([] if values.get("name") else ["submit"])):
        return frozenset({"value", *_TEXT_ATTRIBUTES})
    return frozenset(_TEXT_ATTRIBUTES)


class Page(Document):
    """A run of text has its span as its place, and an attribute its match."""

    suffixes = (".html", ".htm", ".xhtml")
    declaration = r"""(?i)<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)"""
    has_references = True

    @cached_property
    def _visible(self) -> str:
        return blanked(self.text, TEMPLATE_CODE, "_")

    @cached_property
    def _tokens(self) -> list[_Token]:
        return _Tokenizer(self._visible).tokens

    def _attributes(self, token: _Token) -> Iterator[re.Match[str]]:
        return ATTRIBUTE.finditer(self._visible, token.start, token.end if token.tag else token.start)

    def read(self) -> Iterator[Unit]:
        for token in self._tokens:
            for attribute in (each for each in self._attributes(token) if each[1].lower() in token.attributes):
                value = self.text[slice(*attribute.span(2))]
                yield Unit.of(value[1:-1] if value[0] in "\"'" else value, _HTML, attribute)
        for is_inline, group in groupby(self._tokens, lambda token: token.is_inline):
            run = list(group)
            if is_inline and any(token.is_text and self.text[token.start : token.end].strip() for token in run):
                raw = self.text[run[0].start : run[-1].end]
                start = run[0].start + len(raw) - len(raw.lstrip(_SPACES))
                unit = Unit.of(raw.strip(_SPACES), _HTML, (start, start + len(raw.strip(_SPACES))))
                # In HTML a line break is only a space.
                unit.source = [
                    re.sub(f"[{_SPACES}]+", " ", part) if isinstance(part, str) else part for part in unit.source
                ]
                yield unit

    def span(self, unit: Unit) -> tuple[int, int]:
        return unit.place.span(2) if isinstance(unit.place, re.Match) else super().span(unit)

    def addresses(self) -> Iterator[tuple[int, int]]:
        for token in self._tokens:
            for attribute in self._attributes(token):
                if attribute[1].lower() in ("src", "href", "poster"):
                    is_quoted = attribute[2][0] in "\"'"
                    yield attribute.start(2) + is_quoted, attribute.end(2) - is_quoted

    def written(self, parts: Parts, unit: Unit) -> str:
        return _HTML.render(parts, unit.markup[0] or text_of(unit.source))

    def edits(self, translations: Translations) -> Iterator[Edit]:
        tags = self._changed_tags(translations)
        renewed = {self.text[start:end]: tag for (start, end), tag in tags.items()}
        runs: list[Edit] = []
        for unit, outcome in translations.items():
            if isinstance(unit.place, tuple):
                parts = [_renewed(part, renewed) for part in outcome.parts]
                if (text := self.written(parts, unit)) != self.written(unit.source, unit):
                    runs.append((unit.place[0], unit.place[1], text))
        position = 0
        for edit in sorted(
            [*runs, *((*span, tag) for span, tag in tags.items())], key=lambda each: (each[0], -each[1])
        ):
            if edit[0] >= position:  # a run has the tags inside it already
                yield edit
                position = edit[1]
        if runs or self.source_lang != self.target_lang:
            yield from self._charset()

    def _changed_tags(self, translations: Translations) -> dict[tuple[int, int], str]:
        values = {}
        for unit, outcome in translations.items():
            if isinstance(unit.place, re.Match) and text_of(outcome.parts) != text_of(unit.source):
                quote = "'" if unit.place[2][0] == "'" else '"'
                text = self.written(outcome.parts, unit)
                text = re.sub(f"({TEMPLATE_CODE})|{quote}", lambda found: found[1] or f"&#{ord(found[0])};", text)
                values[unit.place.start()] = quote + text + quote
        tags, language = {}, self.target_lang.replace("_", "-")
        for token in (each for each in self._tokens if each.tag):
            edits = []
            for attribute in self._attributes(token):
                span, value = (
                    (attribute.start(2) - token.start, attribute.end(2) - token.start),
                    attribute[2].strip("\"'"),
                )
                if attribute.start() in values:
                    edits.append((*span, values[attribute.start()]))
                elif attribute[1].lower() in ("lang", "xml:lang") and self._is_to_replace(value):
                    edits.append((*span, attribute[2].replace(value, language)))
            tag = edited(self.text[token.start : token.end], edits)
            if self._turns and (token.tag == "html" or (token.tag == "body" and re.search(r"\sdir\s*=", tag))):
                tag = with_attributes(tag, {"dir": "rtl" if languages.is_right_to_left(language) else "ltr"})
            if tag != self.text[token.start : token.end]:
                tags[token.start, token.end] = tag
        return tags

    def _is_to_replace(self, language: str) -> bool:
        return languages.base(language) == languages.base(self.source_lang) and self.source_lang != self.target_lang

    @property
    def _turns(self) -> bool:
        return languages.is_right_to_left(self.source_lang) != languages.is_right_to_left(self.target_lang)

    def _charset(self) -> Iterator[Edit]:
        """A whole page that states none would be shown in the browser's guess."""
        if re.search(self.declaration, self.text) or self.encoding.startswith(("utf-16", "utf-32")):
            return
        ends = {token.tag: token.end for token in reversed(self._tokens)}
        doctype = re.match(r"(?i)\s*<!doctype html[^>]*>", self.text)
        if place := ends.get("head") or ends.get("html") or (doctype and doctype.end()):
            yield place, place, f'<meta charset="{self.encoding.replace("cp1252", "windows-1252")}"/>'


def _renewed(part: str | Code, tags: dict[str, str]) -> str | Code:
    """A tag with its attributes translated. The code may be a whole element, as <code title="..">..</code> is."""
    if isinstance(part, Code) and part.is_tag and part.native:
        tag = re.match(r"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""", part.native)
        if tag and tag[0] in tags:
            return replace(part, native=tags[tag[0]] + part.native[tag.end() :])
    return part


FORMATS = (FileFormat("html", document=Page, has_pairs=False),)
