"""Which directions params.yaml lists. Translating needs no more of it, and starts sooner without the whole schema."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator

from nmt.engine.projects.names import DIRECTION, direction_name, languages_of
from nmt.system.errors import NmtError
from nmt.system.settings import Section, invalid
from nmt.system.yaml_files import explained, parse_yaml, read_yaml

Sections = dict[str, Any]
ALWAYS_SHARED = {
    "version": (),
    "directions": (),
    "custom": (),
    "data": ("source_lang", "target_lang"),
    "retrain": ("cron", "timezone", "webhook"),
}


def _check_name(name: str) -> str:
    languages_of(name)
    return name


def _check_overrides(overrides: Sections) -> Sections:
    for name, section in overrides.items():
        keys = ALWAYS_SHARED.get(name)
        if keys == ():
            raise invalid(name, "it holds for the whole project. Move it to the top of the file.")
        if not isinstance(section, dict):
            raise invalid(name, "give `key: value` lines here.")
        if shared := [key for key in keys or () if key in section]:
            raise invalid(name, f"a direction cannot have its own {shared[0]}. Remove it here.")
    return overrides


Directions = Annotated[
    dict[
        Annotated[str, AfterValidator(_check_name)],
        Annotated[Sections, BeforeValidator(Section.expand), AfterValidator(_check_overrides)],
    ],
    BeforeValidator(Section.expand),
]


class _Listed(BaseModel):
    directions: Directions = {}


def listed_directions(document: Any) -> dict[str, Sections]:
    """Each with its overrides. A file for one pair lists none."""
    if not isinstance(document, dict) or not (listed := _Listed.model_validate(document).directions):
        return {}
    first = first_pair(document)
    return {first: {}} | listed if first else listed


def first_pair(document: Sections) -> str | None:
    """The direction that `data` names. Its files lie in the project's root."""
    source, target = (str(section_in(document, "data").get(key) or "") for key in ("source_lang", "target_lang"))
    return name if DIRECTION.fullmatch(name := direction_name(source, target)) else None


def section_in(sections: Sections, name: str) -> Sections:
    return found if isinstance(found := sections.get(name), dict) else {}


def read_params(path: Path) -> str:
    try:
        return read_yaml(path)
    except FileNotFoundError:
        raise NmtError(f"There is no {path} here. Go to a project's folder, or make one: nmt init DIR") from None


def direction_names(path: Path) -> tuple[str, list[str]]:
    """The pair that `data` names, and all directions if there is a list. Faults in other settings do not matter."""
    return _direction_names(read_params(path), str(path))


@lru_cache(maxsize=4)  # finding a model asks several times, and parsing takes a twentieth of a second
def _direction_names(text: str, name: str) -> tuple[str, list[str]]:
    given = parse_yaml(text, name)
    with explained(text, name):
        return (isinstance(given, dict) and first_pair(given)) or "", list(listed_directions(given))
