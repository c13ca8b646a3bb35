"""Run one stage of the pipeline, up to date or not. dvc.yaml calls this.

example:
  nmt stage check
"""

import argparse
import importlib
import signal

from nmt.project.layout import Project
from nmt.tasks import VERSIONS

UNTIMED = ("check", "train", "report")  # training keeps its own account, which spans its restarts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["check", *VERSIONS])


def run(arguments: argparse.Namespace) -> None:
    from nmt.system.processes import end_with_parent
    from nmt.telemetry.timing import Stopwatch

    project = Project.current()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written outputs are removed
    end_with_parent()
    stopwatch, params = Stopwatch(), project.params()
    importlib.import_module(f"nmt.tasks.{arguments.name}").run(project, params)
    if arguments.name not in UNTIMED:
        stopwatch.read().save(project.timing / f"{arguments.name}.json")
