"""Write the report, reports/metrics.json and the closing summary."""

import os

from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.report.facts import Facts
from nmt.pipeline.report.run import Run
from nmt.pipeline.report.summary import metrics, summary
from nmt.system.errors import NmtError
from nmt.system.storage import write_json, write_text
from nmt.tasks import HERE, Stage


def write_report(project: Project, facts: Facts) -> None:
    from nmt.pipeline.report.page import render_page  # `check` reads every stage's declaration, and needs no Matplotlib

    facts.save(project.facts)
    overview = os.path.relpath(project.overview, project.page.parent) if project.direction else None
    write_text(project.page, render_page(facts, overview))


def run(project: Project, params: Params) -> None:
    finished = Run.published(project, params)
    if not finished.scored:
        raise NmtError(f"The scores in {project.evaluation} are missing, or of another model. Run `dvc repro`.")
    facts = Facts.of(finished)
    write_report(project, facts)
    figures = metrics(finished, finished.scored, facts)
    text = summary(finished, finished.scored, facts, figures["train"])
    write_json(project.metrics, figures)
    write_text(project.summary, text)
    project.failure.unlink(missing_ok=True)
    print(f"\n{text}", flush=True)


STAGE = Stage(
    run,
    version=1,
    params=["data", "clean", "subwords", "model", "train", "select", "decode", "score", "warm_start", "engine"],
    deps=[
        HERE.clean,
        HERE.tokenized,
        HERE.checkpoints,
        HERE.selected,
        HERE.student,
        HERE.evaluation,
        HERE.selection,
        HERE.timing,
        HERE.usage,
    ],
    outs=[HERE.page, HERE.facts, HERE.summary],
    metrics=[HERE.metrics],
    content=lambda _, params: {"student": params.student.minutes} if params.student.minutes else {},
    is_timed=False,
)
