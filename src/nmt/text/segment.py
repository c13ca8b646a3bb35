"""A segment: text with inline codes, which a translation has to carry over unchanged."""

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
    """As it stands in the source, and so in the translation."""
    name: str = ""
    """What an opening code and its closing code have in common."""
    is_tag: bool = False
    """Markup, as opposed to a code that the reader of the text would see."""


Parts = list[str | Code]


def codes_of(parts: Parts) -> list[Code]:
    return [part for part in parts if isinstance(part, Code)]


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
