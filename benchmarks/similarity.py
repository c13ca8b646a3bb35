"""Telling valid from misaligned pairs of ParaCrawl's labelled sample.

The penalty for numbers was chosen on every other pair, so the AUC is given for the remaining half too.
"""

import argparse
import tempfile
import time
from pathlib import Path

import polars as pl
from harness import CORPORA, WORK, hardware

from nmt.pipeline.corpus.cleaning.similarity import NUMBER_PENALTY, Similarity, find_encoder, sides_with_own_numbers
from nmt.pipeline.project.layout import Project

ENCODERS = ["sentence-transformers/LaBSE", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]
THRESHOLDS = (0.5, 0.6, 0.7, 0.8)


def area(scores: pl.Series, labels: pl.Series) -> float:
    valid, misaligned = (scores.filter(labels == label).to_numpy() for label in "VA")
    return float(((valid[:, None] > misaligned) + (valid[:, None] == misaligned) / 2).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=ENCODERS)
    table = pl.read_csv(CORPORA / "paracrawl/labelled.tsv", separator="\t", quote_char=None, infer_schema=False)
    pairs = table.filter(pl.col("label").is_in(["V", "A"])).rename({"en": "source", "de": "target"})
    print(hardware())
    for name in parser.parse_args().encoders:
        with tempfile.TemporaryDirectory() as cache:
            similarity = Similarity(find_encoder(Project(WORK), name), Path(cache))
            similarity.of(pl.DataFrame({"source": ["This loads it."], "target": ["Das lädt es."]}))
            started = time.perf_counter()
            scores = similarity.of(pairs)
            seconds = time.perf_counter() - started
        valid, misaligned = (scores.filter(pairs["label"] == label).to_numpy() for label in "VA")
        cosines = scores + NUMBER_PENALTY * sides_with_own_numbers(pairs)
        print(
            f"\n{name}: AUC {area(scores, pairs['label']):.3f} for {len(valid):,} valid and {len(misaligned):,} "
            f"misaligned pairs, {area(scores[1::2], pairs['label'][1::2]):.3f} on the remaining half, "
            f"{area(cosines, pairs['label']):.3f} by the cosine alone; {len(pairs) / seconds:.0f} pairs a second"
        )
        for threshold in THRESHOLDS:
            print(
                f"  {threshold} drops {(misaligned < threshold).mean():.0%} of the misaligned and "
                f"{(valid < threshold).mean():.1%} of the valid"
            )
