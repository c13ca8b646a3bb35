"""Write reports/metrics.json and the closing summary."""

from nmt import layout
from nmt.params.schema import Params
from nmt.report.summary import Outcome
from nmt.storage import write_json, write_text


def run(params: Params) -> None:
    outcome = Outcome.load()
    summary = outcome.summary(params.data.is_sample)
    write_json(layout.METRICS, outcome.metrics())
    write_text(layout.SUMMARY, summary)
    print(f"\n{summary}", flush=True)
