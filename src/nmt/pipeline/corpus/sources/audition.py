"""Trying an imported model on the user's text. A variant that the importer misreads would still load."""

import polars as pl
from sacrebleu.metrics import CHRF

from nmt.engine.metrics.scoring import MIN_ALIGNMENT, MIN_PAIRS, alignment_of
from nmt.engine.text.languages import base
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.sources.models import FoundModel
from nmt.pipeline.corpus.tokens import evenly_spaced
from nmt.system.errors import NmtError

SAMPLE_PAIRS, LONG_CHARACTERS = 50, 300


def audition(found: FoundModel, name: str, pairs: pl.DataFrame, device: str = "auto") -> float:
    """Returns its chrF on a sample of the pairs, and raises if it does not translate them.

    A model that has learnt no task yet has nothing to prove, and a few pairs cannot convict one.
    """
    if not found.card.engine.translates or not len(pairs):
        return 0.0
    sources, references = _sample(pairs)
    engine = Engine.load(found.folder, device)
    hypotheses = engine.hypotheses(sources)
    chrf, copying = (float(CHRF().corpus_score(texts, [references]).score) for texts in (hypotheses, sources))
    is_one_language = len(set(map(base, engine.languages))) == 1
    is_useless = alignment_of(hypotheses, references) < MIN_ALIGNMENT or (chrf <= copying and not is_one_language)
    if is_useless and len(sources) >= MIN_PAIRS:
        raise NmtError(
            f"{name} does not translate your text: for {sources[0]!r} it gives {hypotheses[0][:100]!r}, where the "
            f"corpus has {references[0]!r}. Check the corpus with `nmt pairs`, or choose another model."
        )
    return chrf


def _sample(pairs: pl.DataFrame) -> tuple[list[str], list[str]]:
    """Long pairs take long, and count only where there are too few others."""
    length = pl.col("source").str.len_chars()
    short = pairs.filter(length <= LONG_CHARACTERS)
    if len(short) < MIN_PAIRS:
        short = pairs.sort(length, maintain_order=True).head(MIN_PAIRS)
    sample = short[evenly_spaced(len(short), SAMPLE_PAIRS)]
    return sample["source"].to_list(), sample["target"].to_list()
