"""An app's strings in JSON: flat, nested, i18next's, Flutter's ARB and a browser extension's."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Self

from nmt.engine.formats.base.document import Edit
from nmt.engine.formats.base.json_spans import Member, after_space, as_strict, loaded, members
from nmt.engine.formats.base.request import Format
from nmt.engine.formats.base.tree import Node, check_depth, fault_at
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.strings.resource import Resource
from nmt.engine.text import icu
from nmt.engine.text.markup import Platform, Syntax
from nmt.engine.text.segment import Parts, text_of
from nmt.engine.text.units import Unit

_LINK = r"@(?:\.\w+)?:[\w.]*\w"  # vue-i18n's
_MESSAGE_FIELDS = ("message", "defaultMessage")
_ABOUT_A_MESSAGE = {*_MESSAGE_FIELDS, "description", "placeholders"}


class JsonStrings(Resource):
    suffixes = (".json", ".arb")
    has_plural_keys = needs_every_form = True
    is_generic = True

    @cached_property
    def _strict(self) -> str:
        return as_strict(self.text)

    def check_beside(self, source: Self) -> None:
        if self._strict != self.text and source._strict == source.text:
            position = next(
                place for place, pair in enumerate(zip(self._strict, self.text, strict=True)) if pair[0] != pair[1]
            )
            cause = "a comma before a closing bracket" if self.text[position] == "," else "a comment"
            raise fault_at(
                self.name, self.text, position, f"{cause} is no JSON, and {source.name} has none. Remove it."
            )

    def parse(self) -> Node:
        root = Node("", 0, len(self.text))
        if not isinstance(content := loaded(self.name, self._strict), dict | list):
            raise fault_at(self.name, self.text, 0, "this is no object of strings. Give an app's locale file.")
        self._fill(root, content, after_space(self._strict, 0), 1)
        return root

    def _fill(self, node: Node, content: object, opening: int, depth: int) -> None:
        check_depth(self.name, self.text, opening, depth)
        # Extensions and FormatJS keep notes for the translator beside each message.
        is_message = depth == 2 and isinstance(content, dict) and self._has_messages
        node.children, node.separator, node.is_list = [], ",", isinstance(content, list)
        keys: set[str] = set()
        for member in members(self._strict, opening):
            if member.key in keys and isinstance(member.value, dict | list):
                raise fault_at(
                    self.name, self.text, member.name_end, f"a second {member.key!r} hides the first. Join the two."
                )
            keys.add(member.key)
            child = Node(member.key, member.start, member.end, name_end=member.name_end, detail=member.value)
            node.children.append(child)
            if _is_metadata(member) or (is_message and member.key not in _MESSAGE_FIELDS):
                continue
            if isinstance(member.value, str):
                child.text, child.value = self._checked(member), (member.value_start, member.value_end)
            elif isinstance(member.value, dict | list):
                self._fill(child, member.value, member.value_start, depth + 1)

    @cached_property
    def _has_messages(self) -> bool:
        if not re.search(r'"(?:message|defaultMessage)"\s*:', self.text):
            return False
        content = loaded(self.name, self._strict)
        values = [each for key, each in content.items() if key[:1] not in "@$"] if isinstance(content, dict) else [None]
        return all(
            isinstance(each, dict) and each.keys() <= _ABOUT_A_MESSAGE and any(map(each.__contains__, _MESSAGE_FIELDS))
            for each in values
        )

    def _checked(self, member: Member) -> str:
        if not member.value.isascii() and re.search("[\ud800-\udfff]", member.value):
            raise fault_at(self.name, self.text, member.value_start, "half of a \\u pair. Fix or remove it.")
        return str(member.value)

    def syntax(self, text: str, node: Node | None) -> Syntax:
        return Syntax(patterns=(_LINK,) if re.search(_LINK, text) else (), platform=self._platform)

    @cached_property
    def _platform(self) -> Platform:
        if self.name.lower().endswith(".arb"):
            return Platform.FLUTTER
        return Platform.ICU if icu.has_message(self.text) else Platform.WEB

    def note(self, node: Node) -> str:
        return json.dumps(about.detail) if (about := self.nodes.get(f"@{node.key}")) else ""

    def companions(self, key: str, are_copies: bool) -> list[Node]:
        if self._has_messages and (message := self.nodes.get(key.rpartition(".")[0])):
            return message.children or []
        return [about] if are_copies and (about := self.nodes.get(f"@{key}")) else []

    def outdated_with(self, key: str, source: Self, are_copies: bool) -> list[Node]:
        """The definitions of its placeholders."""
        message = key.rpartition(".")[0]
        if not self._has_messages:
            name = f"@{key}" if are_copies else ""
        elif are_copies or f"{message}.description" not in self.nodes:
            name = message
        else:
            name = f"{message}.placeholders"
        return [self.nodes[name]] if name in self.nodes and name in source.nodes else []

    def language_edits(self) -> Iterator[Edit]:
        if found := re.search(r'"@@locale"\s*:\s*"([^"]*)"', self.text):
            yield *found.span(1), self.target_lang.replace("-", "_")

    @classmethod
    def spelt_language(cls, tag: str, path: str) -> str:
        return tag.replace("-", "_") if path.endswith(".arb") or "_locales/" in path else tag.replace("_", "-")

    @cached_property
    def _escapes_letters(self) -> bool:
        return self.text.isascii() and bool(re.search(r"\\u(?!00[0-7])", self.text))

    def spelt(self, parts: Parts, node: Node, unit: Unit) -> str:
        return json.dumps(text_of(parts), ensure_ascii=self._escapes_letters)


def _is_metadata(member: Member) -> bool:
    return member.key.startswith("@") or member.key == "$schema"


FORMATS = (
    Format(
        "json-strings",
        document=JsonStrings,
        recognises=lambda head: bool(re.match(r"\{[ \t]*[\r\n]", head)),
        suffixes=(".arb",),
        trust=approved,
    ),
)
