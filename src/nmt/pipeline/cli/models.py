"""List the versions of the model, and add, promote, roll back, restore, push or export them.

examples:
  nmt models
  nmt models add
  nmt models show v3
  nmt models promote v3
  nmt models rollback
  nmt models rollback --direction en-fr
  nmt models restore v2 ../v2
  nmt models export ../engine
"""

import argparse
import json
from pathlib import Path
from typing import Any

from nmt.engine.cli.options import add_direction
from nmt.engine.projects.finding import model_of
from nmt.engine.projects.listing import read_params
from nmt.pipeline.project.layout import Project
from nmt.pipeline.report.versions import details, overview
from nmt.pipeline.versions import store
from nmt.pipeline.versions.export import export, export_for_transformers
from nmt.pipeline.versions.fetching import follow_registry
from nmt.pipeline.versions.registry import Loss, Registry
from nmt.system.errors import NmtError
from nmt.system.storage import new_folder
from nmt.system.units import counted

OF_ONE = ("show", "promote", "rollback", "restore")
ACTIONS = {
    "list": ("list every candidate, oldest first (the default)", ""),
    "show": ("give a version's reasons, gate scores, data and int8 figures", " v3"),
    "add": ("register the model of `dvc repro` as a version, and let the gate judge it", ""),
    "promote": ("put a version into production, whatever the gate said", " v3"),
    "rollback": ("go back to the production model before this one", ""),
    "restore": ("write a version's exact data, parameters and weights to a new folder", " v2 ../v2"),
    "push": ("send all versions to DVC's default remote, and their tags to git's", ""),
    "export": ("write the production model, or else the selected one, to a folder to hand on", " ../engine"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_direction(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for name, (summary, example) in ACTIONS.items():
        action = actions.add_parser(
            name, help=summary, description=summary, epilog=f"example: nmt models {name}{example}"
        )
        add_direction(action, default=argparse.SUPPRESS)
        if name in ("show", "promote", "restore"):
            action.add_argument("version", metavar="VERSION")
        if name in ("restore", "export"):
            action.add_argument("folder", type=Path, metavar="DIR")
        if name == "export":
            action.add_argument("--with-memory", action="store_true", help="add the text of corpora and corrections")
            action.add_argument(
                "--format", choices=["ctranslate2", "transformers"], default="ctranslate2",
                help="transformers is for a fine-tuned T5 or Marian (default: ctranslate2, which nmt reads)",
            )  # fmt: skip
        if name == "push":
            action.add_argument("remote", nargs="?", default="origin", help="a git remote (default: origin)")
        if name in ("list", "show"):
            action.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")


def run(arguments: argparse.Namespace) -> None:

    read_params(Project().params_file)
    action, name = arguments.action or "list", arguments.direction
    chosen = [Project().only(name)] if action in OF_ONE else Project().directions(name)
    if action == "export":
        _export(chosen, arguments.folder, arguments.with_memory, arguments.format, is_all=not name)
    elif arguments.json and action in ("list", "show"):
        listed = [entry for project in chosen for entry in _entries(project, getattr(arguments, "version", None))]
        print(json.dumps(listed[0] if action == "show" else listed, indent=2, ensure_ascii=False))
    else:
        _for_each(chosen, action, arguments)


def _for_each(chosen: list[Project], action: str, arguments: argparse.Namespace) -> None:
    failures = []
    for project in chosen:
        if project.direction:
            print(f"{'' if project == chosen[0] else chr(10)}== {project.direction}")
        try:
            if action in ("list", "show"):
                _show(project, getattr(arguments, "version", None))
            else:
                _change(project, arguments)
        except NmtError as error:
            if len(chosen) == 1:
                raise
            print(error)
            failures.append(project.direction)
    if chosen[0].direction and action in ("add", "promote", "rollback"):
        from nmt.pipeline.report.overview import write_overview

        write_overview(Project())
    if failures:
        raise NmtError(f"`{action}` did nothing for {', '.join(failures)}. The reasons are above.")


def _change(project: Project, arguments: argparse.Namespace) -> None:

    if arguments.action == "add":
        from nmt.pipeline.versions.candidates import add_selected
        from nmt.tasks.check import fingerprint

        version = add_selected(project, fingerprint(project, project.params()))
        print(f"{version.name} was {version.verdict}.", *version.reasons, *version.links(project), sep="\n")
        if version.verdict == "refused":
            option = f" --direction {project.direction}" if project.direction else ""
            print(f"`nmt models promote {version.name}{option}` puts it into production all the same.")
    elif arguments.action == "push":
        store.push(project, Registry.read(project), arguments.remote)
        print("Pushed. In a clone, `git fetch --tags && nmt models` follows.")
    elif arguments.action == "restore":
        version = Registry.read(project).named(arguments.version)
        store.restore(project, version, arguments.folder)
        print(f"{arguments.folder} has the parameters, data, checkpoints, model and report of {version.name}.")
    else:
        version = (
            store.promote(project, arguments.version) if arguments.action == "promote" else store.roll_back(project)
        )
        print(f"{version.name} is in production.")


def _export(chosen: list[Project], folder: Path, with_memory: bool, kind: str, is_all: bool) -> None:
    """All directions go into a folder each."""

    models = {project: model_of(project).link() for project in chosen}
    if any(folder.resolve().is_relative_to(model.resolve()) for model in models.values()):
        raise NmtError(f"{folder} lies inside the model. Name a folder outside it.")
    names = {project: project.direction if is_all else "" for project in chosen}
    if with_memory and kind == "transformers":
        raise NmtError("The transformers library has no translation memory. Leave out --with-memory or --format.")
    counts = dict.fromkeys(models, 0)
    with new_folder(folder) as scratch:
        for each, model in models.items():
            if kind == "transformers":
                export_for_transformers(each, model, scratch / names[each])
            else:
                counts[each] = export(each, model, scratch / names[each], with_memory)
    for project, pairs in counts.items():
        memory = f"a memory of {counted(pairs, 'pair')} that anyone who gets it can read" if pairs else "no memory"
        print(f"{folder / names[project]} has the model, and {memory}.")


def _read(project: Project) -> tuple["Registry", dict[str, "Loss"]]:

    follow_registry(project, registry := Registry.read(project))
    return registry, store.losses(project, registry) if registry.versions else {}


def _entries(project: Project, name: str | None) -> list[dict[str, Any]]:

    (registry, losses), entries = _read(project), []
    for version in [registry.named(name)] if name else registry.versions:
        entries.append(version.model_dump() | {"production": version is registry.production()})
        if loss := losses.get(version.name):
            entries[-1] |= {"kept": loss is Loss.UNKNOWN, "files": loss.value}
    return [{"direction": project.direction} | each for each in entries] if project.direction else entries


def _show(project: Project, name: str | None) -> None:

    registry, losses = _read(project)
    if name:
        print(details(one := registry.named(name)), *one.links(project), sep="\n\n")
        if loss := losses.get(one.name):
            print(f"\nIts files: {loss.value}.")
    elif registry.versions:
        print(overview(registry, losses), *([] if project.direction else [details(registry.versions[-1])]), sep="\n\n")
    else:
        print("There is no version yet. After `dvc repro`, make one with: nmt models add")
