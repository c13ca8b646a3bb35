"""An app's strings in YAML, with or without Rails's key for the language."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import yaml

from nmt.engine.formats.base.document import Edit
from nmt.engine.formats.base.request import Format
from nmt.engine.formats.base.tree import Node, below_heading, check_depth, fault_at, line_end
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.strings.resource import Resource
from nmt.engine.text import languages
from nmt.engine.text.segment import Parts, text_of
from nmt.engine.text.units import Unit

_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")  # an anchor and a tag
_DATE_ORDER = re.compile(r"(?:^|\.)date\.order\.\d$")  # Rails reads year, month and day there as names
_RESOLVER = yaml.resolver.Resolver()
_STRING = "tag:yaml.org,2002:str"


class YamlStrings(Resource):
    """It reads the parser's events, so an alias is never expanded."""

    suffixes = (".yml", ".yaml")
    is_by_lines = has_plural_keys = is_generic = True

    @cached_property
    def _whole(self) -> Node:
        whole = Node("", 0, len(self.text))
        try:
            events: Iterator[Any] = yaml.parse(self.text, yaml.CSafeLoader)
            starts = (event for event in events if type(event).__name__ == "DocumentStartEvent")
            if next(starts, None):
                self._read(whole, next(events), events, set(), 0)
            if second := next(starts, None):
                raise fault_at(
                    self.name, self.text, second.start_mark.index, "a second document. Give it a file of its own."
                )
        except yaml.YAMLError as error:
            position = mark.index if (mark := getattr(error, "problem_mark", None)) else getattr(error, "position", 0)
            cause = getattr(error, "problem", None) or getattr(error, "reason", "")
            raise fault_at(self.name, self.text, position, f"not valid YAML: {cause}. Fix that line.") from None
        for key, node in whole.walk():
            if _DATE_ORDER.search(key):
                node.text = None
        whole.start, whole.end, whole.text = 0, len(self.text), None
        return whole

    @cached_property
    def _language(self) -> Node | None:
        first, *others = self._whole.children or [self._whole]
        is_mapping = first.children is not None or first.text is None
        return (
            first if not others and is_mapping and languages.match(first.key, self.source_lang) and first.key else None
        )

    def parse(self) -> Node:
        if not (own := self._language):
            return self._whole
        return Node("", 0, len(self.text), children=own.children, separator=own.separator, is_rigid=own.is_rigid)

    def _read(self, node: Node, event: Any, events: Iterator[Any], anchors: set[str], depth: int) -> int:
        """Returns where the value ends."""
        start, last = event.start_mark.index, event.end_mark.index
        check_depth(self.name, self.text, start, depth)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise fault_at(self.name, self.text, start, f"no anchor for *{event.anchor}. Add it above.")
            return int(last)
        anchors.add(event.anchor)
        if isinstance(event, yaml.ScalarEvent):
            end = start + len(self.text[start:last].rstrip())
            if _is_text(event):
                first = _PROPERTIES.match(self.text, start).end()  # type: ignore[union-attr]
                node.text, node.value, node.detail = event.value, (min(first, end), end), event.style
            return int(end)
        return self._read_children(node, event, events, anchors, depth)

    def _read_children(self, node: Node, opening: Any, events: Iterator[Any], anchors: set[str], depth: int) -> int:
        node.children, node.is_list = [], isinstance(opening, yaml.SequenceStartEvent)
        node.is_rigid, node.separator = node.is_list or opening.flow_style, "," if opening.flow_style else ""
        end = opening.end_mark.index
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            first = event.start_mark.index
            child = Node(str(len(node.children)), self._item_start(node, first, end), 0, column=event.start_mark.column)
            if not node.is_list:
                self._read(Node("", 0, 0), event, events, anchors, depth + 1)
                child.key, child.name_end = (
                    str(getattr(event, "value", "")),
                    event.end_mark.index - bool(getattr(event, "style", "")),
                )
                event = next(events)
            end = self._read(child, event, events, anchors, depth + 1)
            child.end = end if opening.flow_style else line_end(self.text, end)
            node.children.append(child)
        closing: Any = event
        return int(closing.end_mark.index if opening.flow_style else end)

    def _item_start(self, parent: Node, name: int, before: int) -> int:
        """`before` is the end of the value before it."""
        if parent.separator:
            return self.text.index(",", before) + 1 if parent.children else before
        if parent.children:
            return parent.children[-1].end
        line_start = max(self.text.rfind("\n", 0, name), self.text.rfind("\r", 0, name)) + 1
        if self.text[line_start:name].strip():  # as in `- name: x`
            return name
        if parent.name_end:
            return min(line_start, line_end(self.text, parent.name_end))
        marks = [found.end() for found in re.finditer(r"---.*?(?:\r\n?|\n)", self.text[:line_start])]
        return max(below_heading(self.text, line_start), *marks, 0)

    def shared_texts(self) -> set[str]:
        aliases = set(re.findall(r"[\s\[,]\*([\w-]+)", self.text))
        shared: set[str] = set()
        for key, node in self.nodes.items() if aliases else ():
            end = node.children[0].start if node.children else node.value[0]
            if aliases.intersection(re.findall(r"\s&([\w-]+)", self.text[node.start : end])):
                shared |= {key, *dict(node.walk(key))}
        return shared

    def may_inherit(self, key: str, source: Self) -> bool:
        merge_key = f"{key.rpartition('.')[0]}.<<".removeprefix(".")
        return merge_key in self.nodes and merge_key not in source.nodes

    def language_edits(self) -> Iterator[Edit]:
        if own := self._language:
            is_quoted = self.text[own.name_end : own.name_end + 1] in "\"'"
            name = self.target_lang if is_quoted or _is_plain(self.target_lang) else json.dumps(self.target_lang)
            yield own.name_end - len(own.key), own.name_end, name

    def spelt(self, parts: Parts, node: Node, unit: Unit) -> str:
        """In the source's style, if that can hold the text."""
        text, style, old = text_of(parts), node.detail, self.text[slice(*node.value)]
        if style in ("|", ">") and (lines := re.match(r"([^\r\n]*)(?:\s*[\r\n])( +)", old)):
            body = text.rstrip("\n")
            rows = re.sub(r"\n+", r"\g<0>\n", body) if style == ">" else body
            indented = [f"{lines[2]}{row}" if row else "" for row in rows.split("\n")]
            if _read_back("\n".join([lines[1], *indented, ""]), str(node.column * " ")).rstrip("\n") == body:
                return self.newline.join([lines[1], *indented])
        if style == "'" and text.isprintable():
            return "'{}'".format(text.replace("'", "''"))
        if not style and _is_plain(text):
            return text
        return re.sub(
            "[\x7f-\x9f\u2028\u2029\ufeff]", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(text, ensure_ascii=False)
        )


def _is_text(scalar: Any) -> bool:
    """Rails reads `:year` as a symbol."""
    if scalar.tag not in (None, "!", _STRING):
        return False
    is_string = _RESOLVER.resolve(yaml.ScalarNode, scalar.value, (True, False)) == _STRING
    return bool(scalar.style or scalar.tag or (is_string and not scalar.value.startswith(":")))


def _read_back(value: str, indent: str = "") -> str:
    with suppress(yaml.YAMLError, ValueError, KeyError, TypeError):
        found = yaml.load(f"{indent}a: {value}", yaml.CSafeLoader)["a"]
        return found if isinstance(found, str) else ""
    return ""


def _is_plain(text: str) -> bool:
    """In YAML 1.1 too, where `No` is false, and inside braces too."""
    return text.isprintable() and not re.search(r"^[:\W]|[,\[\]{}]", text) and _read_back(text) == text != ""


FORMATS = (Format("yaml-strings", document=YamlStrings, suffixes=YamlStrings.suffixes, trust=approved),)
