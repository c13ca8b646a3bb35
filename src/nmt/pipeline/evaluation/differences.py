"""A page with the sentences on which two models differ most. It needs no network and runs no script."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from html import escape

from nmt.engine.metrics.scoring import BLEU, CHRF, compare

SHOWN = 25  # for each model
SIGNIFICANCE = 0.05
_WORD = re.compile(r"[\u3040-\u9fff]|\w+|\s+|.")
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { max-width: 60rem; margin: 0 auto; padding: 1rem; font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
dl { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: 2px 1rem; border-top: 1px solid #dfe4ea; }
dl { margin: 0; padding: .6rem 0; } dt { color: #5b6773; } dd { margin: 0; }
mark { background: #fbdcd6; } .closer mark { background: #cfeed9; }
</style>"""


@dataclass(frozen=True)
class Difference:
    """Between the translations that two models give for one set."""

    title: str
    names: tuple[str, str]
    sources: list[str]
    references: list[str]
    hypotheses: tuple[list[str], list[str]]
    bleu: tuple[float, float]
    p_value: float

    @classmethod
    def of(
        cls, title: str, names: tuple[str, str], texts: tuple[list[str], list[str], list[str], list[str]], metric: BLEU
    ) -> "Difference":
        """`texts` are the sources, the references, and each model's translations."""
        sources, references, first, second = texts
        found = compare(metric, first, second, references)
        bleu = found.baseline, float(metric.corpus_score(second, [references]).score)
        return cls(title, names, sources, references, (first, second), bleu, found.p_value)

    def __str__(self) -> str:
        scores = " and ".join(f"{name} has BLEU {bleu:.2f}" for name, bleu in zip(self.names, self.bleu, strict=True))
        better = self.names[self.bleu[1] > self.bleu[0]]
        verdict = f"{better} is better" if self.p_value < SIGNIFICANCE else "The difference may be chance"
        is_same = self.hypotheses[0] == self.hypotheses[1]
        verdict = "They translate it alike" if is_same else f"{verdict} (p = {self.p_value:.3f})"
        return f"On {self.title}, {len(self.sources):,} segments, {scores}. {verdict}."

    def section(self) -> str:
        chrf, parts = CHRF(), [f"<h2>{escape(self.title)}</h2><p>{escape(str(self))}</p>"]
        gains = {
            line: chrf.sentence_score(second, [reference]).score - chrf.sentence_score(first, [reference]).score
            for line, (first, second, reference) in enumerate(zip(*self.hypotheses, self.references, strict=True))
            if first != second
        }
        parts.append(f"<p>They translate {len(gains):,} of the segments differently.</p>")
        for closer, sign in ((1, 1), (0, -1)):
            # A word more or less swings a short segment's score, so length counts too.
            weights = {line: sign * gain * len(self.references[line]) ** 0.5 for line, gain in gains.items()}
            if lines := sorted((line for line in weights if weights[line] > 0), key=lambda line: -weights[line]):
                parts.append(f"<h3>{escape(self.names[closer])} is closer to the reference in {len(lines):,}</h3>")
                parts += [self._entry(line, closer) for line in lines[:SHOWN]]
        return "\n".join(parts)

    def _entry(self, line: int, closer: int) -> str:
        rows = [("source", escape(self.sources[line]), False)]
        for side, text in enumerate(_marked(self.hypotheses[0][line], self.hypotheses[1][line])):
            rows.append((self.names[side], text, side == closer))
        rows.append(("reference", escape(self.references[line]), False))
        cells = (
            f'<dt>{escape(name)}</dt><dd dir="auto" class="{"closer" if is_closer else ""}">{text}</dd>'
            for name, text, is_closer in rows
        )
        return f"<dl>{''.join(cells)}</dl>"


def _marked(first: str, second: str) -> list[str]:
    sides, marked = (_WORD.findall(first), _WORD.findall(second)), ["", ""]
    for kind, *ends in SequenceMatcher(str.isspace, *sides).get_opcodes():
        for side, words in enumerate(sides):
            text = escape("".join(words[ends[2 * side] : ends[2 * side + 1]]))
            marked[side] += text if kind == "equal" or not text else f"<mark>{text}</mark>"
    return marked


def page_of(differences: list[Difference]) -> str:
    title = escape(" against ".join(differences[0].names))
    sections = "\n".join(each.section() for each in differences)
    return f"{_HEAD}<title>{title}</title><h1>{title}</h1>\n{sections}</html>\n"
