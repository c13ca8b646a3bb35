"""Writing nmt's part of dvc.yaml from the stages' declarations. The user's stages and additions stay."""

import copy
import glob
import json
import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from nmt.engine.projects.listing import read_params
from nmt.pipeline.project.creation import lay_out
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.editing import dumped, edited, load_yaml, round_trip_yaml, value_at
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.renaming import follow_renaming
from nmt.pipeline.versions.graph import DIRECTIONS, FOLDER_IN_GRAPH, Graph
from nmt.system.errors import NmtError
from nmt.system.secrets import has_secret
from nmt.system.settings import as_list
from nmt.system.storage import write_text
from nmt.tasks import HERE, NAMES, stage_named, stages

Directions = dict[Project, Params]
TRANSLATOR = "${item.translator}"
LISTS = ("deps", "params", "outs", "metrics")
HEADING = """\
# The pipeline. nmt writes the stages from `check` to `report`, and keeps what you add: stages of your own, further
# inputs and options. `check` runs every time, and hands each stage the checksums of what params.yaml names.
"""


def new_graph(directions: Directions) -> str:
    graph = {"stages": _entries(directions), "plots": [plot for stage in stages().values() for plot in stage.plots]}
    graph = copy.deepcopy(graph)
    _update_plots(graph, directions)
    return HEADING + dumped(graph)


def update_graph(project: Project, known: Graph) -> tuple[Graph, list[str]]:
    """`known` is the graph as it stands. Returns the new one, and a line for each change."""
    before, graph, directions = project.graph.read_text(), load_yaml(project.graph), project.all_params()
    if not isinstance(graph, dict) or not isinstance(own := graph.get("stages"), CommentedMap):
        raise NmtError(f"{project.graph} has no stages. Get it back from git.")
    made = [path for path, maker in named_outputs(directions, known).items() if known.stages[maker].cmd]
    entries, outputs = _entries(directions, made), known.makers()
    changes, changed, position = [line for each in directions.items() for line in _prepare(*each)], [], 0
    changes += follow_renaming(project, directions)
    for name, entry in entries.items():
        if name not in own:
            own.insert(
                position, name, {key: value for key, value in entry.get("do", entry).items() if key not in LISTS}
            )
        if _update_stage(name, own, entry, outputs):
            changed.append(name)
        position = list(own).index(name) + 1
    if _update_plots(graph, directions):
        changed.append("plots")
    if not changed:
        return known, changes
    write_text(project.graph, dumped(graph))
    try:
        (known := Graph.read(project.root)).order()
    except NmtError as error:
        write_text(project.graph, before)
        raise NmtError(f"{error} A stage that makes a file for params.yaml cannot need nmt's outputs.") from None
    return known, [*changes, f"dvc.yaml: updated {', '.join(changed)}"]


def holds_secret(resolved: dict[str, Any], key: str) -> bool:
    """DVC copies the value of a listed parameter into dvc.lock, so such a one is not listed."""
    return has_secret(json.dumps(value_at(resolved, key)))


def _entries(directions: Directions, made: Iterable[Path] = ()) -> dict[str, dict[str, Any]]:
    (project, params), *_ = directions.items()
    resolved, foreach = params.model_dump(mode="json"), _foreach(directions) if project.direction else None
    folder = "" if foreach is None else "${key}/" if isinstance(foreach, str) else "${item.folder}"
    entries = {"check": _entry("check", always_changed=True, deps=list(map(str, made)), outs=[str(HERE.stamps)])}
    if foreach:
        overview = {str(HERE.overview): {"cache": False, "persist": True}}
        entries[DIRECTIONS] = _entry(DIRECTIONS, deps=[str(HERE.stamps)], outs=[overview])
    else:  # it has work only in the run that brings a second direction
        entries[DIRECTIONS] = _entry(DIRECTIONS, deps=[str(HERE.stamps / f"{DIRECTIONS}.json")])
    for name, stage in stages().items():
        timing = [HERE.timing / f"{name}.json"] if stage.is_timed else []
        translator = [TRANSLATOR] if name == "synthesize" and isinstance(foreach, dict) else []
        entry = _entry(
            f"{name} --direction ${{key}}" if foreach else name,
            deps=[f"{HERE.stamps}/{folder}{name}.json", *(f"{folder}{path}" for path in stage.deps), *translator],
            # DVC cannot tell which of the shared parameters a direction overrides, so its stamps have them all.
            params=[key for key in stage.params if not foreach and not holds_secret(resolved, key)],
            outs=[f"{folder}{path}" for path in (*stage.outs, *timing)],
            metrics=[{f"{folder}{path}": {"cache": False}} for path in stage.metrics],
        )
        entries[name] = {"foreach": copy.deepcopy(foreach), "do": entry} if foreach else entry
    return entries


def _entry(arguments: str, **fields: Any) -> dict[str, Any]:
    return {"cmd": f"nmt stage {arguments}"} | {key: value for key, value in fields.items() if value}


def _foreach(directions: Directions) -> str | dict[str, dict[str, str]]:
    """The list of params.yaml, unless a direction lies in the root or needs another's model."""
    if all(project.folder and not params.translator for project, params in directions.items()):
        return "${directions}"
    models = {project.direction: project.relative.selected for project in directions}
    return {
        project.direction: {
            "folder": f"{project.folder}/" if project.folder else "",
            # Every item needs one, so the others repeat an input that they have anyway.
            "translator": str(models.get(params.translator or "", project.relative.raw)),
        }
        for project, params in directions.items()
    }


def _update_stage(name: str, listed: dict[str, Any], entry: dict[str, Any], made: Collection[Path]) -> bool:
    """Changes the stage in place, so that its comments stay. Returns whether it had to."""
    before, own, wanted = copy.deepcopy(listed[name]), listed[name].get("do", listed[name]), entry.get("do", entry)
    command = re.compile(rf"nmt stage {name}( --direction \$\{{key\}})?")
    if not command.search(str(own.get("cmd"))):
        raise NmtError(f"dvc.yaml: nmt needs the name {name} for a stage of its own. Rename yours.")
    if ("do" in listed[name]) != ("do" in entry):
        lines = [command.sub(wanted["cmd"], line) for line in as_list(own["cmd"])]
        own["cmd"] = lines if isinstance(own["cmd"], list) else lines[0]
        listed[name] = {"foreach": None, "do": own} if "do" in entry else own
    if listed[name].get("foreach") != entry.get("foreach"):
        listed[name]["foreach"] = entry["foreach"]
    if name == DIRECTIONS:
        own.pop("always_changed", None)
    for key in LISTS:
        _update_list(own.setdefault(key, []), wanted.get(key, []), partial(_is_nmts, name, key, made=made))
        if not own[key]:
            del own[key]
    return listed[name] != before


def _update_list(items: list[Any], wanted: list[Any], is_nmts: Callable[[str], bool]) -> None:
    names = {FOLDER_IN_GRAPH.sub("", _name(each)): _name(each) for each in wanted}
    for index, item in reversed(list(enumerate(items))):
        name = names.get(FOLDER_IN_GRAPH.sub("", _name(item)))
        if name is None and is_nmts(_name(item)):
            del items[index]
        elif name not in (None, _name(item)):  # it keeps its options when the folder is spelt otherwise
            items[index] = {name: item[_name(item)]} if isinstance(item, dict) else name
    items.extend([each for each in wanted if _name(each) not in map(_name, items)])


def _update_plots(graph: dict[str, Any], directions: Directions) -> bool:
    """Those of nmt's plots that the user has kept show every direction."""
    before = copy.deepcopy(graph.get("plots"))
    declared = {_name(plot): plot[_name(plot)]["y"] for stage in stages().values() for plot in stage.plots}
    for plot in (each for each in graph.get("plots") or () if isinstance(each, dict) and _name(each) in declared):
        (path, columns), *_ = declared[_name(plot)].items()
        if isinstance(files := (plot[_name(plot)] or {}).get("y"), dict):
            wanted = [str(Path(each.folder, path)) for each in directions]
            for name in [name for name in files if name.endswith(path) and name not in wanted]:
                del files[name]
            files.update({name: list(columns) for name in wanted if name not in files})
    return bool(graph.get("plots") != before)


def _name(item: Any) -> str:
    """An item is a path or a parameter, or a mapping from one to its options."""
    return str(next(iter(item)) if isinstance(item, dict) else item)


def _is_nmts(name: str, key: str, item: str, made: Collection[Path]) -> bool:
    """Whether an entry is of a kind that nmt writes, and so takes away when it no longer holds."""
    if name == "check":
        return key == "deps" and (Path(item) in made or not Path(item).exists())
    if key == "params":
        return name in NAMES and item in stage_named(name).params
    path = Path(FOLDER_IN_GRAPH.sub("", item))
    return item == TRANSLATOR or HERE.stamps in (path, path.parent) or (name, path) == (DIRECTIONS, HERE.overview)


def named_outputs(directions: Directions, graph: Graph) -> dict[Path, str]:
    """The outputs of the user's stages and of `dvc add` that a parameter names, each with its maker."""
    patterns = {
        Path(os.path.relpath(project.users_path(path), project.root))
        for project, params in directions.items()
        for stage in stages().values()
        for path in filter(None, stage.paths(params))
    }
    literal = [pattern for pattern in patterns if not glob.has_magic(str(pattern))]
    found = {}
    for path, maker in sorted(graph.makers().items()):
        if maker.partition("@")[0] in ("check", *NAMES) or not any(_overlap(path, pattern) for pattern in patterns):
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


def _prepare(project: Project, params: Params) -> list[str]:
    if not project.direction:
        return _write_out_missing(project, params)
    return [f"{project.folder}/: made the direction's folder"] if project.folder and lay_out(project) else []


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
