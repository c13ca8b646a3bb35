"""Ending on the domain's own text, against constant weights, for the same number of steps.

The corpora are Tatoeba, Europarl and 5,000 pairs of LibreOffice's memory. Each run has one core. Both scores are of a
greedy search at the last step: on LibreOffice's dev set, and on 1,000 pairs of Tatoeba that no run trains on.
The arguments may name some of the runs.
"""

import random
import sys
from collections import Counter
from pathlib import Path

from harness import (
    CORPORA,
    WORK,
    aligned,
    change,
    each_on_one_core,
    hardware,
    init_project,
    measure,
    pairs_in,
    write_aligned,
)

from nmt.pipeline.corpus.sources.reading import read_corpus
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus
from nmt.pipeline.training.checkpoints import checkpoints_in

OWN_PAIRS, DEV_PAIRS, STEPS = 5000, 1000, 700
SMALL = {"encoder_layers": 2, "decoder_layers": 2, "width": 128, "feed_forward": 192, "dropout": 0.0}
WEIGHTS = {
    "constant": {"weight": 1},
    "constant-3": {"weight": 3},  # sees the memory about as often as final-10
    "final-7": {"final_weight": 7},  # what `nmt init` chooses for these corpora
    "final-10": {"final_weight": 10},
    "final-30": {"final_weight": 30},
}


def written(name: str, pairs: list[tuple[str, str]]) -> dict[str, object]:
    tidied = [(" ".join(source.split()), " ".join(target.split())) for source, target in pairs]
    files = write_aligned(WORK / f"finishing-{name}", tidied)
    return {"name": name, "files": list(map(str, files))}


def trained(name: str) -> str:
    measure("dvc", "repro", "train", cwd=(root := WORK / f"finishing-{name}"))
    scores = checkpoints_in(Project(root).checkpoints)[-1].state().evaluations[-1].by_set
    return f"{name}: {scores['domain']:.2f} in the domain, and {scores['general']:.2f} on general text"


def compare(names: list[str]) -> None:
    corpus = Corpus.model_validate(str(CORPORA / "tatoeba/deu-eng.zip"))
    chunks = read_corpus(corpus, "en", "de", Project(WORK), Counter())
    tatoeba = [pair for chunk in chunks for pair in chunk.select("source", "target").iter_rows()]
    random.Random(1).shuffle(tatoeba)
    own = written("own", random.Random(1).sample(pairs_in(CORPORA / "libreoffice/train.tmx.xz"), OWN_PAIRS))
    found = [written("tatoeba", tatoeba[DEV_PAIRS:]), aligned("europarl/europarl-20k")]
    domain = written("domain", pairs_in(CORPORA / "libreoffice/dev.tmx.xz")[:DEV_PAIRS])
    dev = [domain, written("general", tatoeba[:DEV_PAIRS])]
    for name in names:
        files = (Path(each) for each in aligned("europarl/europarl-20k"))
        root, _ = init_project(f"finishing-{name}", "--source-lang", "en", "--target-lang", "de", "--train", *files)
        change(root, {f"model.{key}": value for key, value in SMALL.items()})
        change(root, {"data.train": [*found, own | WEIGHTS[name]], "data.dev": dev, "clean.drop_wrong_language": False})
        change(root, {"train.max_steps": STEPS, "train.checkpoint_every": STEPS, "train.warmup_steps": 100})
        change(root, {"train.batch_tokens": 2048, "subwords.vocab_size": 4000, "clean.held_out.test": 0.001})
    print(*each_on_one_core(trained, names), sep="\n")


if __name__ == "__main__":
    print(hardware())
    compare(sys.argv[1:] or list(WEIGHTS))
