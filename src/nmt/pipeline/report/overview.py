"""reports/overview.html: a row for each direction."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from nmt.pipeline.project.layout import Project
from nmt.pipeline.report.facts import Facts
from nmt.pipeline.report.templates import environment
from nmt.pipeline.versions.registry import Registry
from nmt.system.errors import NmtError
from nmt.system.storage import write_text
from nmt.system.tables import table

HEADINGS = ("direction", "pairs", "start", "BLEU before", "BLEU after", "codes intact", "version")
NONE = "–"


@dataclass(frozen=True)
class Row:
    direction: str
    figures: tuple[str, ...] = (NONE,) * 5
    version: str = NONE
    report: str | None = None
    note: str = "not trained yet"

    @property
    def cells(self) -> list[str]:
        return [self.direction, *self.figures, self.version]


def write_overview(project: Project, failed: Collection[Project] = ()) -> str:
    """Returns the same table for a terminal. A project with one pair has only its report."""
    rows = [_row(each, each in failed) for each in project.directions() if each.direction]
    if not rows:
        return ""
    page = environment().get_template("overview.html").render(name=project.name, headings=HEADINGS, rows=rows)
    write_text(project.overview, page)
    text = table([[*HEADINGS, ""], *([*row.cells, row.note] for row in rows)])
    return f"\n{text}\n\nThe overview, with links to the reports: {project.overview}"


def _row(project: Project, has_failed: bool) -> Row:
    version, failure = NONE, "its last run failed" if has_failed else ""
    if current := Registry.read(project).production():
        scores = " / ".join(f"{each['bleu']:.1f}" for each in current.test.values())
        version = f"{current.name} (BLEU {scores})"
    with suppress(NmtError):
        facts = Facts.load(project.facts)
        link = os.path.relpath(project.page, project.overview.parent)
        return Row(
            project.direction, _figures(facts), version, link, failure or ("" if facts.results else facts.status)
        )
    return Row(project.direction, version=version, note=failure or ("" if current else Row.note))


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
        " / ".join(f"{each.bleu:.1f}" for each in results.test.values()),
        f"{intact:,} of {with_codes:,}" if with_codes else NONE,
    )
