"""Writing nmt's part of dvc.yaml from the stages' declarations. The user's stages and additions stay."""

import copy
import glob
import json
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from nmt.project.layout import Project
from nmt.project.params.editing import dumped, edited, load_yaml, round_trip_yaml, value_at
from nmt.project.params.loading import read_params
from nmt.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.secrets import has_secret
from nmt.system.storage import write_text
from nmt.tasks import HERE, NAMES, stage_named, stages
from nmt.versions.graph import Graph

LISTS = ("deps", "params", "outs", "metrics")
HEADING = """\
# The pipeline. nmt writes the stages from `check` to `report`, and keeps what you add: stages of your own, further
# inputs and options. `check` runs every time, and hands each stage the checksums of what params.yaml names.
"""


def new_graph(params: Params) -> str:
    plots = [plot for stage in stages().values() for plot in stage.plots]
    return HEADING + dumped({"stages": _entries(params), "plots": plots})


def update_graph(project: Project, params: Params, known: Graph) -> list[str]:
    """`known` is the graph as it stands. Returns a line for each change."""
    before, graph = project.graph.read_text(), load_yaml(project.graph)
    if not isinstance(graph, dict) or not isinstance(own := graph.get("stages"), CommentedMap):
        raise NmtError(f"{project.graph} has no stages. Get it back from git.")
    made = [path for path, maker in named_outputs(project, params, known).items() if known.stages[maker].cmd]
    entries, outputs = _entries(params, made), known.makers()
    changes, changed, position = _write_out_missing(project, params), [], 0
    for name, entry in entries.items():
        if name not in own:
            own.insert(position, name, {key: value for key, value in entry.items() if key not in LISTS})
        if _update_stage(name, own[name], entry, outputs):
            changed.append(name)
        position = list(own).index(name) + 1
    if changed:
        changes.append(f"dvc.yaml: updated {', '.join(changed)}")
        write_text(project.graph, dumped(graph))
        try:
            Graph.read(project.root).order()
        except NmtError as error:
            write_text(project.graph, before)
            raise NmtError(f"{error} A stage that makes a file for params.yaml cannot need nmt's outputs.") from None
    return changes


def holds_secret(resolved: dict[str, Any], key: str) -> bool:
    """DVC copies the value of a listed parameter into dvc.lock, so such a one is not listed."""
    return has_secret(json.dumps(value_at(resolved, key)))


def _entries(params: Params, made: Iterable[Path] = ()) -> dict[str, dict[str, Any]]:
    resolved = params.model_dump(mode="json")
    entries = {"check": {"always_changed": True, "deps": list(map(str, made)), "outs": [str(HERE.stamps)]}}
    for name, stage in stages().items():
        timing = [HERE.timing / f"{name}.json"] if stage.is_timed else []
        entries[name] = {
            "deps": list(map(str, [HERE.stamps / f"{name}.json", *stage.deps])),
            "params": [key for key in stage.params if not holds_secret(resolved, key)],
            "outs": list(map(str, [*stage.outs, *timing])),
            "metrics": [{str(path): {"cache": False}} for path in stage.metrics],
        }
    return {
        name: {"cmd": f"nmt stage {name}"} | {key: value for key, value in entry.items() if value}
        for name, entry in entries.items()
    }


def _update_stage(name: str, own: dict[str, Any], entry: dict[str, Any], made: Collection[Path]) -> bool:
    """Changes `own` in place, so that its comments stay. Returns whether it had to."""
    if entry["cmd"] not in str(own.get("cmd")):
        raise NmtError(f"dvc.yaml: nmt needs the name {name} for a stage of its own. Rename yours.")
    before = copy.deepcopy(own)
    for key in LISTS:
        wanted, items = {_name(each): each for each in entry.get(key, [])}, own.setdefault(key, [])
        for item in [each for each in items if _name(each) not in wanted and _is_nmts(name, key, _name(each), made)]:
            items.remove(item)
        items.extend([each for item, each in wanted.items() if item not in map(_name, items)])
        if not items:
            del own[key]
    return own != before


def _name(item: Any) -> str:
    """An item is a path or a parameter, or a mapping from one to its options."""
    return str(next(iter(item)) if isinstance(item, dict) else item)


def _is_nmts(name: str, key: str, item: str, made: Collection[Path]) -> bool:
    """Whether an entry is of a kind that nmt writes, and so takes away when it no longer holds."""
    if name == "check":
        return key == "deps" and (Path(item) in made or not Path(item).exists())
    return item in stage_named(name).params if key == "params" else Path(item).parent == HERE.stamps


def named_outputs(project: Project, params: Params, graph: Graph) -> dict[Path, str]:
    """The outputs of the user's stages and of `dvc add` that a parameter names, each with its maker."""
    named = {path for stage in stages().values() for path in stage.paths(params) if path}
    patterns = [Path(os.path.relpath(project.users_path(path), project.root)) for path in named]
    literal = [pattern for pattern in patterns if not glob.has_magic(str(pattern))]
    found = {}
    for path, maker in sorted(graph.makers().items()):
        if maker in ("check", *NAMES) or not any(_overlap(path, pattern) for pattern in patterns):
            continue
        # A glob cannot mean what is made from nmt's own results.
        if "check" not in graph.order(maker) or any(_overlap(path, pattern) for pattern in literal):
            found[path] = maker
    return found


def _overlap(path: Path, pattern: Path) -> bool:
    """Whether either is the other, or may lie inside it."""
    parts = pattern.parts[: pattern.parts.index("**")] if "**" in pattern.parts else pattern.parts
    return bool(pattern.parts) and all(
        name == part or fnmatchcase(name, part) for name, part in zip(path.parts, parts, strict=False)
    )


def _write_out_missing(project: Project, params: Params) -> list[str]:
    """DVC stops at a listed parameter that the file lacks."""
    text, missing = read_params(project.params_file), {}
    document, resolved = round_trip_yaml().load(text), params.model_dump(mode="json")
    for key in sorted({key for stage in stages().values() for key in stage.params}):
        with suppress(KeyError, TypeError):
            value_at(document, key)
            continue
        missing[key] = value_at(resolved, key)
    if missing:
        write_text(project.params_file, edited(text, missing))
        return [f"params.yaml: wrote out the defaults of {', '.join(missing)}"]
    return []
