"""Where the members of a JSON text stand."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from nmt.engine.formats.base.tree import MAX_DEPTH, fault_at
from nmt.system.errors import NmtError

_SPACE = re.compile(r"[ \t\r\n]*")
_COLON = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")
_DECODER = json.JSONDecoder(strict=False, parse_int=float)


class Member(NamedTuple):
    key: str
    value: Any
    start: int
    """After the comma or the bracket before it."""
    name_end: int
    value_start: int
    value_end: int
    end: int


def as_strict(text: str) -> str:
    """With spaces for the comments and the trailing commas that VS Code and TypeScript allow."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0])

    for pattern in (r"//[^\r\n]*|/\*(?s:.*?)\*/", r",(?=\s*[}\]])"):
        if re.search(pattern, text):
            text = re.sub(rf'"(?:[^"\\]|\\.)*+"|{pattern}', blank, text)
    return text


def loaded(name: str, text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise fault_at(name, text, error.pos, f"not valid JSON ({error.msg}). Fix that line.") from None
    except (RecursionError, ValueError):
        raise NmtError(f"{name}: nested more than {MAX_DEPTH} deep, or with an endless number. Fix it.") from None


def after_space(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]


def members(text: str, opening: int) -> Iterator[Member]:
    """Of the object or the array that opens there, in a text that is valid."""
    is_object, start, index = text[opening] == "{", opening + 1, 0
    while text[position := after_space(text, start)] not in "}]":
        key, name_end = str(index), position
        if is_object:
            key, name_end = _DECODER.raw_decode(text, position)
            position = _COLON.match(text, name_end).end()  # type: ignore[union-attr]
        value, value_end = _DECODER.raw_decode(text, position)
        is_last = text[comma := after_space(text, value_end)] != ","
        yield Member(key, value, start, name_end - 1, position, value_end, value_end if is_last else comma)
        if is_last:
            return
        start, index = comma + 1, index + 1
