"""Bring this project's dvc.yaml up to date with this version of nmt.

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

    project = Project.current()
    project.params()
    changes = upgrade(project)
    print(*changes, "Run `dvc repro`, and commit the changes." if changes else "The project is up to date.", sep="\n")
