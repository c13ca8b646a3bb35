"""The parts of a model that is fine-tuned: what training changes, what it only computes with, and what it leaves out.

With adapters (Hu et al. 2021), every matrix stays frozen, and training learns a change of low rank to it. Of the
vocabulary, only the new pieces are trained.
"""

from pathlib import Path

import numpy as np
import safetensors.numpy

from nmt.engine.model.architecture import BY_PIECE, Weights

START = "start.safetensors"  # what training changes, as it is at first
FROZEN = "frozen.safetensors"  # the rows of the old pieces, and the matrices under adapters
UNTRAINED = "untrained.safetensors"  # the rows of the pieces that the training data lacks
DOWN, UP = "_down", "_up"


def column_sizes(matrices: np.ndarray) -> np.ndarray:
    """An adapter's change is relative to these, since T5's queries are a tenth the size of its keys."""
    return np.sqrt(np.einsum("lio,lio->lo", matrices, matrices)[:, None] / np.float32(matrices.shape[1]))


def save_parts(folder: Path, weights: Weights, used: int, new: int, rank: int | None) -> int:
    """The `used` pieces come first, and end in the `new` ones. Returns the number of parameters to train."""
    tables = [name for name in BY_PIECE if name in weights]
    trained, frozen = weights | {name: weights[name][:used] for name in tables}, {}
    if rank:
        random, old = np.random.RandomState(0), used - max(1, new)  # TensorFlow cannot look up in an empty table
        frozen = {name: trained.pop(name) for name, each in weights.items() if each.ndim == 3}
        for name, matrices in frozen.items():
            layers, inputs, outputs = matrices.shape
            trained[name + DOWN] = random.standard_normal((layers, inputs, rank)).astype(np.float32)
            trained[name + UP] = np.zeros((layers, rank, outputs), np.float32)
        frozen |= {name: weights[name][:old] for name in tables}
        trained |= {name: weights[name][old:used] for name in tables}
    for file, part in (
        (START, trained),
        (FROZEN, frozen),
        (UNTRAINED, {name: weights[name][used:] for name in tables}),
    ):
        if part:
            write_part(folder, file, part)
    return sum(each.size for each in trained.values())


def write_part(folder: Path, file: str, part: Weights) -> None:
    (folder / file).write_bytes(safetensors.numpy.save(part))


def read_part(folder: Path, file: str) -> Weights:
    return safetensors.numpy.load_file(folder / file) if (folder / file).exists() else {}


def whole_weights(trained: Weights, folder: Path) -> Weights:
    """A model of the usual shape, from a checkpoint's weights and the other parts in `folder`."""
    weights = dict(trained)
    for name, frozen in read_part(folder, FROZEN).items():
        if name in BY_PIECE:
            weights[name] = np.concatenate([frozen, weights[name]])
        else:
            down, up = weights.pop(name + DOWN), weights.pop(name + UP)
            frozen += down @ (up * column_sizes(frozen) / np.float32(up.shape[1] ** 0.5))
            weights[name] = frozen
    return weights | {
        name: np.concatenate([weights[name], rest]) for name, rest in read_part(folder, UNTRAINED).items()
    }


def mixed(weights: Weights, folder: Path, share: float, used: int, new: int) -> Weights:
    """So much of these whole weights, and the rest of the start's. New pieces stay as they were trained."""
    mixture = whole_weights(read_part(folder, START), folder)
    for name, array in mixture.items():
        array += np.float32(share) * (weights[name] - array)
        if name in BY_PIECE:
            array[used - new : used] = weights[name][used - new : used]
    return mixture
