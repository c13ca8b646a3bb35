"""Changing values in the text of params.yaml, with its comments kept."""

import io
import re
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from nmt.pipeline.project.params.data import SPLITS, Corpus
from nmt.pipeline.project.params.loading import parse_params
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.settings import as_list


def round_trip_yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(type(None), lambda own, _: own.represent_scalar("tag:yaml.org,2002:null", "null"))
    return yaml


def dumped(document: Any) -> str:
    text = io.StringIO()
    round_trip_yaml().dump(document, text)
    return text.getvalue()


def load_yaml(path: Path) -> Any:
    try:
        return round_trip_yaml().load(path)
    except (OSError, YAMLError) as error:
        raise NmtError(f"{path} cannot be read: {error}. Fix it, or get it back from git.") from None


def value_at(document: Any, name: str) -> Any:
    return reduce(getitem, name.split("."), document)


def flattened(sections: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}


def edited(text: str, changes: dict[str, Any]) -> str:
    return dumped(_changed(round_trip_yaml().load(text), changes))


def for_direction(direction: str, text: str, changes: dict[str, Any]) -> dict[str, Any]:
    """The same changes, as that direction's overrides. One inside a shared corpus has to stay in the shared list."""
    if not direction:
        return changes
    own = (round_trip_yaml().load(text)["directions"].get(direction) or {}).get("data", {})

    def placed(name: str) -> str:
        keys = name.lstrip("+").split(".")
        is_in_shared_list = keys[0] == "data" and len(keys) > 2 and keys[1] not in own
        is_shared = keys[0] in ("custom", "directions") or is_in_shared_list
        return name if is_shared else ".".join(["directions", direction, *keys])

    return {placed(name): value for name, value in changes.items()}


def with_changes(params: Params, changes: dict[str, Any]) -> Params:
    try:
        return parse_params(dumped(_changed(params.model_dump(mode="json"), changes)), "params.yaml")
    except NmtError as error:  # its lines are of no file
        raise NmtError(re.sub(r"(?m)^params.yaml:\d+: ", "", str(error))) from None


def _changed(document: Any, changes: dict[str, Any]) -> Any:
    """Keys are dotted, as in `train.seed` or `data.train.0.weight`. The place after a list's last item adds one."""
    for name, value in changes.items():
        place, keys = document, name.lstrip("+").split(".")
        own = keys[2:] if keys[0] == "directions" else keys
        in_corpora = len(own) > 2 and own[0] == "data" and own[1] in SPLITS
        try:
            for depth, key in enumerate(keys, 1 + len(own) - len(keys)):
                index = int(key) if isinstance(place, list) else key
                if depth == len(own) and index == len(place):
                    place.append(value)
                elif depth == len(own):
                    place[index] = value
                elif in_corpora and depth == 2:
                    place[index] = as_list(place.get(index))
                elif in_corpora and depth == 3 and not isinstance(place[index], dict):
                    place[index] = Corpus.expand(place[index])
                elif isinstance(place, dict) and place.get(index) is None:
                    place[index] = {}
                if depth == -1 and isinstance(place[index], CommentedMap):
                    place[index].fa.set_block_style()  # a line for each direction
                place = place[index]
        except (ValueError, IndexError, TypeError):
            raise NmtError(f"params.yaml has no place for {name}. Name a parameter, as in train.seed.") from None
    return document
