"""Run one stage of the pipeline, up to date or not. dvc.yaml calls this.

example:
  nmt stage check
"""

import argparse
import json
import signal

from nmt.engine.cli.options import add_direction
from nmt.pipeline.project.layout import Project
from nmt.tasks import NAMES, stage_named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["check", "directions", *NAMES])
    add_direction(parser)


def run(arguments: argparse.Namespace) -> None:
    from nmt.pipeline.telemetry.timing import Stopwatch
    from nmt.system.processes import end_with_parent

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written outputs are removed
    end_with_parent()
    if arguments.name == "check":
        from nmt.pipeline.planning.starts import pin_starts
        from nmt.tasks import check

        pin_starts(Project())
        check.run(Project())
    elif arguments.name == "directions":
        new = json.loads((Project().stamps / "directions.json").read_bytes())["new"]
        if Project().directions()[0].direction:  # one pair has no need of the slow imports
            from nmt.tasks import directions

            directions.run(Project(), new)
    else:
        stopwatch, project, stage = Stopwatch(), _direction(arguments.direction), stage_named(arguments.name)
        stage.run(project, project.params())
        if stage.is_timed:
            stopwatch.read().save(project.timing / f"{arguments.name}.json")


def _direction(name: str | None) -> Project:
    """A graph that was read before the project got its second direction names none, and means the first."""
    first = Project().directions()[0]
    return first if not name and not first.folder else Project().only(name)
