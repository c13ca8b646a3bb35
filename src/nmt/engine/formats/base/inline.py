"""The inline codes of TMX and XLIFF: what each one stands for in the text of a segment."""

import html
import re
import zlib
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import Any

from nmt.engine.formats.base.markup import escaped, local_name, serialised, tags_of
from nmt.engine.formats.base.request import Request
from nmt.engine.text.segment import Code, Kind, Parts, joined, plain, spelt

_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
# These elements hold the original document's own codes, such as <b>, and no text of the sentence.
_CODES = {*_OPENING, *_CLOSING, "it", "ph", "ut", "x", "cp"}
_PLACEHOLDER = re.compile(
    r"%(\d+\$|\(\w+\))?[-+#0]?[\d.]*[lhz]*[a-zA-Z@]|\$\w+|%\d+|%[A-Z_]+%?|\$\(\w+\)|[$%]?\{[^{}<>\\]*\}|\{\{.*\}\}"
    r"|\{\s*[\w.]+\s*,\s*(plural|select|selectordinal)\s*,.*\}",
    re.DOTALL,
)
# White space, in the spellings of C, RTF, HTML, Word, OpenDocument, InDesign and memoQ.
_SPACE = re.compile(
    r"\s+|nbsp|tab|(\\[ntr])+|\{?\\(line|tab|par|~|emspace|enspace)\s*\}?"
    r"|.*</?(\w+:)?(br|cr|tab|line-break|linebreak|lb|hr|p|li|td|th|tr|div)(\s[^>]*)?/?>.*|<text:s\b[^>]*>",
    re.IGNORECASE | re.DOTALL,
)
_SPACE_TYPES = {"lb", "pb", "cb", "tab", "br", "break", "linebreak", "line-break", "space", "nbsp"}
_ANGULAR_ID = re.compile(r"(INTERPOLATION|PH|ICU)(_\d+)?")
_MEMOQ_VALUE = re.compile(r"""<mq:(?:rxt|ch)\b.*?\bval="([^"]*)".*""", re.DOTALL)


class Inline:
    """Reads the segments of one unit in their order, since an annotation may run over several."""

    def __init__(self, unit: Any = None, is_kept: bool = False) -> None:
        self._data = {} if unit is None else {data.get("id"): data.text for data in unit.iter("{*}data")}
        self._annotations: dict[object, bool] = {None: is_kept}  # those that are open: whether each keeps its text
        self._twins: dict[tuple[str, str], Any] = {}

    def parts(self, element: Any) -> Parts:
        """What is not to be translated is one code."""
        if not len(element) and not self._is_kept:
            return [element.text] if element.text else []
        parts: Parts = []
        for is_kept, items in groupby(self._items(element), lambda item: item[1]):
            run = joined([part for part, _ in items])
            parts += [_as_one_code(run)] if is_kept and run else run
        return parts

    def parts_of_target(self, element: Any, source: Any) -> Parts:
        """A target's codes may leave their meaning to the same codes in its source."""
        reader = Inline()
        reader._data, reader._twins = (
            self._data,
            {(each.tag, each.get("id")): each for each in source.iterfind(".//*[@id]")},
        )
        return reader.parts(element)

    @property
    def _is_kept(self) -> bool:
        return next(reversed(self._annotations.values()))

    def _items(self, element: Any) -> Iterator[tuple[str | Code, bool]]:
        """Each part, and whether it is kept from translation."""
        if element.text:
            yield element.text, self._is_kept
        for child in element:
            if (name := local_name(child)) and not _is_deleted(child):
                yield from self._child_items(child, name)
            if child.tail:
                yield child.tail, self._is_kept

    def _child_items(self, child: Any, name: str) -> Iterator[tuple[str | Code, bool]]:
        was_kept = self._is_kept
        stated = "no" if child.get("mtype") == "protected" else child.get("translate")
        if stated and name in ("mrk", "sm"):
            self._annotations[child.get("id") if name == "sm" else child] = stated == "no"
        is_kept = was_kept or self._is_kept
        if name in _CODES or not (child.text or len(child)):
            yield self._code(child, name), is_kept
        else:
            opening, closing = tags_of(child)
            yield Code(Kind.OPEN, "" if name == "mrk" else f'<g id="{_number(child)}">', "g", True, opening), is_kept
            yield from self._items(child)
            yield Code(Kind.CLOSE, "" if name == "mrk" else "</g>", "g", True, closing), is_kept
        self._annotations.pop(child.get("startRef", "") if name == "em" else child, None)

    def _code(self, element: Any, name: str) -> Code:
        text, native = " " if name == "cp" else self._meaning(element), serialised(element)
        if text == " ":
            return Code(Kind.BREAK, "<br/>", "br", True, native)
        if text:
            return Code(Kind.PLACEHOLDER, text, native=native)
        pair = next((found for key in ("rid", "startRef", "i", "id") if (found := element.get(key))), "")
        if name in _OPENING:
            return Code(Kind.OPEN, f'<g id="{_number(element)}">', pair, True, native)
        if name in _CLOSING:
            return Code(Kind.CLOSE, "</g>", pair, True, native)
        return Code(Kind.PLACEHOLDER, f'<x id="{_number(element)}"/>', "x", True, native)

    def _meaning(self, element: Any) -> str:
        """A placeholder stays, a code for white space becomes a space, and any other code goes."""
        twin = self._twins.get((element.tag, element.get("id")))
        for each in [element] if twin is None else [element, twin]:
            for code in self._spellings(each):
                if local_name(element) in ("ph", "x") and _PLACEHOLDER.fullmatch(code):
                    return code
                if re.fullmatch(r"&#?\w+;", code):
                    return html.unescape(code)
                if _SPACE.fullmatch(code):
                    return " "
            kinds = (each.get(key, "").lower() for key in ("ctype", "type", "subType"))
            if any(kind.removeprefix("x-").removeprefix("xlf:") in _SPACE_TYPES for kind in kinds):
                return " "
        angular = _ANGULAR_ID.fullmatch(element.get("equiv") or element.get("id", ""))
        return f"{{{angular[0]}}}" if angular else ""

    def _spellings(self, element: Any) -> list[str]:
        codes = [
            element.text,
            *map(element.get, ("equiv-text", "equiv", "disp")),
            self._data.get(element.get("dataRef", "")),
        ]
        return [html.unescape(memoq[1]) if (memoq := _MEMOQ_VALUE.fullmatch(code)) else code for code in codes if code]


def _number(element: Any) -> int:
    """The same for a code on both sides. TMX pairs its codes by `x`; its `i` holds only within one segment."""
    return zlib.crc32((element.get("x") or element.get("id") or element.text or "").encode()) % 100_000


def _as_one_code(run: Parts) -> Code:
    """It may move like a word only if it is whole."""
    steps = ((part.kind is Kind.OPEN) - (part.kind is Kind.CLOSE) for part in run if isinstance(part, Code))
    depths = list(accumulate(steps, initial=0))
    kind = Kind.PLACEHOLDER if min(depths) == depths[-1] == 0 else Kind.BOUNDARY
    return Code(kind, plain(run), native=spelt(run, escaped))


def _is_deleted(element: Any) -> bool:
    """Whether Trados or memoQ tracks this element as a deletion."""
    memoq = any(name.endswith("tctype") and value == "del" for name, value in element.attrib.items())
    return memoq or element.get("mtype") == "x-sdl-deleted"


def count_embedded(source: Any, request: Request) -> None:
    """A <sub> is a footnote or an attribute's text inside a code, and no part of the sentence around it."""
    if count := len(source.findall(".//{*}sub")):
        request.skipped["texts inside codes"] += count
