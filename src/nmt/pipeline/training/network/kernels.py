"""The work between a Transformer's matrix products, each piece compiled by XLA into one kernel.

The products themselves stay outside XLA: on a CPU, oneDNN runs them faster and can use bfloat16.
All layers share one compiled copy of each kernel, so a new batch shape costs little compiling.
Kernels compute in float32, whatever the type of the products.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import tensorflow as tf

from nmt.engine.model.architecture import rotations

Kernel = Callable[..., Any]
compiled = tf.function(jit_compile=True, autograph=False)


def _fuse(function: Kernel) -> Kernel:
    """Compile `function` and its gradient. The gradient recomputes what it needs, which saves memory."""
    forward = compiled(function)

    @compiled
    def backward(inputs: tuple[tf.Tensor, ...], upstream: tuple[tf.Tensor, ...]) -> list[tf.Tensor]:
        floats = [tensor for tensor in inputs if tensor.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(floats)
            outputs = tf.nest.flatten(function(*inputs))
        return tape.gradient(outputs, floats, output_gradients=list(upstream))

    @tf.custom_gradient
    def fused(*inputs: tf.Tensor) -> tuple[Any, Kernel]:
        def gradient(*upstream: tf.Tensor) -> list[tf.Tensor | None]:
            found = iter(backward(inputs, upstream))
            return [next(found) if tensor.dtype.is_floating else None for tensor in inputs]

        return forward(*map(tf.stop_gradient, inputs)), gradient

    return fused


def _wide(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(x, tf.float32)


def dropout(x: tf.Tensor, rate: float, key: tf.Tensor) -> tf.Tensor:
    """Dropout whose mask is a hash of `key` and the element's index: far cheaper than XLA's generators."""
    if rate == 0:
        return x
    bits = tf.cast(tf.reshape(tf.range(tf.size(x)), tf.shape(x)) + key, tf.uint32)
    bits *= tf.constant(0x9E3779B1, tf.uint32)
    for shift, multiplier in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits = tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, tf.constant(shift, tf.uint32)))
        bits *= tf.constant(multiplier, tf.uint32)
    return x * tf.where(bits >= tf.constant(int(rate * 2**32), tf.uint32), 1 / (1 - rate), 0.0)


@cache
def add_and_norm(rate: float, norm: str | None = "layer", epsilon: float = 1e-5, post: bool = False) -> Kernel:
    """Add a branch, with dropout, to the residual stream. Gives the new stream, and the next sublayer's input."""

    def kernel(
        stream: tf.Tensor,
        branch: tf.Tensor,
        bias: tf.Tensor,
        gain: tf.Tensor,
        shift: tf.Tensor,
        key: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        stream += dropout(_wide(branch) + bias, rate, key)
        centred = stream - tf.reduce_mean(stream, -1, keepdims=True) if norm == "layer" else stream
        variance = tf.reduce_mean(centred * centred, -1, keepdims=True)
        normed = (centred * tf.math.rsqrt(variance + epsilon) if norm else stream) * gain + shift
        return normed if post else stream, tf.cast(normed, branch.dtype)

    return _fuse(kernel)


def _swish(x: tf.Tensor) -> tf.Tensor:
    return x * tf.sigmoid(x)


def _gated(function: Kernel) -> Kernel:
    def gated(x: tf.Tensor) -> tf.Tensor:
        gate, value = tf.split(x, 2, -1)
        return function(gate) * value

    return gated


_ACTIVATIONS = {
    "relu": tf.nn.relu,
    "swish": _swish,
    "gelu": tf.nn.gelu,
    "gated-gelu": _gated(partial(tf.nn.gelu, approximate=True)),
    "gated-swish": _gated(_swish),
}


@cache
def activate(name: str) -> Kernel:
    return _fuse(lambda x, bias: tf.cast(_ACTIVATIONS[name](_wide(x) + bias), x.dtype))


@cache
def drop(rate: float) -> Kernel:
    return _fuse(lambda x, key: tf.cast(dropout(_wide(x), rate, key), x.dtype))


def _turned(x: tf.Tensor, direction: int) -> tf.Tensor:
    """[rows, time, heads, depth], with each head's halves rotated against each other by the slot's angles.

    Attention sees only the difference of two angles, so a slot in its row serves as a position in its sentence.
    """
    cosine, sine = tf.unstack(tf.constant(rotations(x.shape[-1]))[:, : tf.shape(x)[1], None])
    first, second = tf.split(_wide(x), 2, -1)
    turned = [first * cosine - second * (direction * sine), second * cosine + first * (direction * sine)]
    return tf.cast(tf.concat(turned, -1), x.dtype)


@compiled
def _to_heads(x: tf.Tensor) -> list[tf.Tensor]:
    query, key, value = tf.unstack(x, 3, 2)
    return [tf.transpose(each, [0, 2, 1, 3]) for each in (_turned(query, 1), _turned(key, 1), value)]


@compiled
def _from_heads(*parts: tf.Tensor) -> tf.Tensor:
    query, key, value = (tf.transpose(each, [0, 2, 1, 3]) for each in parts)
    return tf.stack([_turned(query, -1), _turned(key, -1), value], 2)


@tf.custom_gradient
def rotated_heads(x: tf.Tensor) -> tuple[list[tf.Tensor], Kernel]:
    """From [rows, time, 3, heads, depth] to queries, keys and values, each [rows, heads, time, depth]."""
    return _to_heads(tf.stop_gradient(x)), _from_heads


@compiled
def _softmax(scores: tf.Tensor, visible: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
    x = tf.where(visible[:, None], _wide(scores) * scale, -1e9)
    raised = tf.exp(x - tf.reduce_max(x, -2, keepdims=True))
    return tf.cast(raised * (1 / tf.reduce_sum(raised, -2, keepdims=True)), scores.dtype)


@compiled
def _softmax_gradient(weights: tf.Tensor, upstream: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
    mean = tf.reduce_sum(_wide(weights) * _wide(upstream), -2, keepdims=True)
    return tf.cast(_wide(weights) * (_wide(upstream) - mean) * scale, weights.dtype)


@tf.custom_gradient
def attention_weights(scores: tf.Tensor, visible: tf.Tensor, scale: tf.Tensor) -> tuple[tf.Tensor, Kernel]:
    """Softmax over the keys of [rows, heads, keys, queries]. That axis vectorises better than the last."""
    weights = _softmax(tf.stop_gradient(scores), visible, scale)
    return weights, lambda upstream: (_softmax_gradient(weights, upstream, scale), None, None)


@compiled
def _guided_gradient(weights: tf.Tensor, upstream: tf.Tensor, scale: tf.Tensor, pull: tf.Tensor) -> tf.Tensor:
    weighted = _wide(weights) * _wide(upstream) - pull
    return tf.cast((weighted - _wide(weights) * tf.reduce_sum(weighted, -2, keepdims=True)) * scale, weights.dtype)


@tf.custom_gradient
def guided_attention_weights(
    scores: tf.Tensor, visible: tf.Tensor, scale: tf.Tensor, pull: tf.Tensor
) -> tuple[tf.Tensor, Kernel]:
    """The same, with the gradient that it would have if the loss included -sum(pull * log(weights))."""
    weights = _softmax(tf.stop_gradient(scores), visible, scale)
    return weights, lambda upstream: (_guided_gradient(weights, upstream, scale, pull), None, None, None)


@compiled
def cross_entropy(
    logits: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor, smoothing: float
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each label's plain loss, and the gradient of the weighted, smoothed loss by the logits."""
    x, size = _wide(logits), logits.shape[-1]
    top = tf.reduce_max(x, -1, keepdims=True)
    raised = tf.exp(x - top)
    total = tf.reduce_sum(raised, -1, keepdims=True)
    losses = (top + tf.math.log(total))[:, 0] - _wide(tf.gather(logits, labels, batch_dims=1))
    wanted = tf.where(tf.range(size) == labels[:, None], 1 - smoothing, 0.0) + smoothing / size
    return losses, tf.cast((raised * (1 / total) - wanted) * weights[:, None], logits.dtype)
