"""Run one stage of the pipeline, up to date or not. dvc.yaml calls this.

example:
  nmt stage check
"""

import argparse
import importlib
import signal

from nmt import layout
from nmt.tasks import VERSIONS

UNTIMED = ("check", "train", "report")  # training keeps its own account, which spans its restarts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["check", *VERSIONS])


def run(arguments: argparse.Namespace) -> None:
    from nmt.params.loading import load_params
    from nmt.processes import end_with_parent
    from nmt.timing import Stopwatch

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written outputs are removed
    end_with_parent()
    stopwatch, params = Stopwatch(), load_params()
    importlib.import_module(f"nmt.tasks.{arguments.name}").run(params)
    if arguments.name not in UNTIMED:
        stopwatch.read().save(layout.TIMING / f"{arguments.name}.json")
