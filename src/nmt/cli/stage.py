"""Run one stage of the pipeline, up to date or not. dvc.yaml calls this.

example:
  nmt stage check
"""

import argparse
import signal

from nmt.project.layout import Project
from nmt.tasks import NAMES, stage_named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["check", *NAMES])


def run(arguments: argparse.Namespace) -> None:
    from nmt.system.processes import end_with_parent
    from nmt.telemetry.timing import Stopwatch

    project = Project()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written outputs are removed
    end_with_parent()
    stopwatch, params = Stopwatch(), project.params()
    if arguments.name == "check":
        from nmt.tasks import check

        check.run(project, params)
        return
    stage = stage_named(arguments.name)
    stage.run(project, params)
    if stage.is_timed:
        stopwatch.read().save(project.timing / f"{arguments.name}.json")
