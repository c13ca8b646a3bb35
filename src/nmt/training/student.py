"""What a student trains on: its teacher's encoder, a third of its decoder, and only the pieces that the corpus uses.

The decoder and the output layer run once for every subword, so they take most of a search's time (Kasai et al. 2021).
It learns from the real pairs, which beat the teacher's probabilities and its translations: docs/performance.md.
"""

from pathlib import Path

import numpy as np

from nmt.corpus.growth import restricted
from nmt.corpus.tokenizing import tokenize
from nmt.model.adapters import FROZEN, START, UNTRAINED, read_part, write_part
from nmt.model.architecture import BY_PIECE, Weights
from nmt.model.card import ModelCard
from nmt.model.settings import Model
from nmt.model.vocabulary import Vocabulary
from nmt.project.layout import Project
from nmt.project.params.retraining import WarmStart
from nmt.project.params.schema import Params, Train
from nmt.system.storage import MANIFEST

TRAIN = Train(
    batch_tokens=2048,
    optimizer="muon",
    learning_rate=0.02,
    relative_updates=True,
    schedule="linear",
    clip_norm=1.0,
    label_smoothing=0.0,
    dev_pairs=200,
    keep_checkpoints=2,
    patience=None,
)
DROPOUT, DROPOUT_FROM_EPOCHS = 0.1, 4


def student_of(teacher: Model, epochs: float = 0) -> Model:
    dropout = DROPOUT if epochs >= DROPOUT_FROM_EPOCHS else 0.0
    return teacher.model_copy(update={"decoder_layers": max(1, teacher.decoder_layers // 3), "dropout": dropout})


def prepare(project: Project, params: Params, folder: Path) -> None:
    """Fill `folder` as data/tokenized is filled for a warm start."""
    plain = params.model_copy(update={"warm_start": WarmStart()})
    manifest = tokenize(project.clean, project.shuffled, folder, plain, project.selected)
    vocabulary, spare = restricted(Vocabulary.load(folder), manifest.vocab_size)
    vocabulary.save(folder)
    write_part(folder, UNTRAINED, {name: rows[spare] for name, rows in read_part(folder, UNTRAINED).items()})

    trained, frozen = split(read_part(folder, START), ModelCard.of(project.selected).model)
    write_part(folder, START, trained)
    write_part(folder, FROZEN, frozen)
    manifest.trained_parameters = sum(each.size for each in trained.values())
    manifest.save(folder / MANIFEST)


def split(weights: Weights, teacher: Model) -> tuple[Weights, Weights]:
    """What the student trains, and what it only computes with."""
    layers = np.linspace(0, teacher.decoder_layers - 1, student_of(teacher).decoder_layers).round().astype(int)
    norms = [3 * layer + sublayer for layer in layers for sublayer in range(3)] + [-1] * (
        teacher.norm_position == "pre"
    )
    trained, frozen = {}, {}
    for name, array in weights.items():
        stack, _, part = name.partition(".")
        if name in BY_PIECE:  # TensorFlow cannot look up in an empty table
            frozen[name], trained[name] = array[:-1], array[-1:]
        elif stack == "encoder":
            frozen[name] = array
        else:
            trained[name] = array if part == "position_bias" else array[norms if part.startswith("norm") else layers]
    return trained, frozen
