"""Half an hour on LibreOffice's memory, from T5 and from scratch.

Each run has one core to itself, and is what `nmt init --minutes 30` chooses there. The sets are translated as plain
text, with no memory, by the search that `select` chose or else greedily. The peer trains for three quarters of the
time, which is about the share of nmt's `train` stage. engine.py and server.py go on with the projects that this leaves
in benchmarks/work/.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import (
    CHECKOUT,
    CORPORA,
    WORK,
    aligned,
    aligned_pairs,
    each_on_one_core,
    hardware,
    init_project,
    measure,
    pairs_in,
    peer_environment,
)

from nmt import Translator, read_corpus, score
from nmt.pipeline.corpus.sources.models import named_model
from nmt.pipeline.project.layout import Project
from nmt.pipeline.telemetry.usage import Usage
from nmt.pipeline.training.selection import Selection

MODEL, LARGER = "google-t5/t5-small", "google-t5/t5-base"
MINUTES = 30
LIBREOFFICE = CORPORA / "libreoffice"
NEWS_EVERY, PEER_SHARE = 4, 0.75
ALL_WEIGHTS = {
    "warm_start.adapter_rank": "null",
    "warm_start.general": "null",
    "select.max_forgetting": "null",
    "train.optimizer": "adam",
    "train.learning_rate": 0.003,
    "train.label_smoothing": 0.1,
}


RUNS = {
    "published": ("--from", MODEL),
    "all-weights": ("--from", MODEL, *(f"-S{key}={value}" for key, value in ALL_WEIGHTS.items())),
    "larger": ("--from", LARGER),
    "scratch": (),
}
UNTOUCHED = {"untouched": MODEL, "larger-untouched": LARGER}
Translate = Callable[[list[str]], list[str]]


def trained_model(name: str) -> Path:
    if not (model := Project(WORK / name).selected).exists():
        raise SystemExit(f"Train it first: python -m benchmarks fine_tuning {name}")
    return model


def scored_sets() -> dict[str, list[tuple[str, str]]]:
    return {
        "LibreOffice's dev": pairs_in(LIBREOFFICE / "dev.tmx.xz"),
        "LibreOffice's test": pairs_in(LIBREOFFICE / "test.tmx.xz"),
        "newstest2014": aligned_pairs("newstest/newstest2014")[::NEWS_EVERY],
        "Multi30k's captions": list(read_corpus(*aligned("multi30k/val", ".gz"), source_lang="en", target_lang="de"))[
            ::2
        ],
    }


def train(name: str, minutes: int) -> tuple[str, Translate]:
    corpora = [part for split in ("train", "dev", "test") for part in (f"--{split}", LIBREOFFICE / f"{split}.tmx.xz")]
    languages, started = ("--source-lang", "en", "--target-lang", "de"), time.perf_counter()
    root, _ = init_project(name, *languages, *corpora, *RUNS[name], "--minutes", str(minutes))
    measure("dvc", "repro", cwd=root)
    seconds, project = time.perf_counter() - started, Project(root)
    usage, settings = Usage.load(project.usage), project.params().train
    peak = max(rank.reading.memory_bytes for attempt in usage.attempts for rank in attempt.ranks)
    speed = json.loads(project.metrics.read_bytes())["train"]["target_tokens_per_second"]
    return (
        f"{seconds / 60:.1f} minutes up to the report, {usage.timing().real / 60:.1f} of them for "
        f"{settings.max_steps:,} steps of {settings.batch_tokens:,} tokens; {speed:.0f} tokens/s, {peak / 1e9:.1f} GB\n"
        f"  {Selection.load(project.selection).reason}"
    ), Translator(project.selected, memory=False).translate


def transformers_python() -> Path:
    return peer_environment("transformers", ["torch==2.13.0", "transformers", "sentencepiece", "protobuf"]) / "python"


def peer(minutes: float) -> tuple[str, Translate]:
    python = transformers_python()
    (folder := WORK / "peer").mkdir(exist_ok=True)
    (folder / "train.json").write_text(json.dumps(list(dict.fromkeys(pairs_in(LIBREOFFICE / "train.tmx.xz")))))
    (folder / "sources.json").write_text(json.dumps([pair[0] for pairs in scored_sets().values() for pair in pairs]))
    measure(python, CHECKOUT / "benchmarks/peers/transformers_peer.py", MODEL, str(60 * minutes), folder, cwd=folder)
    result = json.loads((folder / "result.json").read_bytes())
    return (
        f"{minutes:.1f} minutes; {result['tokens'] / minutes / 60:.0f} tokens/s, {result['bytes'] / 1e9:.1f} GB",
        lambda sources: [result["translations"][each] for each in sources],
    )


def run(name: str, minutes: int) -> None:
    if name in UNTOUCHED:
        folder = named_model(Project(WORK), UNTOUCHED[name], ("en", "de")).folder
        heading, translate = UNTOUCHED[name], Translator(folder, beam_size=1).translate
    else:
        heading, translate = peer(PEER_SHARE * minutes) if name == "peer" else train(name, minutes)
    lines = [f"{name}: {heading}"]
    for label, pairs in scored_sets().items():
        sources, references = map(list, zip(*pairs, strict=True))
        lines.append(f"  {label}, {len(pairs):,} lines: {score(translate(sources), [references], 'de')}")
    print(*lines, sep="\n", flush=True)


if __name__ == "__main__":
    parser, names = argparse.ArgumentParser(description=__doc__), [*RUNS, *UNTOUCHED, "peer"]
    parser.add_argument("runs", nargs="*", default=names, help=f"of {', '.join(names)}; by default all")
    parser.add_argument("--minutes", type=int, default=MINUTES, help="fewer are enough for a model to measure speed on")
    options = parser.parse_args()
    print(hardware())
    list(each_on_one_core(partial(run, minutes=options.minutes), options.runs))
