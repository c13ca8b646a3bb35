"""Changing values in the text of params.yaml, with its comments kept."""

import io
from typing import Any

from ruamel.yaml import YAML

from nmt.errors import NmtError


def edited(text: str, changes: dict[str, Any]) -> str:
    """Keys are dotted, as in `train.seed` or `data.train.0.weight`."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(type(None), lambda own, _: own.represent_scalar("tag:yaml.org,2002:null", "null"))
    document = yaml.load(text)
    for name, value in changes.items():
        place, keys = document, name.split(".")
        try:
            for depth, key in enumerate(keys, 1):
                index = int(key) if isinstance(place, list) else key
                if depth == len(keys):
                    place[index] = value
                elif isinstance(place, dict) and place.get(index) is None:
                    place[index] = {}
                elif keys[0] == "data" and depth == 2 and not isinstance(place[index], list):
                    place[index] = [place[index]]
                elif keys[0] == "data" and depth == 3 and not isinstance(place[index], dict):
                    place[index] = {"files": place[index]}
                place = place[index]
        except (ValueError, IndexError, TypeError):
            raise NmtError(f"params.yaml has no place for {name}. Name a parameter, as in train.seed.") from None
    changed = io.StringIO()
    yaml.dump(document, changed)
    return changed.getvalue()
