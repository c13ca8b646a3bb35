"""Write the report, reports/metrics.json and the closing summary."""

from nmt import layout
from nmt.errors import NmtError
from nmt.params.schema import Params
from nmt.report.facts import Facts
from nmt.report.page import render_page
from nmt.report.run import Run
from nmt.report.summary import metrics, summary
from nmt.storage import write_json, write_text


def write_report(facts: Facts) -> None:
    facts.save(layout.FACTS)
    write_text(layout.PAGE, render_page(facts))


def run(params: Params) -> None:
    finished = Run.published(params)
    if not finished.scored:
        raise NmtError(f"The scores in {layout.EVALUATION} are missing, or of another model. Run `dvc repro`.")
    facts = Facts.of(finished)
    write_report(facts)
    text = summary(finished, finished.scored, facts)
    write_json(layout.METRICS, metrics(finished, finished.scored, facts))
    write_text(layout.SUMMARY, text)
    print(f"\n{text}", flush=True)
