"""Build reports/report.html now, also for a run that is still going or has crashed.

example:
  nmt report && xdg-open reports/report.html
"""

import argparse
from contextlib import suppress

from nmt import layout
from nmt.errors import NmtError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:
    from nmt.params.loading import load_params
    from nmt.report.facts import Facts
    from nmt.report.run import Run
    from nmt.report.summary import verdict_lines
    from nmt.tasks import VERSIONS
    from nmt.tasks.report import write_report
    from nmt.training.runs import unfinished_job

    params, job = load_params(), unfinished_job(layout.RUNS, VERSIONS["train"])
    facts = Facts.of(Run.unfinished(params, job) if job else Run.published(params))
    with suppress(NmtError):
        before = Facts.load(layout.FACTS)
        if before.status == facts.status == "finished" and before.hashes == facts.hashes:
            facts.params = before.params  # params.yaml may have been edited since
    write_report(facts)
    print(
        f"The run is {facts.status}, at step {facts.steps:,}.", *verdict_lines(facts), f"Wrote {layout.PAGE}.", sep="\n"
    )
