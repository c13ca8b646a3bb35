"""Bring this project up to date with this version of nmt.

Your own stages stay, and nothing is trained again.

example:
  nmt upgrade && git diff
"""

import argparse

from nmt.project.layout import Project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:
    from nmt.project.upgrade import upgrade
    from nmt.tasks.graph import update_graph
    from nmt.versions import pins
    from nmt.versions.graph import Graph
    from nmt.versions.registry import Registry

    project = Project()
    changes = upgrade(project) + update_graph(project, Graph.read(project.root))[1]
    for own in project.all_params():
        pins.keep(own, Registry.read(own).versions)
    print(*changes, "Run `dvc repro`, and commit the changes." if changes else "The project is up to date.", sep="\n")
