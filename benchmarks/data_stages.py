"""The data stages at WMT's size, and cleaning against OpusFilter.

Each run of `size` starts from a new project, and each stage is timed by `dvc repro`, with DVC's hashing and copying.
"""

import json
import shutil
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from harness import (
    CHECKOUT,
    WORK,
    Measured,
    change,
    in_turn,
    init_project,
    measure,
    peer_environment,
    real_pool,
    run_parts,
    spread,
)

from nmt.pipeline.corpus.chunks import pair_writer, read_pairs, side_paths
from nmt.pipeline.corpus.sources.reading import read_corpus
from nmt.pipeline.frames.identify import is_other_language
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus

PAIRS = 4_500_000
CHUNK = 150_000
LANGUAGES = ("en", "de")
STAGES = ("check", "download", "synthesize", "clean", "shuffle", "tokenize")


def made_corpus(pairs: int) -> Path:
    """Distinct pairs, each a long and a short real pair joined.

    The pool has far fewer distinct words than WMT, which would flatter the BPE. So every third sentence
    also gets a coined word, two real ones run together.
    """
    stem = WORK / f"corpus-{pairs}" / "made"
    if (stem.parent / "done").exists():
        return stem
    corpora = map(Corpus.model_validate, real_pool()["train"])
    pool = pl.concat(chunk for corpus in corpora for chunk in read_corpus(corpus, *LANGUAGES, Project(WORK), Counter()))
    pool = pool.select("source", "target").unique(maintain_order=True).rechunk()
    size = pl.sum_horizontal(pl.all().str.len_bytes())
    long, short = pool.filter(size.is_between(108, 400)), pool.filter(size.is_between(20, 99))
    words = {side.name: side.str.extract_all(r"\p{Ll}{3,9}").explode().drop_nulls().unique().sort() for side in pool}
    random = np.random.default_rng(1)
    firsts, seconds = np.divmod(random.choice(len(long) * len(short), pairs, replace=False), len(short))
    with pair_writer(stem, LANGUAGES) as write:
        for start in range(0, pairs, CHUNK):
            chunk = long[firsts[start : start + CHUNK]], short[seconds[start : start + CHUNK]]
            count, sides = len(chunk[0]), {}
            for side, known in words.items():
                coined = (
                    " "
                    + known[random.integers(len(known), size=count)]
                    + known[random.integers(len(known), size=count)]
                )
                sides[side] = (
                    chunk[0][side] + coined.set(pl.Series(np.arange(count) % 3 > 0), "") + " " + chunk[1][side]
                )
            write(pl.DataFrame(sides))
    (stem.parent / "done").touch()
    return stem


def project_for(pairs: int, **clean: object) -> Path:
    project = WORK / "data-stages"
    shutil.rmtree(project, ignore_errors=True)
    measure("nmt", "init", project, "--preset", "wmt14-base", cwd=CHECKOUT)
    data = real_pool() | {"train": [[str(path) for path in side_paths(made_corpus(pairs), LANGUAGES)]]}
    change(project, {f"data.{split}": corpora for split, corpora in data.items()})
    change(project, {f"clean.{key}": value for key, value in {"drop_wrong_language": False, **clean}.items()})
    return project


def to_token_ids() -> dict[str, Measured]:
    project = project_for(PAIRS)
    runs = {stage: measure("dvc", "repro", "--single-item", stage, cwd=project) for stage in STAGES}
    made = json.loads((project / "data/tokenized/manifest.json").read_text())
    print(f"  {made['pairs']:,} pairs in {made['vocab_size']:,} subwords: {made['target_tokens']:,} target tokens")
    shutil.rmtree(project)
    return runs


def size() -> None:
    gigabytes = sum(path.stat().st_size for path in side_paths(made_corpus(PAIRS), LANGUAGES)) / 1e9
    print(f"{PAIRS:,} pairs, {gigabytes:.2f} GB")
    runs = in_turn({"nmt": to_token_ids})["nmt"]
    print(f"all: {spread((sum(run.seconds for run in each.values()) for each in runs), '.1f')} s")
    for stage in STAGES:
        peak = max(each[stage].peak_bytes for each in runs) / 1e9
        print(f"  {stage:<10} {spread((each[stage].seconds for each in runs), '.1f')} s, {peak:.2f} GB")


def defaults() -> None:
    """As `nmt init` writes it, with the new recipe and noisy copies."""
    for pairs in (PAIRS // 100, PAIRS // 10, PAIRS):
        options = "--source-lang", "en", "--target-lang", "de", "--train", *side_paths(made_corpus(pairs), LANGUAGES)
        project, _ = init_project("data-stages", *options, "-Strain.max_steps=1000")
        change(project, {"clean.drop_wrong_language": False})
        runs = {stage: measure("dvc", "repro", "--single-item", stage, cwd=project) for stage in STAGES}
        parts = ", ".join(f"{stage} {run.seconds:.1f}" for stage, run in runs.items())
        seconds, peak = sum(run.seconds for run in runs.values()), max(run.peak_bytes for run in runs.values())
        print(f"{pairs:,} pairs: {seconds:.0f} s and {peak / 1e9:.1f} GB ({parts})", flush=True)
        shutil.rmtree(project)


def opusfilter() -> None:
    pairs = PAIRS // 5
    peer = peer_environment("opusfilter", ["opusfilter==3.3.*"])
    project = project_for(pairs, drop_copies=False, min_letter_share=0)
    files = [[str(path) for path in side_paths(made_corpus(pairs), LANGUAGES)]]
    files += [[f"{step}.{language}" for language in LANGUAGES] for step in ("spaced", "filtered", "distinct")]
    filters = [
        {"LengthFilter": {"unit": "word", "min_length": 1, "max_length": 80}},
        {"LengthRatioFilter": {"unit": "word", "threshold": 9.001}},
        {"LongWordFilter": {"threshold": 61}},
    ]
    kinds = {
        "preprocess": {"preprocessors": [{"WhitespaceNormalizer": {}}]},
        "filter": {"filters": filters},
        "remove_duplicates": {},
    }
    steps = [
        {"type": kind, "parameters": {"inputs": files[index], "outputs": files[index + 1], **settings}}
        for index, (kind, settings) in enumerate(kinds.items())
    ]
    (project / "peer.yaml").write_text(json.dumps({"common": {"output_directory": "peer"}, "steps": steps}))
    theirs, ours = {}, []
    for jobs in ("1", "2"):
        theirs[jobs] = measure(peer / "opusfilter", "--overwrite", "--n-jobs", jobs, "peer.yaml", cwd=project).seconds
        ours.append([measure("nmt", "stage", stage, cwd=project).seconds for stage in ("download", "clean")])
    reading, cleaning = min(ours, key=sum)
    kept = [(project / name).read_bytes().count(b"\n") for name in ("peer/distinct.en", "data/clean/train.en")]
    print(f"\nCleaning {pairs:,} pairs, from text files to text files; the better of two runs each")
    print(f"  OpusFilter {theirs['1']:.1f} s with one job, {theirs['2']:.1f} s with two; kept {kept[0]:,}")
    print(f"  nmt        {reading + cleaning:.1f} s (reading {reading:.1f}, cleaning {cleaning:.1f}); kept {kept[1]:,}")
    print(f"  ratio      {min(theirs.values()) / (reading + cleaning):.1f}")


def language() -> None:
    chunk = next(read_pairs(made_corpus(PAIRS // 10), LANGUAGES))
    started = time.perf_counter()
    for side, tag in zip(chunk, LANGUAGES, strict=True):
        is_other_language(side, tag)
    print(f"\nLanguage identification: {len(chunk) / (time.perf_counter() - started):,.0f} pairs/s on one core")


PARTS = {part.__name__: part for part in (size, defaults, opusfilter, language)}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
