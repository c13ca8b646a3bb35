"""reports/report.html: one page that needs no network and runs no script."""

import base64
import json
from typing import Any

from nmt.corpus.cleaning.counts import Amount
from nmt.report import charts, templates
from nmt.report.charts import Line
from nmt.report.facts import Facts
from nmt.report.summary import SAMPLE_NOTE
from nmt.system.units import duration, size, speed
from nmt.telemetry.timing import Timing
from nmt.training.strategies import STRATEGIES


def render_page(facts: Facts) -> str:
    environment = templates.environment()
    environment.filters |= {
        "duration": duration,
        "size": size,
        "speed": speed,
        "number": _number,
        "percent": lambda value: "–" if value is None else f"{value:.0%}",
        "plain": lambda value: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
    }
    return environment.get_template("page.html").render(
        facts=facts,
        strategy=STRATEGIES[facts.params["train"]["strategy"]],
        attempt=facts.usage.longest(),
        total=Timing.total(list(facts.timing.values())),
        funnel=_funnel(facts),
        charts={name: base64.b64encode(content).decode() for name, content in _charts(facts).items()},
        sample_note=SAMPLE_NOTE,
    )


def _number(value: float, digits: int = 0) -> str:
    return f"{value:,.{digits}f}"


def _funnel(facts: Facts) -> list[dict[str, Any]]:
    """Over all corpora: what each rule dropped, and what was left after it."""

    def total(amounts: list[Amount]) -> Amount:
        return Amount(**{name: sum(getattr(amount, name) for amount in amounts) for name in Amount.model_fields})

    corpora = facts.clean.corpora
    left = total([corpus.read for corpus in corpora])
    rows = [{"rule": "read", "dropped": None, "left": left}]
    for rule in facts.clean.rules():
        dropped = total([corpus.dropped[rule] for corpus in corpora if rule in corpus.dropped])
        left = Amount(**{name: getattr(left, name) - getattr(dropped, name) for name in Amount.model_fields})
        rows.append({"rule": rule, "dropped": dropped, "left": left})
    return rows


def _charts(facts: Facts) -> dict[str, bytes]:
    def of_steps(label: str, name: str, colour: str | None = None) -> Line:
        return Line(label, [each.step for each in facts.curve], [getattr(each, name) for each in facts.curve], colour)

    def of_evaluations(label: str, name: str) -> Line:
        points = facts.evaluations
        return Line(label, [each.step for each in points], [getattr(each, name) for each in points])

    losses = [
        of_steps("training batches, with dropout", "loss", charts.PALE),
        of_evaluations("dev", "dev_loss"),
        of_evaluations("training sample", "train_loss"),
    ]
    # The first steps' loss would squeeze the rest of the curves together.
    top = 1.4 * max(*losses[1].y, *losses[2].y) if facts.evaluations else None
    lengths = [Line(side, range(len(counts)), counts) for side, counts in facts.lengths.items()]
    charted = {}
    if alike := facts.clean.similarities:
        line = Line("pairs", [5 * step + 2.5 for step in range(len(alike.counts))], alike.counts)
        charted["similarity"] = charts.svg([line], "similarity", mark=round(100 * alike.threshold))
    return charted | {
        "loss": charts.svg(losses, top=top, mark=facts.overfitting_since),
        "bleu": charts.svg([of_evaluations("dev", "dev_bleu")]),
        "rate": charts.svg([of_steps("learning rate", "learning_rate")]),
        "speed": charts.svg([of_steps("target tokens/s", "target_tokens_per_second")]),
        "lengths": charts.svg(lengths, "subwords"),
    }
