"""XLIFF 1.2 and 2: missing targets are filled, and marked as machine translation that needs a review."""

import copy
import html
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from nmt.documents.document import Document, DocumentFormat
from nmt.formats.inline import CODES, code_text, is_deleted, segment_text
from nmt.formats.markup import DECLARATION, local_name, parse_document
from nmt.formats.readers.xliff import segment_definitions
from nmt.system.errors import NmtError
from nmt.text.languages import Match, base, match, script
from nmt.text.markup import Format, Syntax

_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_OWN_TAG = re.compile(r"(<ph \d+></ph>|</?[a-z]+ ?\d+(?: \d+)?/?>)")
_FINISHED = ("final", "signed-off", "reviewed")


@dataclass
class _Gap:
    """A source that lacks its translation."""

    unit: Any
    source: Any
    target: Any
    definition: Any = None
    """Where Trados keeps the segment's status."""
    elements: dict[str, Any] = field(default_factory=dict)
    """By the tag that stands for each."""

    def line(self, parent: Any) -> str:
        pieces = [html.escape(parent.text or "", quote=False)]
        for child in parent:
            name, number = local_name(child), len(self.elements)
            is_kept = child.get("translate") == "no" or child.get("mtype") == "protected" if name else False
            if name and is_deleted(child):
                tag = ""
            elif name in ("g", "pc", "mrk") and not is_kept and (child.text or len(child)):
                self.elements[f"<g{number}>"] = child
                tag = f"<g{number}>{self.line(child)}</g{number}>"
            else:
                tag = self._tag(child, name, number, is_kept)
                self.elements[tag] = child
            pieces += [tag, html.escape(child.tail or "", quote=False)]
        return "".join(pieces)

    def _tag(self, child: Any, name: str, number: int, is_kept: bool) -> str:
        text = code_text(child) if name in CODES else ""
        if name in _OPENING + _CLOSING:
            pair = zlib.crc32((child.get("rid") or child.get("startRef") or child.get("id", "")).encode())
            return f"<{'/' * (name in _CLOSING)}b{pair} {number}>"
        return f"<br {number}/>" if text == " " else f"<ph {number}></ph>" if text or is_kept else f"<x {number}/>"

    def fill(self, translation: str) -> None:
        self.target.text, self.target[:], stack = None, [], [self.target]
        for piece in _OWN_TAG.split(translation):
            parent = stack[-1]
            if piece.startswith("</g"):
                stack.pop()
            elif piece in self.elements:
                parent.append(element := copy.deepcopy(self.elements[piece]))
                element.tail = None
                if piece.startswith("<g"):
                    element.text, element[:] = None, []
                    stack.append(element)
            elif (last := next(reversed(parent), None)) is not None:
                last.tail = (last.tail or "") + html.unescape(piece)
            else:
                parent.text = (parent.text or "") + html.unescape(piece)


def translate_xliff(document: Document) -> str:
    root = parse_document(document.text, document.name)
    if local_name(root) != "xliff":
        raise NmtError(f"{document.name} is no XLIFF file: its root is <{local_name(root)}>.")
    is_first_version = not root.get("version", "1").startswith("2")
    holders = root.findall("{*}file") if is_first_version else [root]
    attributes = ("source-language", "target-language") if is_first_version else ("srcLang", "trgLang")
    for holder in holders:
        for attribute, wanted in zip(attributes, (document.source_lang, document.target_lang), strict=True):
            stated = holder.get(attribute) or wanted
            if base(stated) != base(wanted) or (
                script(stated) != script(wanted) and match(stated, wanted) is Match.NONE
            ):
                raise NmtError(
                    f"{document.name}:{holder.sourceline}: its {attribute} is {stated}, but the model's is "
                    f"{wanted}. Use another model."
                )
    units = [unit for unit in root.iter("{*}trans-unit", "{*}unit") if _is_open(unit)]
    gaps = [
        gap for unit in units for gap in (_gaps_of_version_1(unit) if is_first_version else _gaps_of_version_2(unit))
    ]
    if not gaps:
        return document.text
    for gap, translation in zip(
        gaps, document.translate([gap.line(gap.source) for gap in gaps], Syntax(Format.XML)), strict=True
    ):
        gap.fill(translation)
        _mark(gap, is_first_version)
    for holder in holders:
        holder.set(attributes[1], holder.get(attributes[1]) or document.target_lang)
    declaration = re.match(r"\s*<\?xml\s[^>]*>\s*", document.text)
    written = (
        (declaration[0].lstrip() if declaration else "") + etree.tostring(root.getroottree(), encoding="unicode") + "\n"
    )
    return written.replace("\n", "\r\n") if "\r\n" in document.text else written


def _is_open(unit: Any) -> bool:
    stated = next((each.get("translate") for each in (unit, *unit.iterancestors()) if each.get("translate")), "yes")
    is_locked = any(
        name.endswith("locked") and value in ("true", "locked", "yes") for name, value in unit.attrib.items()
    )
    return stated != "no" and not is_locked and unit.get("approved") != "yes"


def _is_missing(source: Any, target: Any, state: str | None) -> bool:
    """Some tools fill a new target with a copy of its source."""
    if state in _FINISHED or not (segment_text(source).strip() or len(source)):
        return False
    if target is None or not (segment_text(target).strip() or target.findall(".//{*}*[@id]")):
        return True
    return state in ("new", "needs-translation", "initial") and segment_text(target) == segment_text(source)


def _new_target(after: Any) -> Any:
    target = after.makeelement(re.sub(r"[\w-]+$", "target", after.tag))
    before = after.getprevious()
    target.tail, after.tail = after.tail, after.getparent().text if before is None else before.tail
    after.addnext(target)
    return target


def _gaps_of_version_2(unit: Any) -> Iterator[_Gap]:
    for segment in unit.iterfind("{*}segment"):
        source, target = segment.find("{*}source"), segment.find("{*}target")
        if source is not None and _is_missing(source, target, segment.get("state")):
            yield _Gap(unit, source, _new_target(source) if target is None else target)


def _gaps_of_version_1(unit: Any) -> Iterator[_Gap]:
    source, segmented, target = (unit.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
    state, marks = None if target is None else target.get("state"), ".//{*}mrk[@mtype='seg']"
    if (
        segmented is None
        or not segmented.findall(marks)
        or (target is not None and segment_text(target).strip() and not target.findall(marks))
    ):
        if source is not None and _is_missing(source, target, state):
            yield _Gap(
                unit, source, _new_target(source if segmented is None else segmented) if target is None else target
            )
        return
    if target is None or not target.findall(marks):  # the target gets the source's segments, empty
        target = _new_target(segmented) if target is None else target
        target.text, target[:] = segmented.text, list(copy.deepcopy(segmented))
        for mark in target.iterfind(marks):
            mark.text, mark[:] = None, []
    targets = {mark.get("mid"): mark for mark in target.iterfind(marks)}
    definitions = segment_definitions(unit)
    for mark in segmented.iterfind(marks):
        own, definition = targets.get(mark.get("mid")), definitions.get(mark.get("mid"))
        is_locked = definition is not None and definition.get("locked") == "true"
        if own is not None and not is_locked and _is_missing(mark, own, state):
            yield _Gap(unit, mark, own, definition)


def _mark(gap: _Gap, is_first_version: bool) -> None:
    if not is_first_version:
        gap.target.getparent().attrib.update({"state": "initial", "subState": "nmt:machine-translation"})
        return
    gap.unit.find("{*}target").attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
    if gap.definition is not None:
        gap.definition.attrib.update({"conf": "Draft", "origin": "mt"})
    if gap.unit.get("{MQXliff}status"):
        gap.unit.set("{MQXliff}status", "MachineTranslated")


FORMAT = DocumentFormat(
    (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"), translate_xliff, DECLARATION, has_references=True
)
