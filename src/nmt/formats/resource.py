"""An app's strings in one language, each under a key."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

from nmt.formats.document import Document, Edit, Translations, edited
from nmt.formats.request import Request
from nmt.formats.tree import CATEGORIES, Merge, Node, Tree
from nmt.system.errors import NmtError, blaming
from nmt.text import languages
from nmt.text.grammars import GRAMMARS
from nmt.text.markup import Syntax
from nmt.text.segment import Parts, plain
from nmt.text.units import Unit

_PLURAL = re.compile(rf"(.*_|)({'|'.join(CATEGORIES)})")
_LIMIT = re.compile(r"(?i)(?:char(?:acter)?[ _-]?limit|max[ _-]?length)\W{0,4}(\d+)")
_COMMENT = re.compile(r"(?s)<!--.*?-->|/\*.*?\*/|(?<![^\r\n])[ \t]*(?:[#!]|//)[^\r\n]*")
_COMMENT_AFTER = re.compile(r"(?:</\w+>|;)?[ \t]*(?:<!--.*?-->|(?:#|//).*)")
_NUMBER = re.compile(r"[%{$]")


def form_of(category: str) -> int | None:
    """As the memory numbers them. Only `one` and `other` have their like in a PO file."""
    return {"one": 0, "other": None}.get(category, 10 + CATEGORIES.index(category))


def limit_in(note: str) -> int | None:
    return int(found[1]) if (found := _LIMIT.search(note)) else None


def format_syntax(text: str, flag: str, sign: str) -> Syntax:
    """A string is a format only if it has a directive, such as `sign` finds. Any other writes % or ' as it is."""
    return Syntax(flag=flag) if re.search(sign, text) and flag in GRAMMARS else Syntax()


def plural_forms(source: dict[str, str], language: str, is_ordinal: bool = False) -> dict[str, str]:
    """Each category of the language, with the source's category that it is translated from."""
    if not (rule := languages.plural_rule(language, is_ordinal)):
        return {name: name for name in source}
    # Russian's `one` also serves 21, so it needs the number, which "One file" lacks.
    lacks_number = len(_NUMBER.findall(source.get("one", ""))) < len(_NUMBER.findall(source["other"]))
    usable = set(source) - ({"one"} if lacks_number and "one" in map(rule, range(2, 200)) else set())
    wanted = {*rule.tags, "other", *({"zero"} & set(source))}  # which apps use for 0 in any language
    return {name: name if name in usable else "other" for name in CATEGORIES if name in wanted}


class Resource(Document):
    """A format defines `parse` and `spelt`. A unit's place is its node in the `skeleton`."""

    is_by_lines: ClassVar[bool] = False
    has_plural_keys: ClassVar[bool] = False
    for_all_languages = ("tree", "nodes", "leaves", "categories")

    def parse(self) -> Node:
        raise NotImplementedError

    def spelt(self, parts: Parts, node: Node, unit: Unit) -> str:
        """What takes the place of the node's value."""
        raise NotImplementedError

    def parts(self, text: str) -> Parts:
        return [text]

    def syntax(self, text: str, node: Node | None) -> Syntax:
        return Syntax()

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

    def is_kept(self, node: Node, parent: Node) -> bool:
        """Whether an item stays in a translation, though `parent` in this file lacks it."""
        plural = _PLURAL.fullmatch(node.key) if self.has_plural_keys else None
        return not node.has_text or bool(plural and plural[1] in self._groups(parent))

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
        rule = languages.plural_rule(self.source_lang) if groups else None
        needed = {"other", "one"} if rule and "one" in rule.tags and parent.detail != "plurals" else {"other"}
        return {stem: group for stem, group in groups.items() if group.keys() >= needed}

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
        return Unit(
            self.parts(text),
            syntax=self.syntax(text, node),
            key=key,
            form=form_of(category) if category else None,
            plural=plain(self.parts(other.text or "")) if other else "",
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

    def merged_into(self, old: Self | None, spared: frozenset[Node] = frozenset()) -> Self:
        """`old` with this file's items. Those that are new to it still have the source's text."""
        new = self.skeleton
        base = old.tree if old else replace(new.tree, root=Node("", 0, 0))
        text = new.completed(Merge(new.tree, base, new.is_copied, new.is_kept, spared=spared).text())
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
