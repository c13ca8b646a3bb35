"""reports/report.html: one page that needs no network and runs no script."""

import base64
import json
from itertools import accumulate
from typing import Any

from nmt.pipeline.corpus.cleaning.counts import HELD_OUT, LEAK
from nmt.pipeline.project.params.cleaning import EMPTY, FILTERS, Clean
from nmt.pipeline.report import charts, opening, templates
from nmt.pipeline.report.charts import Line
from nmt.pipeline.report.facts import Facts
from nmt.pipeline.report.summary import SAMPLE_NOTE
from nmt.pipeline.telemetry.timing import Timing
from nmt.pipeline.training.strategies import STRATEGIES
from nmt.system.settings import description
from nmt.system.units import duration, size, speed

SHOWN_EXAMPLES = 4
VARIANTS = {
    "capitals": "IN CAPITALS",
    "title_case": "In Title Case",
    "typos": "with two letters swapped in a tenth of the longer words",
    "no_stop": "without the final stop",
}
MEANINGS = {
    EMPTY: "A side has no text.",
    "duplicate": "The same pair was read before.",
    LEAK: "Its text is in a set that scores the model, so training on it would flatter the score.",
    "dev": "Set apart to steer training, and to choose the model.",
    "test": "Set apart for the scores in this report.",
    "gate": "Set apart to compare a retrained model with production.",
}


def render_page(facts: Facts, overview: str | None = None) -> str:
    """`overview` is the link to the page of all directions."""
    environment = templates.environment()
    environment.filters |= {
        "duration": duration,
        "size": size,
        "speed": speed,
        "meaning": opening.meaning,
        "band_name": opening.band_name,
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
        corpora=_corpora(facts),
        overview=overview,
        variants=VARIANTS,
        charts={name: base64.b64encode(content).decode() for name, content in _charts(facts).items()},
        weaknesses=opening.weaknesses,
        sample_note=SAMPLE_NOTE,
    )


def _number(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


def _funnel(facts: Facts) -> list[dict[str, Any]]:
    """Over all corpora: what each step dropped or added, and how many pairs were left after it."""
    corpora, tokens = facts.clean.corpora, facts.tokens
    steps: list[dict[str, Any]] = [
        {
            "rule": "read",
            "meaning": "All pairs of the training corpora.",
            "change": sum(each.read.pairs for each in corpora),
        }
    ]
    for rule in facts.clean.rules():
        dropped = [corpus.dropped[rule] for corpus in corpora if rule in corpus.dropped]
        examples = [each for own in dropped for each in own.examples[: -(-SHOWN_EXAMPLES // len(dropped))]]
        change = -sum(each.pairs for each in dropped)
        steps.append({"rule": rule, "change": change, "examples": examples} | _explained(rule, facts.params["clean"]))
    if added := tokens.pairs + tokens.too_long - sum(each.kept.pairs for each in corpora):
        meaning = (
            "Pairs are repeated or sampled by their corpus's weight, some get a noisy copy, and a warm start adds some."
        )
        steps.append({"rule": "weighting and copies", "meaning": meaning, "change": added})
    if tokens.too_long:
        limit = f"subwords.max_length: {facts.params['subwords']['max_length']}"
        meaning = "A side has more subwords than the limit, with any near match that it is shown."
        steps.append({"rule": "too many subwords", "meaning": meaning, "limit": limit, "change": -tokens.too_long})
    lefts = accumulate(each["change"] for each in steps)
    return [{"limit": "", "examples": [], "left": left} | each for each, left in zip(steps, lefts, strict=True)]


def _corpora(facts: Facts) -> list[dict[str, Any]]:
    """Each with what was dropped and what was held out. A limit is that corpus's own, if it has one."""
    found = []
    for corpus in facts.clean.corpora:
        settings = facts.params["clean"] | facts.own_rules.get(corpus.name, {})
        amounts = {rule: each.pairs for rule, each in corpus.dropped.items()}
        held_out = sum(amounts.pop(rule, 0) for rule in HELD_OUT.values())
        dropped = [(rule, pairs, _explained(rule, settings).get("limit", "")) for rule, pairs in amounts.items()]
        found.append({"counts": corpus, "held_out": held_out, "dropped": dropped})
    return found


def _explained(rule: str, settings: dict[str, Any]) -> dict[str, str]:
    for key in (key for key, each in FILTERS.items() if each.name == rule):
        return {
            "meaning": description(Clean, key),
            "limit": f"clean.{key}: {json.dumps(settings[key])}",
        }
    for split in (split for split, name in HELD_OUT.items() if name == rule):
        return {"meaning": MEANINGS[split], "limit": f"clean.held_out.{split}: {settings['held_out'][split]}"}
    return {"meaning": MEANINGS.get(rule, "A filter of your own, under clean.filters, has dropped it.")}


def _charts(facts: Facts) -> dict[str, bytes]:
    def of_steps(label: str, name: str, colour: str | None = None) -> Line:
        return Line(label, [each.step for each in facts.curve], [getattr(each, name) for each in facts.curve], colour)

    def of_evaluations(label: str, name: str) -> Line:
        points = facts.evaluations
        return Line(label, [each.step for each in points], [getattr(each, name) for each in points])

    def of_dev_set(name: str) -> Line:
        points = [each for each in facts.evaluations if name in each.by_set]
        return Line(name, [each.step for each in points], [each.by_set[name] for each in points])

    losses = [
        of_steps("training batches" + ", with dropout" * bool(facts.params["model"]["dropout"]), "loss", charts.PALE),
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
    if facts.student:
        points = [Line(each.name, [each.words_per_second], [each.bleu]) for each in facts.student.trials]
        charted["student"] = charts.svg(points, "words a second")
    return charted | {
        "loss": charts.svg(losses, top=top, mark=facts.overfitting_since),
        "bleu": charts.svg([of_evaluations("dev", "dev_bleu"), *map(of_dev_set, facts.tokens.dev_sets)]),
        "rate": charts.svg([of_steps("learning rate", "learning_rate")]),
        "speed": charts.svg([of_steps("target tokens/s", "target_tokens_per_second")]),
        "lengths": charts.svg(lengths, "subwords"),
    }
