"""The Transformer's weights as NumPy sees them: what training and the decoder have to agree on."""

import math

import numpy as np
import numpy.typing as npt

from nmt.model.settings import Model

Weights = dict[str, npt.NDArray[np.float32]]

WEIGHTS = "weights.safetensors"
UNKNOWN, BEGIN, END = 0, 1, 2
NORM_EPSILON = 1e-5
MAX_POSITIONS = 2048


def weight_shapes(model: Model, vocab_size: int) -> dict[str, tuple[int, ...]]:
    """Every weight by name. The layers of a stack share one array, and matrices are [layers, in, out]."""
    width, inner = model.width, model.feed_forward
    shapes: dict[str, tuple[int, ...]] = {"embedding": (vocab_size, width)}
    for stack, layers, sublayers in (
        ("encoder", model.encoder_layers, 2),
        ("decoder", model.decoder_layers, 3),
    ):
        norms = layers * sublayers + 1  # one before each sublayer, and one at the end
        shapes |= {
            f"{stack}.norm_gain": (norms, width),
            f"{stack}.norm_shift": (norms, width),
            f"{stack}.self_in": (layers, width, 3 * width),
            f"{stack}.self_out": (layers, width, width),
            f"{stack}.feed_in": (layers, width, inner),
            f"{stack}.feed_in_bias": (layers, inner),
            f"{stack}.feed_out": (layers, inner, width),
            f"{stack}.feed_out_bias": (layers, width),
        }
    return shapes | {
        "decoder.cross_query": (model.decoder_layers, width, width),
        "decoder.cross_memory": (model.decoder_layers, width, 2 * width),
        "decoder.cross_out": (model.decoder_layers, width, width),
    }


def parameter_count(model: Model, vocab_size: int) -> int:
    return sum(math.prod(shape) for shape in weight_shapes(model, vocab_size).values())


def initial_weights(model: Model, vocab_size: int, seed: int) -> Weights:
    random = np.random.default_rng(seed)
    weights: Weights = {}
    for name, shape in weight_shapes(model, vocab_size).items():
        if name == "embedding":
            weights[name] = random.standard_normal(shape, np.float32) * np.float32(model.width**-0.5)
        elif len(shape) == 3:
            limit = math.sqrt(6 / (shape[1] + shape[2]))  # Glorot
            weights[name] = (random.random(shape, np.float32) * 2 - 1) * np.float32(limit)
        else:
            weights[name] = np.full(shape, name.endswith("gain"), np.float32)
    return weights


def position_encodings(width: int) -> npt.NDArray[np.float32]:
    angles = np.arange(MAX_POSITIONS)[:, None] * 10_000 ** (-np.arange(0, width, 2) / width)
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=1).astype(np.float32)
