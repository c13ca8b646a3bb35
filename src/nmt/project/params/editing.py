"""Changing values in the text of params.yaml, with its comments kept."""

import io
from typing import Any

from ruamel.yaml import YAML

from nmt.project.params.data import SPLITS, Corpus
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


def edited(text: str, changes: dict[str, Any]) -> str:
    """Keys are dotted, as in `train.seed` or `data.train.0.weight`. The place after a list's last item adds one."""
    document = round_trip_yaml().load(text)
    for name, value in changes.items():
        place, keys = document, name.split(".")
        in_corpora = keys[0] == "data" and len(keys) > 2 and keys[1] in SPLITS
        try:
            for depth, key in enumerate(keys, 1):
                index = int(key) if isinstance(place, list) else key
                if depth == len(keys) and index == len(place):
                    place.append(value)
                elif depth == len(keys):
                    place[index] = value
                elif in_corpora and depth == 2:
                    place[index] = as_list(place.get(index))
                elif in_corpora and depth == 3 and not isinstance(place[index], dict):
                    place[index] = Corpus.expand(place[index])
                elif isinstance(place, dict) and place.get(index) is None:
                    place[index] = {}
                place = place[index]
        except (ValueError, IndexError, TypeError):
            raise NmtError(f"params.yaml has no place for {name}. Name a parameter, as in train.seed.") from None
    return dumped(document)
