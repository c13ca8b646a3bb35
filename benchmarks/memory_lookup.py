"""Looking up near matches among a million segments.

The memory has all real sources at hand, filled up with two of them joined. The queries are real held-out sources, and
the right answers come from comparing each with every segment.
"""

import random
import re
import time

import numpy as np
from fine_tuning import LIBREOFFICE
from harness import CORPORA, aligned_pairs, hardware, pairs_in
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from nmt.engine.memory.index import ALMOST_EQUAL, Index, hashed_words
from nmt.engine.memory.memory import MIN_MATCH

SEGMENTS = 1_000_000
QUERIES = 400  # from each of two sources
GOOD_MATCH = 0.7
WORD = r"\[\d+\]|\w+|\S"

if __name__ == "__main__":
    choose = random.Random(1)
    sentences = list(dict(pairs_in(CORPORA / "tatoeba/deu-eng.zip")))
    choose.shuffle(sentences)
    real = [*sentences[QUERIES:], *dict(pairs_in(LIBREOFFICE / "train.tmx.xz"))]
    real += dict(aligned_pairs("europarl/europarl-20k"))
    segments = real + [" ".join(choose.choices(real, k=2)) for _ in range(SEGMENTS - len(real))]
    new = sorted(dict(pairs_in(LIBREOFFICE / "test.tmx.xz")).keys() - real)
    queries = sentences[:QUERIES] + choose.sample(new, QUERIES)

    started = time.perf_counter()
    index, milliseconds, found = Index(hashed_words(segments), segments.__getitem__), [], []
    print(f"{hardware()}\nIndexed {len(segments):,} segments in {time.perf_counter() - started:.1f} s")
    for query in queries:
        started = time.perf_counter()
        (best,) = index.best([query], MIN_MATCH)
        milliseconds.append(1000 * (time.perf_counter() - started))
        found.append(best[1] if best else 0)
    print(
        "A lookup takes {:.1f} ms at the median, {:.1f} at the 99th percentile".format(
            *np.percentile(milliseconds, [50, 99])
        )
    )

    letters: dict[str, str] = {}
    asked, stored = (
        [
            "".join(letters.setdefault(word, chr(0xE000 + len(letters))) for word in re.findall(WORD, text.lower()))
            for text in side
        ]
        for side in (queries, segments)
    )
    right = process.cdist(asked, stored, scorer=Levenshtein.normalized_similarity, score_cutoff=0.69, workers=-1).max(1)
    hits = [
        ours >= min(best, ALMOST_EQUAL) - 1e-6
        for ours, best in zip(found, right, strict=True)
        if best >= GOOD_MATCH - 1e-6
    ]
    print(f"It finds the best match for {sum(hits)} of the {len(hits)} queries that have one of {GOOD_MATCH} or more")
