"""docs/parameters.md, from the typed model: `python -m nmt.pipeline.project.params.reference`."""

import json
from collections.abc import Iterator
from typing import Any

from nmt.engine.metrics.settings import MetricCommand
from nmt.pipeline.project.params.cleaning import Command
from nmt.pipeline.project.params.data import Corpus, LanguageModel, Location
from nmt.pipeline.project.params.schema import Params
from nmt.system.settings import Section, description

BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
KINDS = {"string": "text", "boolean": "true, false", "null": "null", "object": "mapping"}
HEADING = """# Parameters

`make docs` writes this page from the model in `src/nmt/pipeline/project/params/`. A preset may set other values than
these defaults. `params.yaml` is YAML 1.2, so `no` is Norwegian and `1e-4` is a number.
"""


def _allowed(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return ", or ".join(map(_allowed, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    if "$ref" in schema:
        return f"[{(name := schema['$ref'].rpartition('/')[2].lower())}](#a-{name})"
    if schema["type"] == "array":
        return f"list of {_allowed(schema.get('items') or schema['prefixItems'][0])}"
    bounds = [f"{sign} {schema[key]:,}".removesuffix(".0") for key, sign in BOUNDS.items() if key in schema]
    return " ".join([KINDS.get(schema["type"], schema["type"]), " and ".join(bounds)]).strip()


def _tables(section: type[Section], title: str, prefix: str) -> Iterator[str]:
    schemas, rows, inner = section.model_json_schema()["properties"], [], {}
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            inner[f"{prefix}{name}"] = field.annotation
        else:
            default = "required" if field.is_required() else f"`{json.dumps(field.default)}`"
            rows.append(f"| `{name}` | {default} | {_allowed(schemas[name])} | {description(section, name)} |\n")
    yield f"## {title}\n\n| name | default | values | meaning |\n|---|---|---|---|\n{''.join(rows)}"
    for name, nested in inner.items():
        yield from _tables(nested, name, f"{name}.")


def reference() -> str:
    parts = (
        (Params, "The file"),
        (Corpus, "A corpus"),
        (Location, "A location"),
        (LanguageModel, "A language model"),
        (Command, "A command"),
        (MetricCommand, "A metric"),
    )
    return "\n".join([HEADING, *(table for section, title in parts for table in _tables(section, title, ""))])


if __name__ == "__main__":
    print(reference(), end="")
