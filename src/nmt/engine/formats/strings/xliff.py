"""XLIFF 1.2 and 2."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nmt.engine.formats.base.document import Bilingual, Edit, Translations, edited, with_attributes
from nmt.engine.formats.base.inline import Inline, count_embedded
from nmt.engine.formats.base.markup import (
    DECLARATION,
    XML_LANG,
    Span,
    elements,
    escaped,
    local_name,
    parse_document,
    xml_items,
)
from nmt.engine.formats.base.pairs import Pair, Pairs
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.tree import Node, Tree, check_depth
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.text.languages import Match, base, match, script
from nmt.engine.text.segment import Code, Parts, plain, spelt
from nmt.engine.text.units import Outcome, State, Unit
from nmt.system.errors import FileError, NmtError

_MARKS = ".//{*}mrk[@mtype='seg']"
_MSGCTXT = ".//{*}context[@context-type='x-gettext-msgctxt']"
_NEW_STATES = {"new", "needs-translation", "initial"}
_UNFINISHED_STATES = {*_NEW_STATES, "needs-l10n", "needs-adaptation"}
_CLOSED_STATES = {"final", "signed-off", "reviewed"}
_SUGGESTIONS = {"fuzzy-match", "leveraged-mt", "mt-suggestion", "tm-suggestion"}
_MEMOQ_UNFINISHED = {"NotStarted", "PartiallyEdited", "MachineTranslated", "AssembledFromFragments", "Rejected"}
_NOT_OF_TRANSLATORS = ("nmt", "developer", "description", "meaning", "location")
_MEMOQ_STATUS = "{MQXliff}status"


@dataclass(frozen=True)
class _Segment:
    """Its elements."""

    unit: Any
    source: Any
    target: Any
    status: Any
    """The one with its `state`: the segment in version 2, and the unit's target in 1.2."""
    definition: Any = None
    """Where Trados keeps its status."""

    def stated(self, attribute: str) -> str:
        return "" if self.status is None else str(self.status.get(attribute, ""))

    @property
    def is_locked(self) -> bool:
        attributes = [*self.unit.items(), *([] if self.definition is None else self.definition.items())]
        is_marked = any(name.endswith("locked") and value in ("true", "locked", "yes") for name, value in attributes)
        has_no_place = self.target is None and self.status is not None and self.status.find(_MARKS) is not None
        return is_marked or has_no_place or self.unit.get("approved") == "yes" or self.stated("state") in _CLOSED_STATES

    @property
    def is_unfinished(self) -> bool:
        """Whether XLIFF's own states, or those of Trados or memoQ, say that nobody has accepted its target."""
        state, qualifier = self.stated("state"), self.stated("state-qualifier")
        if "rejected" in qualifier or "rejected" in state:
            return True
        if self.unit.get("approved") == "yes":
            return False
        if state in _UNFINISHED_STATES or (qualifier in _SUGGESTIONS and state not in {"translated", *_CLOSED_STATES}):
            return True
        if (own := self.definition) is not None:
            suggested = own.get("origin") in ("mt", "nmt", "tm") and own.get("percent") != "100"
            return bool(own.get("conf", "Draft" if suggested else "").startswith(("Draft", "Rejected")))
        status, percent = self.unit.get(_MEMOQ_STATUS), self.unit.get("{MQXliff}percent", "")
        return status in _MEMOQ_UNFINISHED or (status == "PreTranslated" and not re.fullmatch(r"10\d", percent))


def _segments(unit: Any) -> list[_Segment]:
    if local_name(unit) == "unit":
        parts = unit.iterchildren("{*}segment", "{*}ignorable")
        return [_Segment(unit, each.find("{*}source"), each.find("{*}target"), each) for each in parts]
    source, segmented, target = (unit.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
    marks = [] if segmented is None else segmented.findall(_MARKS)
    targets = {} if target is None else {mark.get("mid"): mark for mark in target.iterfind(_MARKS)}
    if not marks or (target is not None and not targets and "".join(target.itertext()).strip()):
        return [_Segment(unit, source, target, target)]
    definitions = {each.get("id"): each for each in unit.iterfind("{*}seg-defs/{*}seg")}
    return [
        _Segment(unit, mark, targets.get(mark.get("mid")), target, definitions.get(mark.get("mid"))) for mark in marks
    ]


def _units(element: Any) -> Iterator[Unit]:
    is_kept = _inherited(element, "translate") == "no"
    has_exceptions = is_kept and element.find(".//*[@translate='yes']") is not None
    sources = Inline(element, is_kept=has_exceptions)
    limit = element.get("maxwidth") if element.get("size-unit", "char") in ("char", "byte") else None
    limit = limit or next((value.split(",")[-1] for name, value in element.items() if "sizeRestriction" in name), "")
    shared = Unit(
        [],
        key=element.get("id", ""),
        context=element.findtext(_MSGCTXT) or element.get("resname") or element.get("name", ""),
        note="\n".join(note.text or "" for note in element.iter("{*}note")),
        max_length=int(limit) if limit.isdecimal() else None,
        is_xml=True,
    )
    for segment in (each for each in _segments(element) if each.source is not None):
        source = sources.parts(segment.source)
        if local_name(segment.source.getparent()) == "ignorable":  # it is read only for its annotations
            continue
        target = [] if segment.target is None else sources.parts_of_target(segment.target, segment.source)
        state = _state(segment, source, target, is_closed=segment.is_locked or (is_kept and not has_exceptions))
        markup = spelt(source, escaped), spelt(target, escaped)
        has_codes = any(isinstance(part, Code) for part in source)
        yield replace(
            shared, source=source, target=target, state=state, markup=markup if has_codes else ("", ""), place=segment
        )


def _state(segment: _Segment, source: Parts, target: Parts, is_closed: bool) -> State:
    stated = segment.stated("state")
    if not is_closed and spelt(source, str).strip():
        is_copy = stated in _NEW_STATES and plain(target) == plain(source)  # as some tools fill a new target
        if is_copy or not spelt(target, str).strip():
            return State.MISSING
        if stated == "needs-translation" and (segment.definition is None or not segment.definition.get("conf")):
            return State.STALE
    return State.DRAFT if segment.is_unfinished else State.DONE


def _inherited(element: Any, *attributes: str) -> str:
    holders = (element, *element.iterancestors())
    return next((found for each in holders for name in attributes if (found := each.get(name))), "")


def read_xliff(file: CorpusFile, request: Request) -> Pairs:
    for element in elements(file, request, "trans-unit", "unit"):
        source_lang = _inherited(element, "source-language", "srcLang")
        target_lang = _inherited(element, "target-language", "trgLang")
        for unit in _units(element):
            pair, segment = Pair.of(unit), unit.place
            if request.takes(unit.state, bool(pair.target.strip()), "unfinished"):
                count_embedded(segment.source, request)
                tags = segment.source.get(XML_LANG, source_lang), segment.target.get(XML_LANG, target_lang)
                yield from request.oriented(pair, tags)


class Xliff(Bilingual):
    suffixes = (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")
    declaration = DECLARATION
    has_references = True

    @cached_property
    def _spans(self) -> dict[Any, Span]:
        return parse_document(self.text, self.name)

    @cached_property
    def _holders(self) -> list[tuple[Any, str, str]]:
        """The elements that state the languages, with the names of those attributes."""
        root = next(iter(self._spans))
        if local_name(root) != "xliff":
            raise NmtError(f"{self.name} is no XLIFF file: its root is <{local_name(root)}>.")
        if root.get("version", "1").startswith("2"):
            return [(root, "srcLang", "trgLang")]
        return [(file, "source-language", "target-language") for file in root.findall("{*}file")]

    def read(self) -> Iterator[Unit]:
        for holder, *attributes in self._holders:
            for attribute, wanted in zip(attributes, (self.source_lang, self.target_lang), strict=True):
                stated = holder.get(attribute) or wanted
                if base(stated) != base(wanted) or (
                    script(stated) != script(wanted) and match(stated, wanted) is Match.NONE
                ):
                    raise FileError(
                        self.name,
                        holder.sourceline,
                        f"its {attribute} is {stated}, but the model's is {wanted}. Use another model.",
                    )
            for element in holder.iter("{*}trans-unit", "{*}unit"):
                yield from _units(element)

    def escape(self, text: str, unit: Unit) -> str:
        return escaped(text).replace("\n", self.newline)

    def key_of(self, unit: Unit) -> str:
        sources = [each.source for each in _segments(unit.place.unit)]
        return self.entry_of(unit) + (f" [{sources.index(unit.place.source)}]" if sources[1:] else "")

    def entry_of(self, unit: Unit) -> str:
        element = unit.place.unit
        file = next(element.iterancestors("{*}file"), element)
        has_others = file.getprevious() is not None or file.getnext() is not None
        return f"{_name(file)}/{_name(element)}" if has_others else _name(element)

    def remains(self, node: Node, is_replaced: bool) -> str:
        """Its comments stay. So do its other translations and translators' notes, as comments."""
        if node.detail is None:
            return ""
        notes = node.detail.iter("{*}note")
        texts = [each.text for each in notes if (each.get("from") or each.get("category")) not in _NOT_OF_TRANSLATORS]
        texts += ["".join(each.itertext()) for each in node.detail.iterfind("{*}alt-trans/{*}target")]
        span = self._spans[node.detail]
        texts += re.findall(r"(?s)<!-- ?(.*?) ?-->", self.text[span.start : span.end])
        return "".join(f"{self.newline}<!-- {re.sub('-(?=-)', '- ', text or '')} -->" for text in texts)

    def span(self, unit: Unit) -> tuple[int, int]:
        span = self._spans[unit.place.source if unit.place.target is None else unit.place.target]
        return span.start, span.end

    def tree(self) -> Tree:
        root = Node("", 0, len(self.text))
        self._fill(root, next(iter(self._spans)), 0)
        return Tree(self.text, root, self.newline, is_by_lines=False)

    def _fill(self, node: Node, element: Any, depth: int) -> None:
        check_depth(self.name, self.text, node.start, depth)
        items, node.children = list(xml_items(element, self._spans)), []
        for child, item in items:
            name = local_name(child)
            item.key = name if name == "file" and len(items) == 1 else f"{name} {_name(child)}"
            if name in ("trans-unit", "unit"):
                item.detail = child
                item.text = "\0".join(spelt(unit.source, escaped) for unit in _units(child))
            elif name in ("file", "body", "group"):
                self._fill(item, child, depth + 1)
            node.children.append(item)

    def edits(self, translations: Translations) -> Iterator[Edit]:
        by_element: dict[Any, Translations] = defaultdict(dict)
        for unit, outcome in translations.items():
            by_element[unit.place.unit][unit] = outcome
        for element, own in by_element.items():
            yield from (
                self._edits_of_version_2(element, own)
                if local_name(element) == "unit"
                else self._edits_of_version_1(element, own)
            )
        for holder, _, attribute in self._holders:
            if translations and not holder.get(attribute):
                yield self._set(holder, {attribute: self.target_lang})

    def _edits_of_version_2(self, element: Any, translations: Translations) -> Iterator[Edit]:
        for unit, outcome in translations.items():
            segment, text = unit.place, self.written(outcome.parts, unit)
            status = {"state": "translated", "subState": "nmt:exact-match"}
            if not outcome.is_approved:
                status = {"state": "initial", "subState": "nmt:machine-translation"}
            yield self._set(segment.status, status)
            yield self._target(segment.source, segment.target, text, {})
        if notes := "".join(_element(element, "note", {"category": "nmt"}, note) for note in _notes(translations)):
            if (present := element.find("{*}notes")) is not None:
                yield self._spans[present].content_end, self._spans[present].content_end, notes
            else:
                first = next(element.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
                yield (
                    self._spans[first].start,
                    self._spans[first].start,
                    _element(element, "notes", {}, notes) + self._indent(first),
                )

    def _edits_of_version_1(self, element: Any, translations: Translations) -> Iterator[Edit]:
        source, segmented, target = (element.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
        texts = {unit.place: self.written(outcome.parts, unit) for unit, outcome in translations.items()}
        first = next(iter(texts))
        if first.source is source:
            content = texts[first]
        elif first.target is None:  # the target gets the source's segments
            filled = {segment.source: text for segment, text in texts.items()}
            content = self._content(segmented, {mark: filled.get(mark, "") for mark in segmented.iterfind(_MARKS)})
        else:
            content = self._content(target, {segment.target: text for segment, text in texts.items()})
        is_approved = all(each.is_approved for each in translations.values())
        # The state is that of the whole target, so it rises only if no segment of it stays as it was.
        keeps_state = is_approved and target is not None and len(translations) < len(target.findall(_MARKS))
        status = {} if keeps_state else _status(translations)
        start, end, text = self._target(source if segmented is None else segmented, target, content, status)
        notes = (
            self._indent(source) + _element(element, "note", {"from": "nmt"}, note) for note in _notes(translations)
        )
        yield start, end, text + "".join(notes)
        for unit, outcome in translations.items():
            if (definition := unit.place.definition) is not None:
                exact = {"conf": "Translated", "origin": "tm", "percent": "100"}
                yield self._set(definition, exact if outcome.is_approved else {"conf": "Draft", "origin": "mt"})
        if element.get(_MEMOQ_STATUS) and status:
            prefix = next(prefix for prefix, space in element.nsmap.items() if space == "MQXliff")
            exact = {f"{prefix}:status": "PreTranslated", f"{prefix}:percent": "100"}
            yield self._set(element, exact if is_approved else {f"{prefix}:status": "MachineTranslated"})

    def _indent(self, element: Any) -> str:
        start = self._spans[element].start
        before = self.text[max(0, start - 200) : start]
        return before[len(before.rstrip()) :]

    def _set(self, element: Any, attributes: dict[str, str]) -> Edit:
        span = self._spans[element]
        return span.start, span.content_start, with_attributes(self.text[span.start : span.content_start], attributes)

    def _filled(self, element: Any, content: str, attributes: dict[str, str]) -> Edit:
        start, _, tag = self._set(element, attributes)
        name = re.split(r"[\s/>]", tag[1:], maxsplit=1)[0]
        ending = f">{content}</{name}>" if content else "/>"
        return start, self._spans[element].end, tag[:-1].removesuffix("/") + ending

    def _content(self, element: Any, texts: dict[Any, str]) -> str:
        """That of an element, with these texts in its descendants."""
        span = self._spans[element]
        edits = (self._filled(mark, text, {}) for mark, text in texts.items())
        inner = [(start - span.content_start, end - span.content_start, text) for start, end, text in edits]
        return edited(self.text[span.content_start : span.content_end], inner)

    def _target(self, before: Any, target: Any, content: str, attributes: dict[str, str]) -> Edit:
        if target is not None:
            return self._filled(target, content, attributes)
        end = self._spans[before].end
        return end, end, self._indent(before) + _element(before, "target", attributes, content)


def _name(element: Any) -> str:
    return str(element.get("original") or element.get("id") or element.get("resname") or "")


def _element(relative: Any, name: str, attributes: dict[str, str], content: str) -> str:
    name = f"{relative.prefix}:{name}" if relative.prefix else name
    return f"{with_attributes(f'<{name}>', attributes)}{content}</{name}>"


def _status(translations: Translations) -> dict[str, str]:
    outcomes: list[Outcome] = list(translations.values())
    if all(each.is_approved for each in outcomes):
        return {"state": "translated", "state-qualifier": "exact-match"}
    qualifier = "tm-suggestion" if all(each.origin == "memory" for each in outcomes) else "mt-suggestion"
    return {"state": "needs-review-translation", "state-qualifier": qualifier}


def _notes(translations: Translations) -> list[str]:
    """The state already says where a target came from."""
    old = [f"was: {plain(unit.target or [])}" for unit in translations if unit.state is State.STALE]
    warnings = [warning for outcome in translations.values() for warning in outcome.warnings]
    return [escaped(note) for note in dict.fromkeys(old + warnings)]


FORMATS = (
    Format(
        "xliff",
        read_xliff,
        document=Xliff,
        xml_roots=("xliff",),
        suffixes=(".xlf", ".xliff"),
        states_languages=True,
        trust=approved,
    ),
)
