"""What each format's module is given, and what it defines."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from nmt.text.markup import Syntax

Edit = tuple[int, int, str]  # replaces the text from a start to an end


@dataclass(frozen=True)
class Document:
    name: str
    text: str
    source_lang: str
    target_lang: str
    translate: Callable[[list[str], Syntax], list[str]]


@dataclass(frozen=True)
class DocumentFormat:
    suffixes: tuple[str, ...]
    translate: Callable[[Document], str]
    declaration: str | None = None
    """A pattern whose group finds the encoding that a file states."""
    has_references: bool = False
    """Whether it can write any character in any encoding, as &#228;."""
    is_always_utf8: bool = False


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Everything between the edits stays, byte for byte."""
    pieces, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])
