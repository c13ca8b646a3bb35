"""List the versions of the model, and add, promote, roll back, restore, push or export them.

examples:
  nmt models
  nmt models add
  nmt models show v3
  nmt models promote v3
  nmt models rollback
  nmt models restore v2 ../v2
  nmt models export ../engine
"""

import argparse
import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.project.layout import Project
from nmt.system.errors import NmtError

if TYPE_CHECKING:
    from nmt.versions.registry import Registry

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
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for name, (summary, example) in ACTIONS.items():
        action = actions.add_parser(
            name, help=summary, description=summary, epilog=f"example: nmt models {name}{example}"
        )
        if name in ("show", "promote", "restore"):
            action.add_argument("version", metavar="VERSION")
        if name in ("restore", "export"):
            action.add_argument("folder", type=Path, metavar="DIR")
        if name == "export":
            action.add_argument("--with-memory", action="store_true", help="add the text of corpora and corrections")
        if name == "push":
            action.add_argument("remote", nargs="?", default="origin", help="a git remote (default: origin)")
        if name in ("list", "show"):
            action.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")


def run(arguments: argparse.Namespace) -> None:
    from nmt.project.params.loading import read_params
    from nmt.versions.registry import Registry

    project = Project()
    read_params(project.params_file)
    if arguments.action == "export":
        _export(project, arguments.folder, arguments.with_memory)
        return
    registry = Registry.read(project)
    if arguments.action in (None, "list", "show"):
        follow_registry(project, registry)
        _show(project, registry, arguments)
        return
    from nmt.versions import store

    if arguments.action == "add":
        from nmt.tasks.check import fingerprint
        from nmt.versions.candidates import add_selected

        version = add_selected(project, fingerprint(project, project.params()))
        hint = f"`nmt models promote {version.name}` puts it into production all the same." * (
            version.verdict == "refused"
        )
        print(f"{version.name} was {version.verdict}.", *version.reasons, hint, sep="\n")
    elif arguments.action == "push":
        store.push(project, registry, arguments.remote)
        print("Pushed. In a clone, `git fetch --tags && nmt models` follows.")
    elif arguments.action == "restore":
        version = registry.named(arguments.version)
        store.restore(project, version, arguments.folder)
        print(f"{arguments.folder} has the parameters, data, checkpoints, model and report of {version.name}.")
    else:
        version = (
            store.promote(project, arguments.version) if arguments.action == "promote" else store.roll_back(project)
        )
        print(f"{version.name} is in production.")


def default_model(project: Project) -> Path:
    if not project.production.exists() and project.params_file.exists():
        from nmt.versions.registry import Registry

        with suppress(NmtError, OSError):  # in a clone, DVC has yet to fetch the production model
            follow_registry(project, Registry.read(project))
    return project.production if project.production.exists() else project.selected


def follow_registry(project: Project, registry: "Registry") -> None:
    if not registry.is_followed(project):
        from nmt.versions.store import catch_up  # DVC is slow to import

        catch_up(project)


def _export(project: Project, folder: Path, with_memory: bool) -> None:
    from nmt.system.units import counted
    from nmt.versions.export import export

    pairs = export(project, default_model(project), folder, with_memory)
    memory = f"and a memory of {counted(pairs, 'pair')} that anyone who gets it can read" if pairs else "and no memory"
    print(f"{folder} has the model, {memory}.")


def _show(project: Project, registry: "Registry", arguments: argparse.Namespace) -> None:
    from nmt.report.versions import details, overview
    from nmt.versions import store
    from nmt.versions.registry import Loss

    losses = store.losses(project, registry) if registry.versions else {}
    one = registry.named(arguments.version) if arguments.action == "show" else None
    if arguments.json:
        current = registry.production()
        listed = [each.model_dump() | {"production": each is current} for each in ([one] if one else registry.versions)]
        for each in listed:
            if loss := losses.get(str(each["name"])):
                each |= {"kept": loss is Loss.UNKNOWN, "files": loss.value}
        print(json.dumps(listed[0] if one else listed, indent=2, ensure_ascii=False))
    elif one:
        print(details(one))
        if loss := losses.get(one.name):
            print(f"\nIts files: {loss.value}.")
    elif registry.versions:
        print(f"{overview(registry, losses)}\n\n{details(registry.versions[-1])}")
    else:
        print("There is no version yet. After `dvc repro`, make one with: nmt models add")
