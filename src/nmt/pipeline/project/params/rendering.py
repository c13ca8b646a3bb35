"""Writing parameters out as a complete params.yaml, with each one's description as its comment."""

import io
import textwrap
from typing import Any

from ruamel.yaml import YAML

from nmt.pipeline.project.params.data import SPLITS, Corpus, Data
from nmt.pipeline.project.params.schema import Params
from nmt.system.secrets import redact_all
from nmt.system.settings import Section, Superseded, description


def render(params: Params, heading: str) -> str:
    comment = "".join(f"# {line}".rstrip() + "\n" for line in heading.splitlines())
    return f"{comment}\n{_section(params)}"


def _section(section: Section) -> str:
    blocks = []
    for name, value in section:
        meaning = description(type(section), name)
        if Superseded in type(section).model_fields[name].metadata and not value:
            continue
        if isinstance(value, Corpus):
            blocks.append(f"# {meaning}\n{_dump({name: _short(value)}, False)}")
        elif isinstance(value, Section):
            blocks.append(
                ("\n" if isinstance(section, Params) else "") + f"{name}:\n{textwrap.indent(_section(value), '  ')}"
            )
        elif name == "directions" and value:
            blocks.append(f"\n# {meaning}\ndirections:\n{''.join(_direction(*each) for each in value.items())}")
        elif isinstance(section, Data) and name in SPLITS:
            blocks.append(f"# {meaning}\n{_dump({name: [_short(corpus) for corpus in value]}, False)}")
        elif entry := section.model_dump(mode="json", include={name}):
            blocks.append(f"{_line(entry):<26} # {meaning}\n")
    return "".join(blocks)


def _line(entry: dict[str, Any]) -> str:
    return _dump(entry, True).strip()[1:-1].replace("!!null ''", "null")


def corpus_line(corpus: Corpus) -> str:
    """As an item of data.train, without the secrets that an address may hold."""
    return redact_all(_dump(_short(corpus), True).strip())


def _direction(name: str, overrides: dict[str, Any]) -> str:
    sections = "".join(f"    {_line({key: value})}\n" for key, value in overrides.items())
    return f"  {name}:\n{sections}" if sections else f"  {name}: {{}}\n"


def _short(corpus: Corpus) -> dict[str, Any]:
    given = corpus.model_dump(mode="json", exclude_defaults=True)
    if corpus.files:
        files = [
            file["path"] if file.keys() == {"path"} and "://" not in file["path"] else file for file in given["files"]
        ]
        given["files"] = files[0] if len(files) == 1 else files
    return {
        key: given[key] for key in sorted(given, key=lambda key: key not in ("name", "files", "dataset", "sacrebleu"))
    }


def _dump(value: Any, flow: bool) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width, yaml.sort_base_mapping_type_on_output = flow, 4096, False  # type: ignore[assignment]
    yaml.indent(mapping=2, sequence=4, offset=0 if flow else 2)
    yaml.dump(value, text)
    return text.getvalue()
