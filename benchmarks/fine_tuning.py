"""Half an hour on LibreOffice's memory, from t5-small and from scratch: python benchmarks/fine_tuning.py [RUN...]

Each run has one core to itself, and is what `nmt init --minutes 30` chooses there. The sets are translated as plain
text, with no memory. engine.py and server.py go on with the projects that this leaves in benchmarks/work/.
"""

import argparse
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from harness import (
    CORPORA,
    WORK,
    aligned,
    aligned_pairs,
    change,
    each_on_one_core,
    hardware,
    init_project,
    measure,
    pairs_in,
)

from nmt import Translator, score
from nmt.corpus.sources.models import find_model
from nmt.project.layout import Project
from nmt.telemetry.usage import Usage
from nmt.training.selection import Selection

MODEL = "google-t5/t5-small"
MINUTES = 30
LIBREOFFICE = CORPORA / "libreoffice"
NEWS_EVERY = 4


@dataclass(frozen=True)
class Run:
    options: tuple[str, ...] = ("--from", MODEL)
    changes: dict[str, Any] = field(default_factory=dict)
    scores_news: bool = True


RUNS = {
    "published": Run(),
    "no-matches": Run(changes={"engine.matches": False}, scores_news=False),
    "mixed": Run(
        ("--from", MODEL, "--train", *aligned("newstest/newstest2011"), "--train", *aligned("newstest/newstest2012"))
    ),
    "scratch": Run((), {"model.feed_forward": 256}),
}


def trained_model(name: str) -> Path:
    if not (model := Project(WORK / name).selected).exists():
        raise SystemExit(f"Train it first: python benchmarks/fine_tuning.py {name}")
    return model


def train(name: str, minutes: int) -> str:
    corpora = [part for split in ("train", "dev", "test") for part in (f"--{split}", LIBREOFFICE / f"{split}.tmx.xz")]
    languages = "--source-lang", "en", "--target-lang", "de"
    root, printed = init_project(name, *languages, *corpora, *RUNS[name].options, "--minutes", str(minutes))
    change(root, RUNS[name].changes)
    measure("dvc", "repro", "tokenize", cwd=root)
    seconds, project = measure("dvc", "repro", "select", cwd=root).seconds, Project(root)
    ranks = [rank for attempt in Usage.load(project.usage).attempts for rank in attempt.ranks]
    settings = project.params().train
    return (
        f"{settings.max_steps:,} steps of {settings.batch_tokens:,} tokens in {seconds / 60:.1f} minutes "
        f"({re.findall(r'about [0-9]+', printed)[0]} were announced), "
        f"{max(rank.reading.memory_bytes for rank in ranks) / 1e9:.1f} GB a worker\n"
        f"  {Selection.load(project.selection).reason}"
    )


def run(name: str, minutes: int) -> str:
    if name == "untouched":
        lines, model = [f"{name}: {MODEL}"], find_model(Project(WORK), MODEL, ("en", "de")).folder
    else:
        lines, model = [f"{name}: {train(name, minutes)}"], trained_model(name)
    sets = {"LibreOffice": pairs_in(LIBREOFFICE / "test.tmx.xz")}
    if name not in RUNS or RUNS[name].scores_news:
        sets["newstest2014"] = aligned_pairs("newstest/newstest2014")[::NEWS_EVERY]
    translator = Translator(model, memory=False)
    for label, pairs in sets.items():
        sources, references = zip(*pairs, strict=True)
        lines.append(f"  {label}, {len(pairs):,} lines: {score(translator.translate(sources), [references], 'de')}")
    return "\n".join(lines)


if __name__ == "__main__":
    parser, names = argparse.ArgumentParser(description=__doc__), [*RUNS, "untouched"]
    parser.add_argument("runs", nargs="*", default=names, help=f"of {', '.join(names)}; by default all")
    parser.add_argument("--minutes", type=int, default=MINUTES, help="fewer are enough for a model to measure speed on")
    options = parser.parse_args()
    print(hardware())
    for result in each_on_one_core(partial(run, minutes=options.minutes), options.runs):
        print(result, flush=True)
