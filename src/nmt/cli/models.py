"""List the versions that retraining has made, and promote, roll back, restore or push them.

examples:
  nmt models
  nmt models show v3
  nmt models promote v3
  nmt models rollback
  nmt models restore v2 ../v2
"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from nmt import layout
from nmt.errors import NmtError

if TYPE_CHECKING:
    from nmt.versions.registry import Registry

ACTIONS = {
    "list": ("list every candidate, oldest first (the default)", ""),
    "show": ("give a version's reasons, gate scores, data and int8 figures", " v3"),
    "promote": ("put a version into production, whatever the gate said", " v3"),
    "rollback": ("go back to the production model before this one", ""),
    "restore": ("write a version's exact data, parameters and weights to a new folder", " v2 ../v2"),
    "push": ("send all versions to DVC's default remote, and their tags to git's", ""),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for name, (summary, example) in ACTIONS.items():
        action = actions.add_parser(
            name, help=summary, description=summary, epilog=f"example: nmt models {name}{example}"
        )
        if example:
            action.add_argument("version", metavar="VERSION")
        if name == "restore":
            action.add_argument("folder", type=Path, metavar="DIR")
        if name == "push":
            action.add_argument("remote", nargs="?", default="origin", help="a git remote (default: origin)")
        if name in ("list", "show"):
            action.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")


def run(arguments: argparse.Namespace) -> None:
    from nmt.params.loading import read_params
    from nmt.versions.registry import Registry, held_registry

    read_params()
    if arguments.action in (None, "list", "show"):
        registry = Registry.read()
        _mend_link(registry)
        _show(registry, arguments)
        return
    from nmt.flows import store

    if arguments.action == "push":
        store.push(Registry.read(), arguments.remote)
        print("Pushed. In a clone, `git fetch --tags && nmt models` follows.")
        return
    if arguments.action == "restore":
        version = Registry.read().named(arguments.version)
        store.restore(version, arguments.folder)
        print(f"{arguments.folder} has the parameters, data, checkpoints, model and report of {version.name}.")
        return
    with held_registry() as registry:
        if arguments.action == "promote":
            version = registry.named(arguments.version)
        elif len(line := registry.line()) > 1:
            version = line[-2]
        else:
            raise NmtError(
                "There is no earlier production model to go back to. `nmt models promote` takes any version."
            )
        if arguments.action == "rollback" or version is not registry.production():
            store.switch(registry, version, arguments.action)
        store.follow(registry)
    print(f"{version.name} is in production.")


def _mend_link(registry: "Registry") -> None:
    """In a clone, or after a kill, the link may lag behind the registry."""
    from nmt.progress import say
    from nmt.versions.registry import held_registry

    current = registry.production()
    if current and not (current.folder.is_dir() and layout.PRODUCTION.resolve() == current.folder.resolve()):
        from nmt.flows import store

        try:
            with held_registry() as newest:
                store.follow(newest)
                store.free_expired(newest)
        except NmtError as error:
            say(f"Warning: {layout.PRODUCTION} is not up to date. {error}")


def _show(registry: "Registry", arguments: argparse.Namespace) -> None:
    from nmt.report.versions import details, overview

    one = registry.named(arguments.version) if arguments.action == "show" else None
    if arguments.json:
        current = registry.production()
        listed = [each.model_dump() | {"production": each is current} for each in ([one] if one else registry.versions)]
        print(json.dumps(listed[0] if one else listed, indent=2, ensure_ascii=False))
    elif one:
        print(details(one))
    elif registry.versions:
        print(f"{overview(registry)}\n\n{details(registry.versions[-1])}")
    else:
        print("There is no version yet. With `nmt serve` running, make one: prefect deployment run nmt/retrain")
