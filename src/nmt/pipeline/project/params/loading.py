"""Reading params.yaml, with messages that name the line."""

from functools import lru_cache
from pathlib import Path

from nmt.engine.projects.listing import first_pair, listed_directions, read_params
from nmt.engine.projects.names import opposite
from nmt.migrations.params import migrated
from nmt.pipeline.project.params.directions import sections_of, usual_source
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.yaml_files import explained, parse_yaml


def load_params(path: Path) -> Params:
    return parse_params(read_params(path), str(path))


def parse_params(text: str, name: str) -> Params:
    """Of a file for one pair, or else of its first direction."""
    return next(iter(parse_directions(text, name).values()))


@lru_cache(maxsize=4)  # `check` asks several times
def parse_directions(text: str, name: str) -> dict[str, Params]:
    """Each direction's parameters, by its folder. That of the pair which `data` names is the root, or ""."""
    given = migrated(parse_yaml(text, name))
    with explained(text, name):
        if not (listed := listed_directions(given)):
            return {"": Params.model_validate(given)}
    family = {}
    for direction in listed:
        sections = sections_of(direction, listed, given)
        if not sections["data"].get("train"):
            raise no_corpus(name, direction)
        with explained(text, name, ("directions", direction)):
            family[direction] = Params.model_validate(sections)
    _check_translators(family, name)
    first, source = first_pair(given), usual_source(listed, given)
    return {"" if name == first else name: params.among(family, source) for name, params in family.items()}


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
