"""A file's items as spans of its text, so that one can be added or removed while all others keep their bytes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from nmt.system.errors import NmtError

MAX_DEPTH = 50
CATEGORIES = ("zero", "one", "two", "few", "many", "other")
LINE_END = re.compile(r"\r\n|\r|\n|\Z")


@dataclass(slots=True, eq=False)
class Node:
    key: str
    """Its name among its siblings."""
    start: int
    """Before the white space and the comments that lead up to it."""
    end: int
    text: str | None = None
    """For a string that is translated."""
    value: tuple[int, int] = (0, 0)
    """Where that string is spelt."""
    children: "list[Node] | None" = None
    separator: str = ""
    """What stands between its children."""
    is_list: bool = False
    is_rigid: bool = False
    """Whether it can only be replaced whole."""
    name_end: int = 0
    """Where its name ends, which may do so in a plural category."""
    column: int = 0
    """Where the format needs siblings to be indented alike."""
    detail: Any = None

    def walk(self, path: str = "") -> Iterator[tuple[str, "Node"]]:
        """All below it, each with its dotted key."""
        for child in self.children or ():
            own = f"{path}.{child.key}" if path else child.key
            yield own, child
            if child.children:
                yield from child.walk(own)

    @property
    def has_text(self) -> bool:
        return self.text is not None or any(child.has_text for child in self.children or ())


@dataclass(frozen=True)
class Tree:
    text: str
    root: Node
    newline: str
    is_by_lines: bool
    """Whether an item ends with its line."""

    def with_items(self, node: Node, items: list[str]) -> str:
        """The text of a node that has children, with these in their place."""
        assert node.children
        if self.is_by_lines and not node.is_rigid:
            items = [each if each.endswith(("\n", "\r")) else each + self.newline for each in items[:-1]] + items[-1:]
        before, after = self.text[node.start : node.children[0].start], self.text[node.children[-1].end : node.end]
        return before + node.separator.join(items) + after


@dataclass(frozen=True)
class Merge:
    """Gives `old` the items of `new`. Those that both have stay as `old` spells them, and in its order."""

    new: Tree
    old: Tree
    adds: Callable[[Node], bool] = lambda _: True
    keeps: Callable[[Node, Node], bool] = lambda item, _: not item.has_text
    """Asked about an item that only `old` has, with its parent in `new`."""
    holds_sources: bool = False
    """Whether a string is its source in both, so that an item with another one is replaced."""
    spared: frozenset[Node] = frozenset()
    """Items of `old` that stay as they are, and those of `new` that they stand for."""

    def text(self) -> str:
        return self._merged(self.new.root, self.old.root) if self.old.root.children else self._pruned(self.new.root)

    def _merged(self, new: Node, old: Node) -> str:
        kept = self.old.text[old.start : old.end]
        if self._is_spared(old) or (not new.has_text and not (new.children is not None and old.has_text)):
            return kept
        if new.children is None or not old.children:
            is_alike = (
                old.text is not None and new.text is not None and (old.text == new.text or not self.holds_sources)
            )
            return kept if is_alike else self._copied(new, old.column)
        own, theirs = ({child.key: child for child in node.children or ()} for node in (new, old))
        if old.is_rigid or new.is_rigid:
            is_alike = [path for path, _ in new.walk()] == [path for path, _ in old.walk()]
            return kept if is_alike else self._copied(new, old.column)
        following: dict[str | None, list[str]] = defaultdict(list)
        before = None
        for child in new.children:
            if child.key in theirs:
                before = child.key
            elif self.adds(child) and not self._is_spared(child):
                following[before].append(self._copied(child, old.children[0].column))
        items = following.pop(None, [])
        for child in old.children:
            if child.key in own:
                items += [self._merged(own[child.key], child), *following.pop(child.key, [])]
            elif self.keeps(child, new) or self._is_spared(child):
                items.append(self.old.text[child.start : child.end])
        return self.old.with_items(old, items)

    def _is_spared(self, node: Node) -> bool:
        """A plural is if its forms are."""
        forms = node.children if self.spared and node.children else [node]
        return all(each in self.spared and (each is node or each.key in CATEGORIES) for each in forms)

    def _pruned(self, node: Node) -> str:
        children = node.children or []
        items = [self.new.text[each.start : each.end] for each in children if self.adds(each)]
        return self.new.with_items(node, items) if len(items) < len(children) else self.new.text[node.start : node.end]

    def _copied(self, node: Node, column: int) -> str:
        text, shift = (
            re.sub(r"\r\n|\r|\n", self.old.newline, self.new.text[node.start : node.end]),
            column - node.column,
        )
        return re.sub(rf"(?m)^ {{0,{max(0, -shift)}}}(?=[^\r\n])", " " * shift, text) if shift else text


def line_end(text: str, position: int) -> int:
    """After the line's ending."""
    found = LINE_END.search(text, position)
    assert found
    return found.end()


def below_heading(text: str, position: int) -> int:
    """Where the first item starts, whose name is at `position`. Comments above an empty line belong to the file."""
    gaps = [found.end() for found in re.finditer(r"(?:\r\n|\r(?!\n)|\n)[ \t]*(?:\r\n?|\n)", text[:position])]
    return gaps[-1] if gaps else 0


def line_at(text: str, position: int) -> int:
    return text.count("\n" if "\n" in text else "\r", 0, position) + 1


def fault_at(name: str, text: str, position: int, message: str) -> NmtError:
    return NmtError(f"{name}:{line_at(text, position)}: {message}")


def check_depth(name: str, text: str, position: int, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise fault_at(name, text, position, f"nested more than {MAX_DEPTH} deep. Flatten it.")
