"""Giving a translation the items that its source has gained, and taking from it those that are named."""

import re
from collections import defaultdict
from collections.abc import Callable, Set
from dataclasses import dataclass

from nmt.engine.formats.base.tree import Node, Tree


@dataclass(frozen=True)
class Merge:
    """All other items of `old` stay as it spells them, and in its order."""

    new: Tree
    old: Tree
    drops: Set[Node] = frozenset()
    """Items of `old` that go."""
    omits: Set[Node] = frozenset()
    """Items of `new` that are not added."""
    remains: Callable[[Node, bool], str] = lambda *_: ""
    """The comments that stay of a string of `old`, given whether another takes its place."""
    holds_sources: bool = False
    """Whether a string is its source in both, so that an item with another one is replaced."""
    replaces: Set[Node] = frozenset()
    """Items of `old` that give way whole to those of `new`."""

    def text(self) -> str:
        if not self.old.root.children:
            return self._pruned(self.new.root, self.remains(self.old.root, True))
        return self._with_children(self.new.root, self.old.root)

    def _goes(self, old: Node) -> bool:
        return old in self.drops or (bool(old.children) and all(map(self._goes, old.children or ())))

    def _is_added(self, new: Node) -> bool:
        """An item without text comes only with a new file, or inside a new item that has some."""
        return new not in self.omits and (new.text is not None or any(map(self._is_added, new.children or ())))

    def _merged(self, new: Node | None, old: Node) -> str | None:
        """None if it goes."""
        is_wanted = new is not None and self._is_added(new)
        if new and old in self.replaces:
            return self._in_place_of(new, old)
        are_alike = bool(new and new.children and old.children and new.is_list == old.is_list)
        if self._goes(old) and not (is_wanted and are_alike):
            return self._in_place_of(new, old) if new and is_wanted else None
        if old.children:
            return self._with_children(new if are_alike else None, old)
        is_other = old.text is None or (self.holds_sources and new is not None and old.text != new.text)
        return self._in_place_of(new, old) if new and is_wanted and is_other else self.old.text[old.start : old.end]

    def _with_children(self, new: Node | None, old: Node) -> str:
        assert old.children
        own = {child.key: child for child in (new and new.children) or ()}
        if new and own and (old.is_rigid or new.is_rigid):
            theirs = dict(old.walk())
            lacks = any(path not in theirs for path, node in new.walk() if self._is_added(node))
            has_changed = lacks or any(node in self.drops for node in theirs.values())
            return self._copied(new, old.column) if has_changed else self.old.text[old.start : old.end]
        present = {child.key for child in old.children}
        following: dict[str | None, list[str]] = defaultdict(list)
        before = None
        for child in own.values():
            if child.key in present:
                before = child.key
            elif self._is_added(child):
                following[before].append(self._copied(child, old.children[0].column))
        items, comments = following.pop(None, []), ""
        for child in old.children:
            if (item := self._merged(own.get(child.key), child)) is None:
                comments += self._comments(child, is_replaced=False)
            else:
                items.append(comments + item)
                comments = ""
            items += following.pop(child.key, [])
        if comments:  # they are no item, so no separator goes before them
            items[-1:] = ["".join(items[-1:]) + comments]
        return self.old.with_items(old, items)

    def _comments(self, old: Node, is_replaced: bool) -> str:
        return "".join(self.remains(node, is_replaced) for node in (old, *(node for _, node in old.walk())))

    def _in_place_of(self, new: Node, old: Node) -> str:
        return self._comments(old, is_replaced=True) + self._copied(new, old.column)

    def _pruned(self, node: Node, lead: str = "") -> str:
        """A node of `new`, without what is omitted."""
        if not node.children or not (self.omits or lead):
            return self.new.text[node.start : node.end]
        kept = [each for each in node.children if self._is_added(each) or not (each.has_text or each in self.omits)]
        items = list(map(self._pruned, node.children if node.is_list else kept))
        items[:1] = [lead + "".join(items[:1])]
        return self.new.with_items(node, items)

    def _copied(self, node: Node, column: int) -> str:
        text, shift = re.sub(r"\r\n|\r|\n", self.old.newline, self._pruned(node)), column - node.column
        return re.sub(rf"(?m)^ {{0,{max(0, -shift)}}}(?=[^\r\n])", " " * shift, text) if shift else text
