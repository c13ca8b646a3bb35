"""Two models' translations of one set: which is better, and a page that shows where. It needs no network or script."""

import re
import time
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import jinja2
from sacrebleu.metrics import CHRF

from nmt.engine.metrics.metric import Result, Segments
from nmt.engine.metrics.scoring import Metrics
from nmt.engine.text.languages import english_name

SHOWN = 25  # for each model
SIGNIFICANCE = 0.05
_WORD = re.compile(r"[\u3040-\u9fff]|\w+|\s+|.")


class Compared(NamedTuple):
    first: Result
    second: Result
    p_value: float


class Word(NamedTuple):
    text: str
    kind: str
    """For one that the other translation lacks: `right` if the reference has it, and otherwise `wrong`."""


@dataclass(frozen=True)
class Difference:
    title: str
    names: tuple[str, str]
    sides: tuple[Segments, Segments]
    by_metric: dict[str, Compared]
    decider: str
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        title: str,
        names: tuple[str, str],
        sides: tuple[Segments, Segments],
        metrics: Metrics,
        decider: str = "bleu",
    ) -> Self:
        compared = {
            name: Compared(metric.result(sides[0]), metric.result(sides[1]), metric.p_value(*sides))
            for name, metric in metrics.items()
        }
        return cls(title, names, sides, compared, decider)

    def renamed(self, first: str, second: str) -> Self:
        return replace(self, names=(first, second))

    @property
    def decisive(self) -> Compared:
        return self.by_metric[self.decider]

    @property
    def verdict(self) -> str:
        first, second, p_value = self.decisive
        if self.sides[0].hypotheses == self.sides[1].hypotheses:
            return "They translate it alike"
        return (
            f"{self.names[second.value > first.value]} is better"
            if p_value < SIGNIFICANCE
            else "The difference may be chance"
        )

    def __str__(self) -> str:
        def scores(compared: Compared) -> str:
            both = zip(self.names, compared[:2], strict=True)
            return " and ".join(f"{name} has {result}" for name, result in both)

        opening = f"On {self.title}, {len(self.sides[0].hypotheses):,} segments, {scores(self.decisive)}."
        lines = [f"{opening} {self.verdict}{f' (p = {self.decisive.p_value:.3f})' if self.gains else ''}."]
        for each in (each for name, each in self.by_metric.items() if name != self.decider):
            lines.append(f"  {scores(each)} (p = {each.p_value:.3f})")
        return "\n".join(lines)

    @cached_property
    def gains(self) -> dict[int, float]:
        """For each line that differs, how much closer the second is to the reference.

        A word more or less swings a short segment's chrF, so length counts too.
        """
        chrf, found = CHRF(), {}
        rows = zip(self.sides[0].hypotheses, self.sides[1].hypotheses, self.sides[0].references[0], strict=True)
        for line, (first, second, reference) in enumerate(rows):
            if first != second:
                before, after = (chrf.sentence_score(each, [reference]).score for each in (first, second))
                found[line] = (after - before) * len(reference) ** 0.5
        return found

    def closer(self, side: int) -> list[int]:
        """The lines in which that model is closer to the reference, the furthest ahead first."""
        sign = 1 if side else -1
        return sorted(
            (line for line, gain in self.gains.items() if sign * gain > 0), key=lambda line: -abs(self.gains[line])
        )

    def marked(self, line: int) -> tuple[list[Word], list[Word]]:
        sides = [_WORD.findall(each.hypotheses[line]) for each in self.sides]
        wanted = set(_WORD.findall(self.sides[0].references[0][line].casefold()))
        marked: tuple[list[Word], list[Word]] = [], []
        for change, *ends in SequenceMatcher(str.isspace, sides[0], sides[1]).get_opcodes():
            for side, words in enumerate(sides):
                for word in words[ends[2 * side] : ends[2 * side + 1]]:
                    kind = "right" if word.casefold() in wanted else "wrong"
                    marked[side].append(Word(word, "" if change == "equal" or word.isspace() else kind))
        return marked


def page_of(differences: list[Difference], languages: tuple[str, str]) -> str:
    text = Path(__file__).with_name("comparison.html").read_text(encoding="utf-8")
    template = jinja2.Template(text, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    names = map(english_name, languages)
    return template.render(differences=differences, languages=names, date=time.strftime("%Y-%m-%d"), shown=SHOWN)
