"""An app's strings, in a file for each language. A translation is edited in place, so its comments and order stay."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from nmt.formats.document import Document, Translations
from nmt.formats.repository.lock import Record
from nmt.formats.repository.strings import Bundle, Status, String, with_records
from nmt.formats.resource import Resource
from nmt.formats.tree import CATEGORIES, Node
from nmt.system.errors import NmtError
from nmt.text import languages
from nmt.text.segment import Parts
from nmt.text.units import Unit

_FORM = re.compile(rf"[._](?:{'|'.join(CATEGORIES)}|plural)$")
_NUMBERED_FORM = re.compile(r"_\d$")  # of i18next 3
_NO_VALUE = re.compile(r"(?::|\bnull|~|/>)\s*$")


class Monolingual(Bundle):
    source: Resource
    target: Resource | None

    def __init__(self, source: Resource, target: Resource | None, records: list[Record]) -> None:
        self.source, self.target, self._own = source, target, source.skeleton
        if target and not records and self._is_copy(target):
            self.target = target = None
        self._units: dict[String, Unit] = {}
        wanted, present = self._own.leaves, target.leaves if target else {}
        self._stand_ins = self._in_other_shapes(target, records) if target and wanted.keys() - present.keys() else {}
        strings = [self._string(key, node, present.get(key)) for key, node in wanted.items()]
        self.strings = with_records(strings, records, self._shifted(target, records) if target else ())
        if target and present.keys() - wanted.keys():
            kept = self._merged.leaves if wanted else {}
            gone = [
                String(key, None, node.text, None, node.value[0]) for key, node in present.items() if key not in kept
            ]
            if wanted and not records and len(gone) == len(present):
                raise NmtError(
                    f"{target.name}:1: it has no key of {source.name}. Check its language key, or delete it."
                )
            self.strings += with_records(gone, records)
        if target:
            self.is_laid_out = self._own.nodes.keys() <= target.nodes.keys() or self._merged.text == target.text

    def _string(self, key: str, node: Node, theirs: Node | None) -> String:
        if theirs and (theirs.text or not node.text):
            return String(key, node.text, theirs.text, None, theirs.value[0])
        if self.target and (others := self._stand_ins.get(key)):
            text = others[-1].text or self.target.text[others[-1].start : others[-1].end].strip()
            return String(key, node.text, text, None, others[-1].end - 1, is_aligned=False)
        return String(key, node.text, None, None, self.source.span(Unit([], key=key))[0])

    def _is_copy(self, target: Resource) -> bool:
        own = self.source
        if languages.base(own.source_lang) == languages.base(own.target_lang):
            return False
        is_same = len(target.leaves) > 1 and all(
            key in own.leaves and own.leaves[key].text == node.text for key, node in target.leaves.items()
        )
        return is_same or (len(own.leaves) > 1 and target.text == own.text)

    def _in_other_shapes(self, target: Resource, records: list[Record]) -> dict[str, list[Node]]:
        """What a person has in a missing string's place: a reference, plural forms for one string, or the reverse."""
        wanted, known = self._own.leaves, {each.key for each in records}
        covered = {_FORM.sub("", key) for key in wanted if key in target.leaves}
        forms: dict[str, list[Node]] = defaultdict(list)
        for key in (key for key in target.leaves if key not in wanted and key not in known):
            stem = _NUMBERED_FORM.sub("", key)
            forms[stem if f"{stem}_plural" in wanted else _FORM.sub("", key)].append(target.leaves[key])
        found = {}
        for key in wanted.keys() - target.leaves.keys():
            node, stem = target.nodes.get(key), _FORM.sub("", key)
            if stem in forms and stem not in covered:
                found[key] = forms[stem]
            elif node and node.children is None and not _NO_VALUE.search(target.text, node.start, node.end):
                found[key] = [node]
        return found

    def _shifted(self, target: Resource, records: list[Record]) -> tuple[str, ...]:
        """The starts of the keys in lists whose length a person has changed. Their places no longer tell."""
        shifted = []
        for key, own in self._own.nodes.items():
            if (
                own.is_list
                and own.has_text
                and (theirs := target.nodes.get(key))
                and theirs.has_text
                and theirs.children
            ):
                places = {
                    each.key.removeprefix(f"{key}.").partition(".")[0]
                    for each in records
                    if each.key.startswith(f"{key}.")
                }
                if places == {child.key for child in theirs.children if child.has_text}:
                    continue
                if len(theirs.children) != len(own.children or ()):
                    raise NmtError(
                        f"{target.name}:{target.line_of(theirs.end - 1)}: the list {key} has another length than its "
                        "source, so its items cannot be matched. Add or remove one, or delete the list."
                    )
                shifted.append(f"{key}.")
        return tuple(shifted)

    @cached_property
    def _spared(self) -> dict[str, list[Node]]:
        current = {each.key for each in self.strings if each.status is Status.CURRENT}
        stale = {node for key, nodes in self._stand_ins.items() if key not in current for node in nodes}
        return {key: nodes for key, nodes in self._stand_ins.items() if stale.isdisjoint(nodes)}

    @cached_property
    def _merged(self) -> Resource:
        spared = [node for key, nodes in self._spared.items() for node in (self._own.leaves[key], *nodes)]
        return self.source.merged_into(self.target, frozenset(spared))

    def pair(self, key: str, source: str, text: str) -> Unit:
        return replace(self._own.unit(key, source, self._own.leaves.get(key)), target=self._own.parts(text))

    def units(self, string: String) -> list[Unit]:
        if string not in self._units:
            self._units[string] = self._own.unit(string.key, string.source or "", self._own.leaves[string.key])
        return [self._units[string]]

    def rewritten(self, strings: Collection[String], translations: Translations) -> tuple[Document, dict[str, str]]:
        merged, spared = self._merged, {each.key: each.text or "" for each in self.strings if each.key in self._spared}
        values: dict[str, tuple[Parts, Unit]] = {
            unit.key: (outcome.parts, unit) for unit, outcome in translations.items()
        }
        for string in (each for each in self.strings if each.source is not None and each.key not in spared):
            if (
                string.key not in values and merged.leaves[string.key].text != string.text
            ):  # its list was replaced whole
                values[string.key] = merged.parts(string.text or ""), self.units(string)[0]
        done = merged.with_text(merged.filled({merged.leaves[key]: value for key, value in values.items()}))
        return done, {key: node.text or "" for key, node in done.leaves.items()} | spared
