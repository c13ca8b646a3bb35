"""reports/overview.html: a row for each direction."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from nmt.pipeline.project.layout import Project
from nmt.pipeline.report.facts import Facts
from nmt.pipeline.report.templates import environment
from nmt.pipeline.versions.registry import Registry
from nmt.system.errors import NmtError
from nmt.system.secrets import redact_all
from nmt.system.storage import write_text
from nmt.system.tables import table

HEADINGS = ("direction", "state", "date", "pairs", "start", "BLEU before", "BLEU after", "codes intact", "version")
NONE = "–"
FAILED = "its last run failed"


@dataclass(frozen=True)
class Row:
    direction: str
    state: str
    date: str = NONE
    figures: tuple[str, ...] = (NONE,) * 5
    version: str = NONE
    report: str | None = None
    failure: str = ""

    @property
    def cells(self) -> list[str]:
        return [self.direction, self.state, self.date, *self.figures, self.version]


def write_overview(project: Project, results: Mapping[Project, object] | None = None) -> str:
    """Returns the same table for a terminal. A project with one pair has only its report.

    `results` are of the directions that have just run. A failure is shown until its direction has a run without one.
    """
    for own, result in (results or {}).items():
        if own.direction and isinstance(result, Exception):
            write_text(own.failure, redact_all(str(result)))
        else:
            own.failure.unlink(missing_ok=True)
    rows = [_row(each) for each in project.directions() if each.direction]
    if not rows:
        return ""
    page = environment().get_template("overview.html").render(name=project.name, headings=HEADINGS, rows=rows)
    write_text(project.overview, page)
    text = table([list(HEADINGS), *(row.cells for row in rows)])
    return f"\n{text}\n\nThe overview, with links to the reports: {project.overview}"


def _row(project: Project) -> Row:
    row = Row(project.direction, "not trained yet")
    if current := Registry.read(project).production():
        scores = " / ".join(f"{each['bleu']:.1f}" for each in current.test.values())
        row = replace(row, state="in production", date=current.date[:10], version=f"{current.name} (BLEU {scores})")
    with suppress(NmtError):
        facts = Facts.load(project.facts)
        date = facts.usage.attempts[-1].started[:10] if facts.usage.attempts else NONE
        link = os.path.relpath(project.page, project.overview.parent)
        row = replace(row, state=facts.status, date=date, figures=_figures(facts), report=link)
    if project.failure.exists():
        date = time.strftime("%Y-%m-%d", time.localtime(project.failure.stat().st_mtime))
        row = replace(row, state=FAILED, date=date, failure=project.failure.read_text(encoding="utf-8"))
    return row


def _figures(facts: Facts) -> tuple[str, ...]:
    """Several test sets stand side by side."""
    pairs, start = f"{facts.tokens.pairs:,}", facts.params.get("warm_start", {}).get("model") or "scratch"
    if not (results := facts.results):
        return pairs, start, NONE, NONE, NONE
    before = [results.before[key] for name in results.test if (key := f"test/{name}") in results.before]
    engine = [figures for key, figures in results.engine.items() if key.startswith("test/")]
    intact, with_codes = sum(each.codes_intact for each in engine), sum(each.with_codes for each in engine)
    return (
        pairs,
        start,
        " / ".join(f"{each.bleu:.1f}" for each in before) or NONE,
        " / ".join(f"{each.bleu:.1f} ± {each.bleu_interval:.1f}" for each in results.test.values()),
        f"{intact:,} of {with_codes:,}" if with_codes else NONE,
    )
