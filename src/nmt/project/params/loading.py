"""Reading params.yaml, with messages that name the line."""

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

from nmt.project.names import opposite
from nmt.project.params.directions import first_pair, listed_directions, sections_of
from nmt.project.params.migrations import migrated
from nmt.project.params.schema import Params
from nmt.system.errors import NmtError


def load_params(path: Path) -> Params:
    return parse_params(read_params(path), str(path))


def read_params(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise NmtError(f"There is no {path} here. Go to a project's folder, or make one: nmt init DIR") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NmtError(f"{path}:{line}: not UTF-8. Save the file as UTF-8.") from None


def parse_params(text: str, name: str) -> Params:
    """Of a file for one pair, or else of its first direction."""
    return next(iter(parse_directions(text, name).values()))


def parse_directions(text: str, name: str) -> dict[str, Params]:
    """Each direction's parameters, by its folder. That of the pair which `data` names is the root, or ""."""
    # YAML 1.2, as DVC reads it: `no` is Norwegian and `1e-4` is a number.
    try:
        given = migrated(YAML(typ="safe", pure=True).load(text))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}:{mark.line + 1}" if mark else name
        raise NmtError(f"{place}: not valid YAML: {getattr(error, 'problem', error)}. Fix that line.") from None
    with _explained(text, name):
        if not (listed := listed_directions(given)):
            return {"": Params.model_validate(given)}
    family = {}
    for direction in listed:
        sections = sections_of(direction, listed, given)
        if not sections["data"].get("train"):
            raise no_corpus(name, direction)
        with _explained(text, name, direction):
            family[direction] = Params.model_validate(sections)
    _check_translators(family, name)
    first = first_pair(given)
    return {"" if direction == first else direction: params.among(family) for direction, params in family.items()}


def no_corpus(name: str, direction: str) -> NmtError:
    return NmtError(
        f"{name}: no training corpus has {direction} pairs. Add one to data.train or to "
        f"directions.{direction}.data.train, or remove that direction."
    )


def _check_translators(family: dict[str, Params], name: str) -> None:
    for direction, params in family.items():
        for corpus in (each for each in params.data.train if each.writing_direction):
            other = family.get(wanted := opposite(direction))
            if corpus.writing_direction != wanted or not other or not params.data.side_of(corpus):
                raise NmtError(
                    f"{name}: translate_with: a direction can only translate {params.data.target_lang} text for "
                    f"{direction}. Name {wanted} there, and list it under `directions`."
                )
            if any(each.writing_direction for each in other.data.train):
                raise NmtError(
                    f"{name}: translate_with: {direction} and {wanted} would wait for each other. For one of them, "
                    "name a folder that `nmt models export` has written."
                )


@contextmanager
def _explained(text: str, name: str, direction: str = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        document = YAML().load(text)
        problems: dict[str, list[str]] = {}
        for details in error.errors():
            place, hint = _explain(details, document, name, direction)
            problems.setdefault(place, []).append(hint)
        # A value that fits none of a union's types has one error for each.
        lines = [f"{place}: {', or '.join(dict.fromkeys(hints))}" for place, hints in problems.items()]
        raise NmtError("\n".join(line if line[-1] in ".?" else f"{line}." for line in lines)) from None


def _explain(details: ErrorDetails, document: Any, name: str, direction: str) -> tuple[str, str]:
    steps = list(details["loc"])
    if details["type"] == "invalid_key":
        steps.append(details["ctx"]["key"])
    with suppress(LookupError, TypeError):  # unless the direction overrides it, the fault is in a shared section
        reduce(getitem, steps[:2], document["directions"][direction])
        steps[:0] = "directions", direction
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
