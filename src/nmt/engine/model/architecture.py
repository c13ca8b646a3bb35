"""The Transformer's weights as NumPy sees them: what training and the decoder have to agree on."""

import math

import numpy as np
import numpy.typing as npt

from nmt.engine.model.settings import Model

Weights = dict[str, npt.NDArray[np.float32]]

WEIGHTS = "weights.safetensors"
BY_PIECE = ("embedding", "output", "output_bias")  # the weights that have a row for each piece of the vocabulary
UNKNOWN, BEGIN, END = 0, 1, 2
RELATIVE_BUCKETS, MAX_RELATIVE_DISTANCE = 32, 128
MAX_POSITIONS = 2048


def weight_shapes(model: Model, vocab_size: int) -> dict[str, tuple[int, ...]]:
    """Every weight by name. The layers of a stack share one array, and matrices are [layers, in, out]."""
    width, inner, heads = model.width, model.feed_forward, model.attention_width
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(BY_PIECE[: 2 - model.tied_output], (vocab_size, width))
    for stack, layers, sublayers in (
        ("encoder", model.encoder_layers, 2),
        ("decoder", model.decoder_layers, 3),
    ):
        norms = layers * sublayers + (model.norm_position == "pre")  # one for each sublayer, and one at the end
        shapes |= {f"{stack}.norm_{part}": (norms, width) for part in ("gain", "shift")[: 1 + (model.norm == "layer")]}
        if model.positions == "relative":
            shapes[f"{stack}.position_bias"] = RELATIVE_BUCKETS, model.heads
        matrices = {
            "self_in": (width, 3 * heads),
            "self_out": (heads, width),
            "feed_in": (width, inner * (1 + model.is_gated)),  # the gate comes first
            "feed_out": (inner, width),
        }
        if stack == "decoder":
            matrices |= {"cross_query": (width, heads), "cross_memory": (width, 2 * heads), "cross_out": (heads, width)}
        for name, shape in matrices.items():
            shapes[f"{stack}.{name}"] = layers, *shape
            if model.biases == "all" or (model.biases == "feed-forward" and name.startswith("feed")):
                shapes[f"{stack}.{name}_bias"] = layers, shape[1]
    return shapes | ({"output_bias": (vocab_size,)} if model.biases == "all" else {})


def parameter_count(model: Model, vocab_size: int) -> int:
    return sum(math.prod(shape) for shape in weight_shapes(model, vocab_size).values())


def initial_weights(model: Model, vocab_size: int, seed: int) -> Weights:
    random = np.random.default_rng(seed)
    weights: Weights = {}
    for name, shape in weight_shapes(model, vocab_size).items():
        if name in ("embedding", "output"):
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


def rotations(head_size: int) -> npt.NDArray[np.float32]:
    """[cosine or sine, position, half of a head]"""
    sines, cosines = np.split(position_encodings(head_size), 2, axis=1)
    return np.stack([cosines, sines])


def relative_buckets(is_causal: bool) -> npt.NDArray[np.int32]:
    """T5's bucket for each offset of a key from its query, from -MAX_POSITIONS up. Far offsets share buckets."""
    offsets = np.arange(-MAX_POSITIONS, MAX_POSITIONS)
    count = RELATIVE_BUCKETS if is_causal else RELATIVE_BUCKETS // 2
    distance, exact = np.maximum(-offsets, 0) if is_causal else np.abs(offsets), count // 2
    growth = np.log(np.maximum(distance, exact).astype(np.float32) / exact) / np.float32(
        math.log(MAX_RELATIVE_DISTANCE / exact)
    )
    far = np.minimum(exact + (growth * (count - exact)).astype(int), count - 1)
    return (np.where(distance < exact, distance, far) + (0 if is_causal else count * (offsets > 0))).astype(np.int32)
