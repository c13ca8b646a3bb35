"""The inline codes of TMX and XLIFF: what each one stands for in the text of a segment."""

import html
import re
import zlib
from functools import lru_cache
from typing import Any

from nmt.formats.markup import local_name
from nmt.formats.request import Request, Tagged

# These elements hold the original document's own codes, such as <b>, and no text of the sentence.
CODES = {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"}
_PLACEHOLDER = re.compile(
    r"%(\d+\$|\(\w+\))?[-+#0]?[\d.]*[lhz]*[a-zA-Z@]|\$\w+|%\d+|%[A-Z_]+%?|\$\(\w+\)|[$%]?\{[^{}<>\\]*\}|\{\{.*\}\}"
    r"|\{\s*[\w.]+\s*,\s*(plural|select|selectordinal)\s*,.*\}",
    re.DOTALL,
)
# White space, in the spellings of C, RTF, HTML, Word, OpenDocument and InDesign.
_SPACE = re.compile(
    r"\s+|(\\[ntr])+|\{?\\(line|tab|par|~|emspace|enspace)\s*\}?"
    r"|.*</?(\w+:)?(br|cr|tab|line-break|linebreak|lb|hr|p|li|td|th|tr|div)(\s[^>]*)?/?>.*|<text:s\b[^>]*>",
    re.IGNORECASE | re.DOTALL,
)
_SPACE_TYPES = {"lb", "pb", "cb", "tab", "br", "break", "linebreak", "line-break", "space", "nbsp"}
_ANGULAR_ID = re.compile(r"(INTERPOLATION|PH|ICU)(_\d+)?")
_MEMOQ_VALUE = re.compile(r"""<mq:(?:rxt|ch)\b.*?\bval="([^"]*)".*""", re.DOTALL)


def is_deleted(element: Any) -> bool:
    """Whether Trados or memoQ tracks this element as a deletion."""
    memoq = any(name.endswith("tctype") and value == "del" for name, value in element.attrib.items())
    return memoq or element.get("mtype") == "x-sdl-deleted"


def segment_text(element: Any, source: Any = None) -> str:
    """The text of a segment. A target's codes may leave their meaning to the same codes in its `source`."""
    if not len(element):
        return str(element.text or "")
    twins = {} if source is None else {(each.tag, each.get("id")): each for each in reversed(list(source.iter()))}
    plain, xml = _spelt(element, twins)
    return Tagged.of(re.sub(" {2,}", " ", plain), xml)


def _spelt(element: Any, twins: dict[tuple[str, str], Any]) -> tuple[str, str]:
    """The text, and the same with <g>, <x/> and <br/> for the codes. A code has the same id on both sides."""
    plain, xml = [element.text or ""], [html.escape(element.text or "", quote=False)]
    for child in element:
        name, text = local_name(child), ""
        # TMX pairs its codes across languages by `x`. Its `i` holds only within one segment.
        own_id = zlib.crc32((child.get("x") or child.get("id") or child.text or "").encode()) % 100_000 if name else 0
        if name in CODES or name == "cp":  # the last is XLIFF 2's spelling of a control character
            text = " " if name == "cp" else code_text(child, twins.get((child.tag, child.get("id") or "")))
            tag = (
                f'<g id="{own_id}">'
                if name in ("bpt", "bx", "sc")
                else "</g>"
                if name in ("ept", "ex", "ec")
                else f'<x id="{own_id}"/>'
            )
            xml.append("<br/>" if text == " " else html.escape(text, quote=False) or tag)
        elif name and not is_deleted(child):
            text, inner = _spelt(child, twins)
            xml.append(inner if name == "mrk" else f'<g id="{own_id}">{inner}</g>')
        plain += [text, child.tail or ""]
        xml.append(html.escape(child.tail or "", quote=False))
    return "".join(plain), "".join(xml)


def code_text(element: Any, twin: Any = None) -> str:
    """A placeholder stays, a code for white space becomes a space, and any other code goes."""
    name, own_id = local_name(element), element.get("id")
    for each in [element] if twin is None else [element, twin]:
        for code in _spellings(each):
            if name in ("ph", "x") and _PLACEHOLDER.fullmatch(code):
                return code
            if re.fullmatch(r"&#?\w+;", code):
                return html.unescape(code)
            if _SPACE.fullmatch(code):
                return " "
        kinds = (
            each.get(key, "").lower().removeprefix("x-").removeprefix("xlf:") for key in ("ctype", "type", "subType")
        )
        if not _SPACE_TYPES.isdisjoint(kinds):
            return " "
    angular = _ANGULAR_ID.fullmatch(element.get("equiv") or own_id or "")
    return f"{{{angular[0]}}}" if angular else ""


def _spellings(element: Any) -> list[str]:
    codes = [element.text, *(element.get(name) for name in ("equiv-text", "equiv", "disp"))]
    if reference := element.get("dataRef"):
        unit = next(element.iterancestors("{*}unit"), element)
        codes.append(_original_data(unit).get(reference))
    return [html.unescape(memoq[1]) if (memoq := _MEMOQ_VALUE.fullmatch(code)) else code for code in codes if code]


@lru_cache(maxsize=1)
def _original_data(unit: Any) -> dict[str, str]:
    return {data.get("id"): data.text for data in unit.iter("{*}data")}


def count_embedded(source: Any, request: Request) -> None:
    """A <sub> is a footnote or an attribute's text inside a code, and no part of the sentence around it."""
    if count := len(source.findall(".//{*}sub")):
        request.skipped["texts inside codes"] += count
