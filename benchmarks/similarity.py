"""Telling valid from misaligned pairs of ParaCrawl's labelled sample: python benchmarks/similarity.py [ENCODER...]"""

import argparse
import tempfile
import time
from pathlib import Path

import polars as pl
from harness import CORPORA, WORK, hardware

from nmt.corpus.cleaning.similarity import Similarity, find_encoder
from nmt.project.layout import Project

ENCODERS = ["sentence-transformers/LaBSE", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]
THRESHOLDS = (0.6, 0.7, 0.8)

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
        area = ((valid[:, None] > misaligned) + (valid[:, None] == misaligned) / 2).mean()
        print(
            f"\n{name}: AUC {area:.3f} for {len(valid):,} valid and {len(misaligned):,} misaligned pairs, "
            f"{len(pairs) / seconds:.0f} pairs a second"
        )
        for threshold in THRESHOLDS:
            print(
                f"  {threshold} drops {(misaligned < threshold).mean():.0%} of the misaligned and "
                f"{(valid < threshold).mean():.1%} of the valid"
            )
