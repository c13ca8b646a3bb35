"""What back-translation, a teacher and the filter by meaning gain on Multi30k.

Where a model is trained for several lengths, val chooses among them, and only that one is scored on test2016.
"""

import gzip
import random
from pathlib import Path

from harness import (
    CORPORA,
    WORK,
    aligned,
    change,
    each_on_one_core,
    init_project,
    make_project,
    measure,
    run_parts,
    write_aligned,
)

from nmt.pipeline.evaluation.sets import SCORES, Results
from nmt.pipeline.project.layout import Project
from nmt.pipeline.training.selection import Selection
from nmt.system.storage import read_lines, write_lines

Pairs = list[tuple[str, str]]
REAL_PAIRS = 5_000
REAL_STEPS, SYNTHETIC_STEPS = (1200, 2400, 4800, 9600), (9600,)
REVERSE_STEPS = (2400,)
TEACHER, TAUGHT_LINES, TAUGHT_STEPS = "google-t5/t5-base", 5_000, 1000
MISALIGNED_SHARE, THRESHOLD = 0.3, 0.6


def multi30k() -> Pairs:
    sides = (gzip.decompress(Path(path).read_bytes()).decode().split("\n") for path in aligned("multi30k/train", ".gz"))
    return [pair for pair in zip(*sides, strict=True) if any(pair)]


def project_on(name: str, pairs: Pairs) -> Path:
    root = make_project(name, "multi30k")
    files = write_aligned(root / "pairs", pairs)
    change(root, {"data.train": [[path.name for path in files]]})
    return root


def trained(name: str, lengths: tuple[int, ...] = ()) -> str:
    root, on_dev = WORK / name, {}
    project = Project(root)
    for steps in lengths or (project.params().train.max_steps,):
        change(root, {"train.max_steps": steps})
        measure("dvc", "repro", "select", cwd=root)
        on_dev[steps] = Selection.load(project.selection).chosen.dev_bleu
    change(root, {"train.max_steps": max(on_dev, key=on_dev.__getitem__)})
    measure("dvc", "repro", "evaluate", cwd=root)
    tried = ", ".join(f"{bleu:.2f} after {steps:,} steps" for steps, bleu in on_dev.items())
    (score,) = Results.load(project.evaluation / SCORES).test.values()
    return f"{name}: {score}; on val {tried}"


def few_pairs_project(name: str) -> Path:
    root = project_on(name, multi30k()[:REAL_PAIRS])
    change(root, {"subwords.vocab_size": 4000, "train.batch_tokens": 2048, "train.checkpoint_every": 600})
    change(root, {"model.dropout": 0.3})
    return root


def few_pairs() -> None:
    print(trained(few_pairs_project("few-pairs").name, REAL_STEPS))


def back_translated() -> None:
    root = few_pairs_project("back-translated")
    reverse, _ = init_project(
        "reversed", "--source-lang", "de", "--target-lang", "en", "--train", root / "pairs.de", root / "pairs.en"
    )
    change(reverse, {"model.dropout": 0.1})
    print(trained(reverse.name, REVERSE_STEPS), flush=True)
    german = CORPORA / "descriptions/descriptions.de.xz"
    real = {"files": ["pairs.en", "pairs.de"], "weight": 5}
    synthetic = {"path": str(german), "language": "de", "translate_with": str(reverse)}
    change(root, {"data.train": [real, synthetic], "model.dropout": 0.1})
    print(trained(root.name, SYNTHETIC_STEPS))


def teacher() -> None:
    """The teacher translates the English of further captions. Both runs have what `nmt init` chooses for the pairs."""
    pairs = multi30k()
    files = write_aligned(WORK / "teacher", pairs[:REAL_PAIRS])
    write_lines(english := WORK / "teacher-more.en", [source for source, _ in pairs[REAL_PAIRS:][:TAUGHT_LINES]])
    held_out = "--dev", *aligned("multi30k/val", ".gz"), "--test", *aligned("multi30k/test_2016_flickr", ".gz")
    settings = f"-Strain.max_steps={TAUGHT_STEPS}", f"-Strain.checkpoint_every={TAUGHT_STEPS // 2}"
    for name in ("untaught", "taught"):
        init_project(name, "--source-lang=en", "--target-lang=de", "--train", *files, *held_out, *settings)
    real, taught = list(map(str, files)), {"path": str(english), "language": "en", "translate_with": TEACHER}
    change(WORK / "untaught", {"data.train": [real], "decode.beam_size": 4})
    change(WORK / "taught", {"data.train": [real, taught], "decode.beam_size": 4})
    measure("dvc", "repro", "synthesize", cwd=WORK / "taught")
    print(*each_on_one_core(trained, ["untaught", "taught"]), sep="\n")


def misaligned() -> None:
    pairs = multi30k()
    rows = random.Random(1).sample(range(len(pairs)), round(MISALIGNED_SHARE * len(pairs)))
    others = dict(zip(rows, rows[1:] + rows[:1], strict=True))
    noisy = [(source, pairs[others.get(row, row)][1]) for row, (source, _) in enumerate(pairs)]
    project_on("untouched-part", [pair for row, pair in enumerate(pairs) if row not in others])
    project_on("unfiltered", noisy)
    filtered = project_on("filtered", noisy)
    change(filtered, {"clean.min_similarity": THRESHOLD})
    print(*each_on_one_core(trained, ["filtered", "untouched-part", "unfiltered"]), sep="\n", flush=True)
    kept = set(zip(*(read_lines(Project(filtered).clean / f"train.{side}") for side in ("en", "de")), strict=True))
    wrong = len(kept & {noisy[row] for row in rows})
    print(f"Cleaning kept {wrong:,} of {len(rows):,} misaligned pairs, and {len(kept) - wrong:,} others")


PARTS = {"few-pairs": few_pairs, "back-translated": back_translated, "teacher": teacher, "misaligned": misaligned}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
