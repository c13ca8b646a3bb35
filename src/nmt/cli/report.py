"""Build reports/report.html now, also for a run that is still going or has crashed.

example:
  nmt report && xdg-open reports/report.html
"""

import argparse

from nmt import layout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:
    from nmt.params.loading import load_params
    from nmt.report.run import Run
    from nmt.report.summary import verdict_lines
    from nmt.tasks.report import write_report
    from nmt.tasks.train import job_for
    from nmt.training.runs import FINISHED

    params = load_params()
    folder = job_for(params).checkpoints if layout.TOKENIZED.is_dir() else None
    if folder and folder.is_dir() and not (folder / FINISHED).exists():
        facts = write_report(Run.unfinished(params, folder))
    else:
        facts = write_report(Run.published(params))
    print(
        f"The run is {facts.status}, at step {facts.steps:,}.", *verdict_lines(facts), f"Wrote {layout.PAGE}.", sep="\n"
    )
