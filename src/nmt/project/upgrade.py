"""Bringing the dvc.yaml of an older project up to date, with the user's own stages and additions kept."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ruamel.yaml.error import YAMLError

from nmt.project.creation import LISTS, TEMPLATE
from nmt.project.layout import Project
from nmt.project.params.editing import dumped, round_trip_yaml
from nmt.project.params.schema import Params
from nmt.project.sharing import has_secret_address
from nmt.serving.glossaries import migrate_glossaries
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.storage import add_lines, write_text
from nmt.system.units import counted
from nmt.translation.ledgers import Ledger

# Entries that an older dvc.yaml has and the current one must not: stage, list and entry.
RETIRED = [("report", "params", "data")]


@dataclass(frozen=True)
class Need:
    """A setting that works only if a stage lists an entry."""

    applies: Callable[[Params], bool]
    entry: tuple[str, str, str]
    reason: str
    is_fatal: bool = True


NEEDS = [
    Need(
        lambda params: any(corpus.translate_with for corpus in params.data.train),
        ("clean", "deps", "data/synthetic"),
        "`translate_with` needs the stage synthesize, which this dvc.yaml lacks",
    ),
    Need(
        has_secret_address,
        ("report", "params", "data.seed"),
        "with this dvc.yaml, DVC copies the secret in a corpus's address into dvc.lock",
        is_fatal=False,
    ),
]


def _load_graph(project: Project) -> Any:
    try:
        graph = round_trip_yaml().load(project.graph)
    except (OSError, YAMLError) as error:
        raise NmtError(f"{project.graph} cannot be read: {error}. Fix it, or get it back from git.") from None
    if not isinstance(graph, dict) or not isinstance(graph.get("stages"), dict):
        raise NmtError(f"{project.graph} has no stages. Get it back from git.")
    return graph


def check_graph(project: Project, params: Params) -> None:
    for need in (need for need in NEEDS if need.applies(params)):
        stage, key, entry = need.entry
        if entry not in _load_graph(project)["stages"].get(stage, {}).get(key, []):
            if need.is_fatal:
                raise NmtError(f"params.yaml: {need.reason}. Run `nmt upgrade`.")
            say(f"Warning: {need.reason}. Run `nmt upgrade`.")


def upgrade(project: Project) -> list[str]:
    """Returns a line for each change."""
    graph = _load_graph(project)
    if changes := _upgrade_stages(graph["stages"], round_trip_yaml().load(TEMPLATE / "dvc.yaml")["stages"]):
        _forget_retired_params(project)
        write_text(project.graph, dumped(graph))
    if count := Ledger(project.corrections, project.params().data.languages).adopt():
        changes.append(f"{project.corrections}: dated {counted(count, 'correction')}, so that none can be lost")
    if migrate_glossaries(project.glossary_files, Ledger(project.client_glossaries)):
        changes.append(f"{project.client_glossaries}: took over the glossaries of {project.glossary_files}")
    for name in LISTS:
        wanted = [line for line in (TEMPLATE / name[1:]).read_text().splitlines() if not line.startswith("#")]
        if missing := add_lines(project.root / name, wanted):
            changes.append(f"{name}: added {', '.join(missing)}")
    return changes


def _name(entry: Any) -> str:
    """An entry is a path or a parameter, or a mapping from one to its options."""
    return str(next(iter(entry)) if isinstance(entry, dict) else entry)


def _upgrade_stages(stages: Any, current: Any) -> list[str]:
    changes, position = [], 0
    for name, stage in current.items():
        if name not in stages:
            stages.insert(position, name, stage)
            changes.append(f"dvc.yaml: added the stage {name}")
        elif stage["cmd"] not in str(stages[name].get("cmd")):
            raise NmtError(
                f"dvc.yaml: nmt needs the name {name} for a stage of its own. Rename yours, then run this again."
            )
        position = list(stages).index(name) + 1
        for key in ("deps", "params", "outs", "metrics"):
            for entry in stage.get(key, []):
                if _name(entry) not in map(_name, stages[name].setdefault(key, [])):
                    stages[name][key].append(entry)
                    changes.append(f"dvc.yaml: added {_name(entry)} to the {key} of {name}")
    for name, key, entry in RETIRED:
        if entry in stages[name][key]:
            stages[name][key].remove(entry)
            changes.append(f"dvc.yaml: removed {entry} from the {key} of {name}")
    return changes


def _forget_retired_params(project: Project) -> None:
    """dvc.lock has their values, which may hold a secret."""
    if project.lock_file.exists():
        lock = round_trip_yaml().load(project.lock_file)
        for name, key, entry in RETIRED:
            lock["stages"].get(name, {}).get(key, {}).get("params.yaml", {}).pop(entry, None)
        write_text(project.lock_file, dumped(lock))
