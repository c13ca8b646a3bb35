"""Text for a student: what its teacher makes of the corpus's sources (Kim and Rush 2016)."""

import time
from collections.abc import Iterable, Iterator

import polars as pl

from nmt.engine.decode.checks import faults_of
from nmt.engine.decode.decoder import Query
from nmt.engine.decode.sentences import likeness
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.cleaning.counts import BACK_TRANSLATED
from nmt.system.parallel import in_parallel
from nmt.system.progress import Progress

LINES_AT_ONCE = 500
MIN_LIKENESS = 0.6  # to the real translation, in characters. The teacher's worst work would only mislead
MAX_PAIRS = 5_000_000  # they are held in memory


def distilled(teacher: Engine, chunks: Iterable[pl.DataFrame], seconds: float) -> pl.DataFrame:
    """Pairs as the model sees them, for as many sources as it translates in this time. Faulty ones are left out."""
    deadline, preparation = time.monotonic() + seconds, teacher.memory.preparation
    schema = {"source": pl.String, "target": pl.String}

    def parts() -> Iterator[pl.DataFrame]:
        for chunk in chunks:
            real = chunk.filter(~pl.col("source").str.starts_with(BACK_TRANSLATED))
            for part in real.unique("source", keep="first", maintain_order=True).iter_slices(LINES_AT_ONCE):
                if time.monotonic() > deadline or progress.done >= MAX_PAIRS:
                    return
                yield part

    def translated(part: pl.DataFrame) -> pl.DataFrame:
        real = [preparation.pair(*pair) for pair in part.iter_rows()]
        found = teacher.decoder.search([Query(source.text) for source, _ in real])
        pairs = [
            (source.text, best.text.strip())
            for (source, target), (best, *_) in zip(real, found, strict=True)
            if likeness(best.text, target.text) >= MIN_LIKENESS and not faults_of(source.text, best.text, best.is_cut)
        ]
        return pl.DataFrame(pairs, schema, orient="row")

    done = [pl.DataFrame(schema=schema)]
    with Progress("the teacher translates") as progress:
        for pairs in in_parallel(translated, parts()):
            done.append(pairs)
            progress.advance(len(pairs))
    return pl.concat(done)
