"""How much of its score a model keeps on text as people type it."""

import random

from pydantic import BaseModel

from nmt.engine.metrics.scoring import bleu_metric
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.noise import VARIANTS

PAIRS = 200  # of dev. Each is translated five times


class Robustness(BaseModel):
    """In lower-cased BLEU, without the memory."""

    pairs: int
    clean: float
    variants: dict[str, float]

    @classmethod
    def of(cls, engine: Engine, pairs: list[tuple[str, str]], tokenize: str) -> "Robustness":
        metric, chance = bleu_metric(engine.languages[1], tokenize), random.Random(0)
        forms = {
            name: [change(source, target, chance) for source, target in pairs] for name, change in VARIANTS.items()
        }
        sources = list(dict.fromkeys(source for own in (pairs, *forms.values()) for source, _ in own))
        translations = dict(zip(sources, engine.hypotheses(sources), strict=True))

        def bleu(own: list[tuple[str, str]]) -> float:
            hypotheses = [translations[source].casefold() for source, _ in own]  # WEISS is weiß
            return float(metric.corpus_score(hypotheses, [[target.casefold() for _, target in own]]).score)

        return cls(pairs=len(pairs), clean=bleu(pairs), variants={name: bleu(own) for name, own in forms.items()})

    def shares(self) -> dict[str, float]:
        return {name: bleu / self.clean for name, bleu in self.variants.items() if self.clean}
