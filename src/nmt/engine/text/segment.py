"""A segment: text with inline codes, which a translation has to carry over unchanged."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby

from nmt.system.errors import NmtError

MAX_NESTING = 50


class Kind(Enum):
    OPEN = auto()
    CLOSE = auto()
    PLACEHOLDER = auto()
    """Stands for a word, as %s or an address does."""
    MARK = auto()
    """Stands between words, as an anchor or an emoji does."""
    BREAK = auto()
    """Stands in place of a space, as <br/> or a line feed does."""
    BOUNDARY = auto()
    """No sentence goes on across it, as with <p>."""


@dataclass(frozen=True, eq=False)
class Code:
    kind: Kind
    text: str
    """What it is to the reader of the text, or to the program that fills it."""
    name: str = ""
    """What an opening code and its closing code have in common."""
    is_tag: bool = False
    """Markup, as opposed to a code that the reader of the text would see."""
    native: str | None = None
    """How its file spells it, if it is that file's own markup. Any other code is written as a part of the text."""
    inner: tuple["str | Code", ...] = ()
    """The parts of an ICU message."""


Parts = list[str | Code]


def codes_of(parts: Parts) -> list[Code]:
    return [part for part in parts if isinstance(part, Code)]


def text_of(parts: Iterable[str | Code]) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in parts)


def plain(parts: Parts) -> str:
    """Without the markup of its file."""

    def shown(code: Code) -> str:
        if code.inner or not (code.is_tag and code.native):
            return plain(list(code.inner)) or code.text
        return " " if code.kind in (Kind.BREAK, Kind.BOUNDARY) else ""

    return "".join(part if isinstance(part, str) else shown(part) for part in parts)


def spelt(parts: Parts, escape: Callable[[str], str], escape_code: Callable[[str], str] | None = None) -> str:
    """As its file has to write it."""

    def spelling(code: Code) -> str:
        if code.inner:
            return spelt(list(code.inner), escape, escape_code)
        return (escape_code or escape)(code.text) if code.native is None else code.native

    return "".join(escape(part) if isinstance(part, str) else spelling(part) for part in parts)


def as_in_a_file(parts: Parts) -> Parts:
    """With the codes inside the text as text again."""
    plain_parts: Parts = []
    for part in parts:
        if isinstance(part, Code) and part.inner:
            plain_parts += as_in_a_file(list(part.inner))
        else:
            plain_parts.append(part.text if isinstance(part, Code) and part.native is None else part)
    return joined(plain_parts)


def stripped(parts: Parts) -> tuple[str, Parts, str]:
    """The white space before them, the parts without it, and the white space after them."""
    inner, leading, trailing = joined(parts), "", ""
    if inner and isinstance(first := inner[0], str):
        leading, inner[0] = first[: len(first) - len(first.lstrip())], first.lstrip()
    if inner and isinstance(last := inner[-1], str):
        trailing, inner[-1] = last[len(last.rstrip()) :], last.rstrip()
    return leading, joined(inner), trailing


def joined(parts: Parts) -> Parts:
    """With neighbouring strings as one."""
    runs = groupby(filter(None, parts), key=lambda part: isinstance(part, str))
    return [part for is_text, run in runs for part in (["".join(map(str, run))] if is_text else run)]


def pairs_of(codes: list[Code]) -> dict[Code, Code]:
    """Each opening code with its closing code, where they nest properly. The others count as standing alone."""
    pairs = {}
    stack: list[Code] = []
    for code in codes:
        if code.kind is Kind.OPEN:
            stack.append(code)
            del stack[: -MAX_NESTING * 4]  # such as <li>, which need not be closed
        elif code.kind is Kind.CLOSE and stack and stack[-1].name == code.name:
            pairs[stack.pop()] = code
        elif code.kind is Kind.CLOSE:
            stack.clear()
    depth, closing = 0, set(pairs.values())
    for code in codes:
        depth += (code in pairs) - (code in closing)
        if depth > MAX_NESTING:
            raise NmtError(f"Tags are nested more than {MAX_NESTING} deep. Flatten the markup.")
    return pairs
