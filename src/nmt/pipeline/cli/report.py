"""Build reports/report.html now, also for a run that is still going or has crashed.

With several directions, it builds each one's report and reports/overview.html.

example:
  nmt report && xdg-open reports/report.html
"""

import argparse
from contextlib import suppress

from nmt.engine.cli.options import add_direction
from nmt.pipeline.project.layout import Project
from nmt.pipeline.report.facts import Facts
from nmt.pipeline.report.overview import write_overview
from nmt.pipeline.report.run import Run
from nmt.pipeline.report.summary import verdict_lines
from nmt.pipeline.training.runs import unfinished_job
from nmt.system.errors import NmtError
from nmt.tasks import stage_named
from nmt.tasks.report import write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_direction(parser)


def run(arguments: argparse.Namespace) -> None:

    for project in (directions := Project().directions(arguments.direction)):
        try:
            _report(project)
        except NmtError as error:
            if len(directions) == 1:
                raise
            print(f"{project.direction}: {error}")
    if overview := write_overview(Project()):
        print(overview)


def _report(project: Project) -> None:

    params, job = project.params(), unfinished_job(project.runs, stage_named("train").version)
    facts = Facts.of(Run.unfinished(project, params, job) if job else Run.published(project, params))
    with suppress(NmtError):
        before = Facts.load(project.facts)
        if before.status == facts.status == "finished" and before.hashes == facts.hashes:
            facts.params = before.params  # params.yaml may have been edited since
    write_report(project, facts)
    print(
        f"The run is {facts.status}, at step {facts.steps:,}.",
        *verdict_lines(facts),
        f"Wrote {project.page}.",
        sep="\n",
    )
