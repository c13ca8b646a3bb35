"""Reading a YAML file of settings, with messages that name the line."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

from nmt.system.errors import FileError, NmtError


def read_yaml(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(path, line, "not UTF-8. Save the file as UTF-8.") from None


def parse_yaml(text: str, name: str) -> Any:
    """YAML 1.2, as DVC reads it: `no` is Norwegian and `1e-4` is a number."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}:{mark.line + 1}" if mark else name
        raise NmtError(f"{place}: not valid YAML: {getattr(error, 'problem', error)}. Fix that line.") from None


@contextmanager
def explained(text: str, name: str, overrides: tuple[str, ...] = ()) -> Iterator[None]:
    """`overrides` leads to where the file may have other values for the same keys."""
    try:
        yield
    except ValidationError as error:
        document = YAML().load(text)
        problems: dict[str, list[str]] = {}
        for details in error.errors():
            place, hint = _explain(details, document, name, overrides)
            problems.setdefault(place, []).append(hint)
        # A value that fits none of a union's types has one error for each.
        lines = [f"{place}: {', or '.join(dict.fromkeys(hints))}" for place, hints in problems.items()]
        raise NmtError("\n".join(line if line[-1] in ".?" else f"{line}." for line in lines)) from None


def _explain(details: ErrorDetails, document: Any, name: str, overrides: tuple[str, ...]) -> tuple[str, str]:
    steps = list(details["loc"])
    if details["type"] == "invalid_key":
        steps.append(details["ctx"]["key"])
    with suppress(LookupError, TypeError):
        reduce(getitem, [*overrides, *steps[:2]], document)
        steps[:0] = overrides
    line, keys = 0, []
    for step in steps:
        if isinstance(document, CommentedMap) and step in document:
            line = document.lc.key(step)[0] if step in (document.lc.data or ()) else line
        elif isinstance(document, CommentedSeq) and isinstance(step, int) and step < len(document):
            line = document.lc.item(step)[0]
        else:
            continue
        document = document[step]
        keys.append(str(step))
    if details["type"] in ("missing", "invalid_key") and keys[-1:] != [str(steps[-1])]:
        keys.append(str(steps[-1]))

    if details["type"] == "missing":
        hint = "missing. Add it"
    elif details["type"] in ("invalid_key", "value_error"):
        hint = details["msg"].removeprefix("Value error, ")
    elif details["type"] == "model_type":
        hint = "give `key: value` lines here"
    else:
        hint = f"{details['input']!r:.60} {details['msg'].removeprefix('Input ')}"
    return f"{name}:{line + 1}: {'.'.join(keys) or 'the file'}", hint
