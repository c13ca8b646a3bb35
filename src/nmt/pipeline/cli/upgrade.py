"""Bring this project up to date with this version of nmt.

Your own stages stay, and nothing is trained again.

example:
  nmt upgrade && git diff
"""

import argparse

from nmt.migrations.project import upgrade
from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions import pins
from nmt.pipeline.versions.graph import Graph
from nmt.pipeline.versions.registry import Registry
from nmt.tasks.graph import update_graph


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:

    project = Project()
    changes = upgrade(project) + update_graph(project, Graph.read(project.root))[1]
    for own in project.all_params():
        pins.keep(own, Registry.read(own).versions)
    print(*changes, "Run `dvc repro`, and commit the changes." if changes else "The project is up to date.", sep="\n")
