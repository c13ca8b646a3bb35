"""Time to the same dev BLEU against OpenNMT-tf 2.32, on LibreOffice's German help.

The peer gets nmt's cleaning, subwords and case marks, without the near matches, terms and noisy copies that make nmt's
own text longer. Its model has 4+3 layers of width 128 with relative positions, and trains by Adam with a cosine
schedule. For its guided alignment, each target subword is linked to the likeliest source by nmt's table.

choose  The peer's recipes, each for 800 steps.
train   The best of those, for longer.
time    That against nmt, for the steps in which nmt reaches its score. Each time is a number of steps times the median
        step of a short run on all cores, for which the two alternate.
"""

import re
import statistics
from functools import cache
from pathlib import Path

import numpy as np
from harness import WORK, bleu, change, init_project, measure, run_parts
from recipe import libreoffice_options, time_in_turn, today
from training_speed import Case, Run, run_peer, sentences, write_ids, write_peer_data

from nmt.engine.model.vocabulary import Vocabulary
from nmt.pipeline.corpus.alignments import AlignmentTable
from nmt.pipeline.corpus.tokens import Tokens, dev_texts
from nmt.pipeline.project.layout import Project
from nmt.system.storage import read_lines, write_lines

RECIPES = {
    "one length in a batch, 0.003": {"learning_rate": 0.003, "bucket_width": 1},
    "guided, mixed lengths, 0.003": {"learning_rate": 0.003, "bucket_width": 8, "guided": True},
    "guided, mixed lengths, 0.001": {"learning_rate": 0.001, "bucket_width": 8, "guided": True},
}
BEST = "guided, mixed lengths, 0.003"
BATCH_TOKENS, TRIAL_STEPS, PEER_STEPS, OUR_STEPS, STRETCH = 2048, 800, 2600, 450, 20
PLAIN = {
    "engine": {"memory": False, "matches": False, "terms": False, "stand_ins": False},
    "augment": {},
    "model.feed_forward": 512,
    "model.dropout": 0.0,
}


def links(table: AlignmentTable, source: np.ndarray, target: np.ndarray) -> str:
    """In Pharaoh's format. Among equal sources, the one that is nearest to the diagonal wins."""
    strengths = np.einsum("tps,tp->ts", table.partners[target][..., None] == source, table.strengths[target])
    target_places, source_places = ((np.arange(len(side)) + 0.5) / len(side) for side in (target, source))
    strengths = strengths * np.exp(-4 * np.abs(target_places[:, None] - source_places))
    return " ".join(f"{row.argmax()}-{place}" for place, row in enumerate(strengths) if row.any()) or "0-0"


@cache
def prepared() -> Path:
    if (root := WORK / "peer-recipe").joinpath("peer.dev").exists():
        return root
    init_project(root.name, "--source-lang=en", "-Strain.max_steps=1", *libreoffice_options("de"))
    change(root, PLAIN)
    measure("dvc", "repro", "tokenize", cwd=root)
    project = Project(root)
    write_peer_data(root, project.params().subwords.vocab_size)
    tokens, table = Tokens.open(project.tokenized, "train"), AlignmentTable.load(project.tokenized)
    pairs = zip(sentences(tokens.source), sentences(tokens.target), strict=True)
    write_lines(root / "peer.alignments", [links(table, *pair) for pair in pairs])
    write_ids(root / "peer.dev", Tokens.open(project.tokenized, "dev").source)
    return root


def peer(recipe: str, steps: int, translates: bool) -> Run:
    case = Case("", BATCH_TOKENS, 2 * STRETCH, steps - 2 * STRETCH, STRETCH, ())
    params = Project(prepared()).params()
    return run_peer(prepared(), params, "default threads", case, recipe=RECIPES[recipe], translates=translates)


def report(recipe: str, steps: int) -> None:
    run, tokenized = peer(recipe, steps, translates=True), Project(prepared()).tokenized
    vocabulary = Vocabulary.load(tokenized)
    # The peer's vocabulary lacks the id 3, which so becomes its unknown word.
    lines = [line.replace("<unk>", "3") for line in read_lines(prepared() / "peer.translations")]
    ids = [[int(word) for word in line.split() if word.isdigit()] for line in lines]
    hypotheses = ["".join(vocabulary.texts([vocabulary.pieces[each] for each in own])).strip() for own in ids]
    score = bleu(hypotheses, dev_texts(tokenized)[1])
    print(f"{recipe}, {steps:,} steps: dev BLEU {score:.2f}, after {run.command.seconds:.0f} s", flush=True)


def choose() -> None:
    for recipe in RECIPES:
        report(recipe, TRIAL_STEPS)


def step_seconds() -> float:
    log = peer(BEST, 4 * STRETCH, translates=False).command.output
    return 1 / statistics.median(float(rate) for rate in re.findall(r"steps/s = ([\d.]+)", log)[-2:])


def time() -> None:
    ours = today("against-peer", OUR_STEPS, dropout=0.0)
    print(f"nmt, {OUR_STEPS} steps: dev BLEU {ours.dev_bleu(libreoffice_options('de')):.2f}", flush=True)
    time_in_turn({"the peer": lambda: PEER_STEPS * step_seconds(), "nmt": ours.seconds})


PARTS = {"choose": choose, "train": lambda: report(BEST, PEER_STEPS), "time": time}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
