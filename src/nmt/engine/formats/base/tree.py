"""A file's items as spans of its text, so that one can be added or removed while all others keep their bytes."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nmt.system.errors import FileError, NmtError

MAX_DEPTH = 50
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
    fault: str = ""
    """Why the platform's build would refuse its spelling."""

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

    @cached_property
    def strings(self) -> list[Node]:
        return [node for _, node in self.root.walk() if node.text is not None]

    def string_at(self, position: int) -> Node:
        return self.strings[bisect_right(self.strings, position, key=lambda node: node.start) - 1]

    def frame(self) -> str:
        """All that stands outside its strings' items, but for white space and commas."""
        edges = [0, *(edge for node in self.strings for edge in (node.start, node.end)), len(self.text)]
        outside = "".join(self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        return re.sub(r"[\s,]+", "", outside)

    def with_items(self, node: Node, items: list[str]) -> str:
        """The text of a node that has children, with these in their place."""
        assert node.children
        if self.is_by_lines and not node.is_rigid:
            items = [each if each.endswith(("\n", "\r")) else each + self.newline for each in items[:-1]] + items[-1:]
        before, after = self.text[node.start : node.children[0].start], self.text[node.children[-1].end : node.end]
        return before + node.separator.join(items) + after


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
    return FileError(name, line_at(text, position), message)


def check_depth(name: str, text: str, position: int, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise fault_at(name, text, position, f"nested more than {MAX_DEPTH} deep. Flatten it.")
