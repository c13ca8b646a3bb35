"""Adam with decoupled weight decay, and Muon (Jordan et al. 2024) for the layers' matrices."""

import tensorflow as tf

from nmt.engine.model.adapters import DOWN, UP
from nmt.engine.model.architecture import Weights
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.training.network.kernels import compiled
from nmt.pipeline.training.network.transformer import Tensors, Transformer

MUON_MOMENTUM = 0.95
# The root mean square of a typical Adam update. Muon's are scaled to it, so that one rate serves both.
ADAM_UPDATE_SIZE = 0.2
ADAPTER_SPEEDS = {DOWN: 36, UP: 12}  # times the rate, since only their product moves the model
MIN_WEIGHT_SIZE = 1e-3  # so that a weight that starts at zero still moves


def orthogonalize(matrices: tf.Tensor, dtype: tf.DType, rounds: int) -> tf.Tensor:
    """Bring the singular values of [layers, in, out] near 1, by Newton-Schulz iterations."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = tf.linalg.matrix_transpose(matrices) if tall else matrices
    x = _unit_norm(x, dtype)
    for _ in range(rounds):
        gram = tf.matmul(x, x, transpose_b=True)
        x = _polynomial(gram, gram @ gram) @ x
    return tf.linalg.matrix_transpose(x) if tall else x


@compiled
def _unit_norm(x: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    return tf.cast(x * tf.math.rsqrt(tf.reduce_sum(x * x, [1, 2], keepdims=True) + 1e-30), dtype)


@compiled
def _polynomial(gram: tf.Tensor, square: tf.Tensor) -> tf.Tensor:
    terms = 2.0315 * tf.cast(square, tf.float32) - 4.7750 * tf.cast(gram, tf.float32)
    return tf.cast(terms + 3.4445 * tf.eye(gram.shape[1]), gram.dtype)


class Optimizer:
    def __init__(self, transformer: Transformer, train: Train, rows: dict[str, slice] | None = None) -> None:
        """With `rows`, it keeps state for only those rows of each weight, and leaves assigning to its caller."""
        self._train, self.rows = train, rows
        self._weights = dict(transformer.weights)
        self._dtype = tf.bfloat16 if transformer.dtype == tf.bfloat16 else tf.float32
        self._muon = [
            name for name, weight in self._weights.items() if train.optimizer == "muon" and weight.shape.rank == 3
        ]
        self.state = {
            f"{moment}.{name}": tf.Variable(tf.zeros_like(self._own(name)))
            for name in self._weights
            for moment in (["mean"] if name in self._muon else ["mean", "square"])
        }

    def load(self, state: Weights) -> None:
        for key, array in state.items():
            self.state[key].assign(array[self.rows[key.partition(".")[2]]] if self.rows else array)

    def apply(self, gradients: Tensors, scale: tf.Tensor, rate: tf.Tensor, step: tf.Tensor) -> Tensors:
        """Update the weights by `scale` times `gradients`. With `rows`, return their new values instead.

        A `scale` that is not finite changes nothing. That is decided without a branch, for which the host would wait.
        """
        empty = {name: each for name, each in gradients.items() if not each.shape[0]}
        updated, directions = self._update_moments(
            {name: each for name, each in gradients.items() if name not in empty}, scale, rate, step
        )
        if directions:
            updates = {name: orthogonalize(x, self._dtype, self._train.muon_rounds) for name, x in directions.items()}
            updated |= self._apply_muon(updates, rate, tf.math.is_finite(scale))
        return updated | empty

    def _own(self, name: str) -> tf.Tensor:
        return self._weights[name][self.rows[name]] if self.rows else self._weights[name]

    @compiled
    def _update_moments(
        self, gradients: Tensors, scale: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> tuple[Tensors, Tensors]:
        """Finish Adam's weights, and return the Nesterov momentum of Muon's."""
        beta1, beta2 = self._train.adam_betas
        updated: Tensors = {}
        directions, is_sound = {}, tf.math.is_finite(scale)
        for name, gradient in gradients.items():
            gradient *= scale
            beta = MUON_MOMENTUM if name in self._muon else beta1
            mean = beta * self.state[f"mean.{name}"] + (1 - beta) * gradient
            self._keep(f"mean.{name}", mean, is_sound)
            if name in self._muon:
                directions[name] = beta * mean + (1 - beta) * gradient
                continue
            square = beta2 * self.state[f"square.{name}"] + (1 - beta2) * gradient * gradient
            self._keep(f"square.{name}", square, is_sound)
            spread = tf.sqrt(square * (1 / (1 - beta2**step))) + self._train.adam_epsilon
            updated |= self._descend(name, mean * (1 / (1 - beta1**step)) / spread, rate, is_sound)
        return updated, directions

    @compiled
    def _apply_muon(self, updates: Tensors, rate: tf.Tensor, is_sound: tf.Tensor) -> Tensors:
        updated: Tensors = {}
        for name, update in updates.items():
            updated |= self._descend(
                name, tf.cast(update, tf.float32) * ADAM_UPDATE_SIZE * max(update.shape[1:]) ** 0.5, rate, is_sound
            )
        return updated

    def _keep(self, key: str, value: tf.Tensor, is_sound: tf.Tensor) -> None:
        self.state[key].assign(tf.where(is_sound, value, self.state[key]))

    def _descend(self, name: str, update: tf.Tensor, rate: tf.Tensor, is_sound: tf.Tensor) -> Tensors:
        whole, own = self._weights[name], self._own(name)
        is_stack = whole.shape.rank == 3
        decay = self._train.weight_decay if is_stack or name in ("embedding", "output") else 0.0
        if speed := next((speed for end, speed in ADAPTER_SPEEDS.items() if name.endswith(end)), None):
            update *= speed
        elif self._train.relative_updates:
            size = (
                tf.reduce_mean(tf.square(own), [1, 2], keepdims=True) if is_stack else tf.reduce_mean(tf.square(whole))
            )
            update *= tf.maximum(tf.sqrt(size), MIN_WEIGHT_SIZE)
        value = tf.where(is_sound, own * (1 - rate * decay) - rate * update, own)
        if self.rows:
            return {name: value}
        whole.assign(value)
        return {}
