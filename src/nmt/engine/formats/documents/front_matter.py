"""The title and the description at the top of a Markdown file, in YAML or TOML."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress

from ruamel.yaml import YAML, MappingNode, ScalarNode
from ruamel.yaml.error import YAMLError

KEYS = ("title", "description")
Value = tuple[int, int, str]  # its start and its end in the front matter, and its text


def yaml_values(matter: str) -> Iterator[Value]:
    with suppress(YAMLError, RecursionError):
        root = YAML(typ="safe", pure=True).compose(matter)
        for key, value in root.value if isinstance(root, MappingNode) else ():
            is_text = isinstance(value, ScalarNode) and str(value.tag).endswith(":str") and not value.anchor
            if key.value in KEYS and is_text:
                yield value.start_mark.index, len(matter[: value.end_mark.index].rstrip()), value.value


def toml_values(matter: str) -> Iterator[Value]:
    top = re.split(r"(?m)^\[", matter, maxsplit=1)[0]
    for found in re.finditer(rf"""(?m)^(?:{"|".join(KEYS)}) *= *("(?:[^"\\\n]|\\.)+"|'[^'\n]+')""", top):
        with suppress(tomllib.TOMLDecodeError):
            yield *found.span(1), tomllib.loads(f"text = {found[1]}")["text"]


def spelt_value(text: str, old: str) -> str:
    """Without quotes if the old value had none, and YAML reads it so. JSON's strings are those of YAML and TOML too."""
    if old[0] not in "\"'|>" and text.isprintable():
        with suppress(YAMLError, ValueError):
            # Older parsers read these words as booleans.
            if YAML(typ="safe", pure=True).load(f"a: {text}") == {"a": text} and text.lower() not in (
                "no",
                "on",
                "off",
                "yes",
            ):
                return text
    return json.dumps(text, ensure_ascii=False)
