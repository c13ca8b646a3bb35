"""An app's strings in one language, each under a key."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

from rapidfuzz import fuzz

from nmt.engine.formats.base.document import Document, Edit, Translations, edited
from nmt.engine.formats.base.merging import Merge
from nmt.engine.formats.base.request import Request
from nmt.engine.formats.base.tree import Node, Tree, fault_at
from nmt.engine.text.markup import Platform, Syntax
from nmt.engine.text.plurals import (
    ARGUMENT_SIGN,
    CATEGORIES,
    form_of,
    lacks_number,
    plural_counts,
    plural_forms,
    plural_rule,
)
from nmt.engine.text.segment import Parts, plain
from nmt.engine.text.units import Unit
from nmt.system.errors import NmtError, blaming

_PLURAL = re.compile(rf"(.*_|)({'|'.join(CATEGORIES)})")
_LIMIT = re.compile(r"(?i)(?:char(?:acter)?[ _-]?limit|max[ _-]?length)\W{0,4}(\d+)")
_COMMENT = re.compile(r"(?s)<!--.*?-->|/\*.*?\*/|(?<![^\r\n])[ \t]*(?:[#!]|//)[^\r\n]*")
_COMMENT_AFTER = re.compile(r"(?:</\w+>|;)?[ \t]*(?:<!--.*?-->|(?:#|//).*)")


def limit_in(note: str) -> int | None:
    return int(found[1]) if (found := _LIMIT.search(note)) else None


def format_syntax(text: str, flag: str, sign: str, platform: Platform = Platform.OTHER) -> Syntax:
    """A string is a format only if it has a directive, such as `sign` finds. Any other writes % or ' as it is."""
    return Syntax(flag=flag if re.search(sign, text) else "", platform=platform)


class Resource(Document):
    """A format defines `parse` and `spelt`. A unit's place is its node in the `skeleton`."""

    is_by_lines: ClassVar[bool] = False
    has_plural_keys: ClassVar[bool] = False
    needs_every_form: ClassVar[bool] = False
    """Whether its platform shows no `other` in place of a plural form that is missing."""
    shares_keys: ClassVar[bool] = False
    """Whether the files of one folder have one set of keys, so that a string may stand in any of them."""
    falls_back = True
    for_all_languages = ("tree", "nodes", "leaves", "categories")

    def parse(self) -> Node:
        raise NotImplementedError

    def spelt(self, parts: Parts, node: Node, unit: Unit) -> str:
        """What takes the place of the node's value."""
        raise NotImplementedError

    def parts(self, text: str) -> Parts:
        return [text]

    def syntax(self, text: str, node: Node | None) -> Syntax:
        return Syntax(platform=Platform.WEB)

    def note(self, node: Node) -> str:
        """The comments above it, and one at the end of its line."""
        lead = self.text[node.start : node.value[0]]
        lead = lead if self.is_by_lines else re.sub(r"\A[^\r\n]*[\r\n]", "", lead)  # which is the last item's
        after = _COMMENT_AFTER.match(self.text, node.value[1])
        return " ".join([*_COMMENT.findall(lead), after[0] if after else ""])

    def language_edits(self) -> Iterator[Edit]:
        """Where the file names its language."""
        return iter(())

    def is_copied(self, node: Node) -> bool:
        """Whether a translation needs this item too."""
        return True

    def companions(self, key: str, are_copies: bool) -> list[Node]:
        """Items without text that go with that string. `are_copies` says that no person has changed any such item."""
        return []

    def outdated_with(self, key: str, source: Self, are_copies: bool) -> list[Node]:
        """Items that have to follow the source when that string is translated again."""
        return []

    def shared_texts(self) -> set[str]:
        """The keys of strings whose text other keys refer to."""
        return set()

    def may_inherit(self, key: str, source: Self) -> bool:
        """Whether a key that is not written out may come from another part of the file."""
        return False

    def check_beside(self, source: Self) -> None:
        """Raises if the program that reads the source could not read this translation."""

    def comments(self, node: Node) -> list[str]:
        """Those above an item and beside it, but not those of its children."""
        first, last = (node.children[0].start, node.children[-1].end) if node.children else node.value
        if not last:  # it has no string
            first = last = node.end
        beside = re.search(r"(?:(?<=\s)#|//).*", self.text[last : node.end]) if self.is_by_lines else None
        lead = self.text[node.start : first]
        after_name = (
            re.findall(r"(?<=:)[ \t]+(#.*)", _COMMENT.sub("", lead)) if self.is_by_lines and node.children else []
        )
        return [*_COMMENT.findall(lead), *after_name, *([beside[0]] if beside else [])]

    @cached_property
    def tree(self) -> Tree:
        return Tree(
            self.text,
            self.parse() if self.text.strip() else Node("", 0, len(self.text)),
            self.newline,
            self.is_by_lines,
        )

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return dict(self.tree.root.walk())

    @cached_property
    def leaves(self) -> dict[str, Node]:
        return {key: node for key, node in self.nodes.items() if node.text is not None}

    def check_keys(self) -> None:
        """A key with a dot may spell the path of a nested one. An app finds only one of the two."""
        parents = {child: node for node in (self.tree.root, *self.nodes.values()) for child in node.children or ()}
        first: dict[str, Node] = {}
        for key, node in self.tree.root.walk():
            if node.text is not None and parents.get(first.setdefault(key, node)) is not parents.get(node):
                message = f"{key!r} is the name of two strings, a nested one and one with a dot. Rename one."
                raise fault_at(self.name, self.text, node.value[0], message)

    @cached_property
    def categories(self) -> dict[Node, str]:
        parents = (node for node in (self.tree.root, *self.nodes.values()) if node.children)
        return {
            node: name for parent in parents for group in self._groups(parent).values() for name, node in group.items()
        }

    def _groups(self, parent: Node) -> dict[str, dict[str, Node]]:
        """The plurals among its children, by the start of their keys."""
        children = [each for each in parent.children or () if self.has_plural_keys and each.key.endswith(CATEGORIES)]
        groups: dict[str, dict[str, Node]] = defaultdict(dict)
        for child in children:
            if child.text is not None and (found := _PLURAL.fullmatch(child.key)):
                groups[found[1]][found[2]] = child
        if len(groups.get("", ())) < len(parent.children or ()):
            groups.pop("", None)
        rule = plural_rule(self.source_lang) if groups else None
        needed = {"other", "one"} if rule and "one" in rule.tags and parent.detail != "plurals" else {"other"}
        return {
            stem: group for stem, group in groups.items() if group.keys() >= needed and self._is_plural(stem, group)
        }

    def _is_plural(self, stem: str, group: dict[str, Node]) -> bool:
        """Keys such as reason_one, reason_two and reason_other only look like one."""
        if not stem or stem.endswith("_ordinal_"):
            return True
        rule, texts = plural_rule(self.source_lang), [node.text or "" for node in group.values()]
        has_count = any("count" in text for text in texts)
        if rule and not has_count and not group.keys() <= {*rule.tags, "zero", "other"}:
            return False
        return any(map(ARGUMENT_SIGN.search, texts)) or fuzz.ratio(texts[0], group["other"].text or "") >= 50

    @cached_property
    def skeleton(self) -> Self:
        """This file with the target language's name and plural forms, but still with the source's text."""
        if self.source_lang == self.target_lang:
            return self
        own = self.with_text(self._with_plurals(self.tree.root)) if self.categories else self
        own = own.with_text(edited(own.text, own.language_edits()))
        return self if own.text == self.text else replace(own, source_lang=self.target_lang)

    def with_text(self, text: str) -> Self:
        return self if text == self.text else replace(self, text=text)

    def _with_plurals(self, node: Node) -> str:
        if not node.children:
            return self.text[node.start : node.end]
        items = {child: [self._with_plurals(child)] for child in node.children}
        for stem, group in self._groups(node).items():
            texts = {name: each.text or "" for name, each in group.items()}
            forms = plural_forms(texts, self.target_lang, stem.endswith("_ordinal_"))
            if forms != {name: name for name in group}:
                items |= {child: [] for child in group.values()}
                items[group["other"]] = [self._renamed(group[model], model, name) for name, model in forms.items()]
        return self.tree.with_items(node, [item for own in items.values() for item in own])

    def _renamed(self, node: Node, old: str, new: str) -> str:
        return self.text[node.start : node.name_end - len(old)] + new + self.text[node.name_end : node.end]

    def unit(self, key: str, text: str, node: Node | None) -> Unit:
        category, note = self.categories.get(node) if node else None, self.note(node) if node else ""
        other = self.leaves.get(f"{key.removesuffix(category)}other") if category else None
        numbers = plural_counts(self.target_lang, "_ordinal_" in key)[category] if category and other else 0
        is_too_narrow = other and numbers > 1 and lacks_number(text, other.text or "")
        return Unit(
            self.parts(text),
            syntax=self.syntax(text, node),
            key=key,
            form=form_of(category) if category else None,
            plural=plain(self.parts(other.text or "")) if other else "",
            numbers=numbers,
            general=self.parts(other.text or "") if other and is_too_narrow else None,
            max_length=limit_in(note),
            place=node,
        )

    def read(self) -> Iterator[Unit]:
        own = self.skeleton
        return (own.unit(key, node.text, node) for key, node in own.tree.root.walk() if node.text is not None)

    def span(self, unit: Unit) -> tuple[int, int]:
        """That of its source, which an added plural form shares with `other`."""
        stem = _PLURAL.fullmatch(unit.key.rpartition(".")[2])
        node = self.leaves.get(unit.key) or self.leaves.get(f"{unit.key.removesuffix(stem[2] if stem else '')}other")
        return node.value if node else (0, 0)

    def edits(self, translations: Translations) -> Iterator[Edit]:
        own = self.skeleton
        yield (
            0,
            len(self.text),
            own.filled({unit.place: (outcome.parts, unit) for unit, outcome in translations.items()}),
        )

    def filled(self, values: dict[Node, tuple[Parts, Unit]]) -> str:
        edits = []
        for node, (parts, unit) in values.items():
            if (text := self.spelt(parts, node, unit)) != self.spelt(self.parts(node.text or ""), node, unit):
                edits.append((*node.value, text))
        return edited(self.text, edits)

    def merged_into(
        self, old: Self | None, drops: Set[Node], omits: Set[Node], copied: Set[Node], replaces: Set[Node]
    ) -> Self:
        """`old` without `drops`, and with this file's other items, also in place of `replaces`. Those that are new
        still have the source's text.

        `omits` are items of the skeleton. The comments of an item that goes stay, unless it is in `copied`.
        """

        def remains(node: Node, is_replaced: bool) -> str:
            if not old or node in copied:
                return ""
            is_whole = node is old.tree.root
            comments = (
                [each for each in _COMMENT.findall(old.text) if each not in new.text]
                if is_whole
                else old.comments(node)
            )
            if self.is_by_lines:
                return "".join(each + old.newline for each in comments)
            return "".join(f"{old.newline}  {each.strip()}" for each in comments)

        new = self.skeleton
        base = old.tree if old else replace(new.tree, root=Node("", 0, 0))
        omits = {*omits, *(node for node in new.tree.root.children or () if not new.is_copied(node))}
        text = new.completed(Merge(new.tree, base, drops, omits, remains, replaces=replaces).text())
        merged = (old or new).with_text(text)
        with blaming(f"{merged.name} cannot take the new items of {self.name}. With them"):
            assert merged.tree
        return merged

    def completed(self, text: str) -> str:
        """A translation, with the declarations that this file's items need."""
        return text

    def uneven_lists(self, other: Self) -> list[str]:
        """The keys of lists whose items cannot be matched by their place."""
        lists = (
            (key, node, other.nodes.get(key)) for key, node in self.nodes.items() if node.is_list and node.has_text
        )
        return [
            key
            for key, own, theirs in lists
            if theirs and theirs.children and len(theirs.children) != len(own.children or ())
        ]

    def paired_with(self, other: Self, request: Request) -> Iterator[Unit]:
        own, theirs = self.skeleton, other.leaves
        if own.leaves and theirs and own.leaves.keys().isdisjoint(theirs):
            raise NmtError(f"{self.name} and {other.name} have no key in common. Give a file and its translation.")
        uneven = tuple(f"{key}." for key in own.uneven_lists(other))
        request.skipped.update("without a source" for key in theirs if key not in own.leaves)
        for key, node in own.leaves.items():
            if key.startswith(uneven):
                request.skipped["in a list of another length"] += 1
            elif key not in theirs or not theirs[key].text:
                request.skipped["untranslated"] += 1
            else:
                yield replace(own.unit(key, node.text or "", node), target=other.parts(theirs[key].text or ""))
