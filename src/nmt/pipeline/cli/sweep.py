"""Train every combination of some parameters, and compare them on the dev set in one table.

Your workspace stays as it is. After an interruption, the same command goes on where it stopped.

examples:
  nmt sweep -S train.batch_tokens=1024,4096 -S train.seed=1,2
  nmt sweep -S cluster.horovod.cycle_time_ms=1,5,null
  nmt sweep -S 'train.adam_betas=[0.9,0.98],[0.9,0.997]'
"""

import argparse
import os
from contextlib import nullcontext
from typing import Any

from nmt.engine.cli.options import add_direction, setting
from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-S", "--set-param", action="append", required=True, dest="settings", metavar="KEY=VALUE,VALUE",
        help="a parameter and its values, in YAML. May be repeated",
    )  # fmt: skip
    add_direction(parser)


def parse_grid(settings: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for key, values in (setting(each, is_list=True) for each in settings):
        for value in values:
            if value not in grid.setdefault(key, []):
                grid[key].append(value)
    return grid


def run(arguments: argparse.Namespace) -> None:
    grid = parse_grid(arguments.settings)
    os.environ |= {"DO_NOT_TRACK": "1", "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}
    from nmt.flows.server import answers, project_api, running_server
    from nmt.flows.sweep import plan, sweep

    plan(Project().only(arguments.direction), grid)  # a fault shows before the server starts
    with nullcontext() if answers(project_api()) else running_server():
        state = sweep(grid, arguments.direction, return_state=True)
    if not state.is_completed():
        raise NmtError(state.message)
