"""Adam with decoupled weight decay, and Muon (Jordan et al. 2024) for the layers' matrices."""

import tensorflow as tf

from nmt.project.params.schema import Train
from nmt.training.network.kernels import compiled
from nmt.training.network.transformer import Tensors, Transformer

MUON_MOMENTUM = 0.95
# The root mean square of a typical Adam update. Muon's are scaled to it, so that one rate serves both.
ADAM_UPDATE_SIZE = 0.2


def orthogonalize(matrices: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """Bring the singular values of [layers, in, out] near 1, by five Newton-Schulz iterations."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = tf.linalg.matrix_transpose(matrices) if tall else matrices
    x = _unit_norm(x, dtype)
    for _ in range(5):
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
    def __init__(self, transformer: Transformer, train: Train) -> None:
        self._train = train
        self._weights = dict(transformer.weights)
        self._dtype = tf.bfloat16 if transformer.dtype == tf.bfloat16 else tf.float32
        self._muon = [
            name for name, weight in self._weights.items() if train.optimizer == "muon" and weight.shape.rank == 3
        ]
        self.state = {
            f"{moment}.{name}": tf.Variable(tf.zeros_like(weight))
            for name, weight in self._weights.items()
            for moment in (["mean"] if name in self._muon else ["mean", "square"])
        }

    def apply(self, gradients: Tensors, scale: tf.Tensor, rate: tf.Tensor, step: tf.Tensor) -> None:
        """Update the weights by `scale` times `gradients`."""
        directions = self._update_moments(gradients, scale, rate, step)
        if directions:
            self._apply_muon({name: orthogonalize(x, self._dtype) for name, x in directions.items()}, rate)

    @compiled
    def _update_moments(self, gradients: Tensors, scale: tf.Tensor, rate: tf.Tensor, step: tf.Tensor) -> Tensors:
        """Finish Adam's weights, and return the Nesterov momentum of Muon's."""
        beta1, beta2 = self._train.adam_betas
        directions = {}
        for name, gradient in gradients.items():
            gradient *= scale
            beta = MUON_MOMENTUM if name in self._muon else beta1
            mean = beta * self.state[f"mean.{name}"] + (1 - beta) * gradient
            self.state[f"mean.{name}"].assign(mean)
            if name in self._muon:
                directions[name] = beta * mean + (1 - beta) * gradient
                continue
            square = beta2 * self.state[f"square.{name}"] + (1 - beta2) * gradient * gradient
            self.state[f"square.{name}"].assign(square)
            spread = tf.sqrt(square * (1 / (1 - beta2**step))) + self._train.adam_epsilon
            self._descend(name, mean * (1 / (1 - beta1**step)) / spread, rate)
        return directions

    @compiled
    def _apply_muon(self, updates: Tensors, rate: tf.Tensor) -> None:
        for name, update in updates.items():
            self._descend(name, tf.cast(update, tf.float32) * ADAM_UPDATE_SIZE * max(update.shape[1:]) ** 0.5, rate)

    def _descend(self, name: str, update: tf.Tensor, rate: tf.Tensor) -> None:
        weight = self._weights[name]
        decay = self._train.weight_decay if weight.shape.rank == 3 or name == "embedding" else 0.0
        weight.assign(weight * (1 - rate * decay) - rate * update)
