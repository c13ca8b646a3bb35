"""The compiled functions of a training step. The gradient travels as one flat vector."""

from collections.abc import Iterable, Iterator

import numpy as np
import tensorflow as tf

from nmt.project.params.schema import Train
from nmt.training.batches import Rows, word_dropout
from nmt.training.network.kernels import compiled
from nmt.training.network.transformer import Tensors, Transformer
from nmt.training.optimizer import Optimizer

ROWS = Rows(*[tf.TensorSpec([None, None], tf.int32)] * len(Rows._fields))
NUMBER = tf.TensorSpec([], tf.float32)


class Steps:
    def __init__(self, transformer: Transformer, train: Train) -> None:
        self.transformer = transformer
        self.optimizer = Optimizer(transformer, train)
        self._train = train
        self._sizes = [transformer.weights[name].shape.num_elements() for name in transformer.names]
        self.size = sum(self._sizes)
        # Each graph is traced once for all shapes; only the small XLA kernels inside compile again.
        keys, flat = tf.TensorSpec([transformer.dropout_sites], tf.int32), tf.TensorSpec([self.size])
        self._one_pass = tf.function(
            lambda *inputs: self.trace_pass(transformer.read(), *inputs), [ROWS, keys, NUMBER], autograph=False
        )
        self._apply = tf.function(self.trace_apply, [flat, NUMBER, NUMBER, NUMBER], autograph=False)
        self._losses = tf.function(transformer.losses, [ROWS], autograph=False)

    def with_dropout(self, passes: Iterable[Rows], seed: list[int]) -> Iterator[tuple[Rows, np.ndarray]]:
        """Each pass with its hidden words, and the keys of its masks."""
        random, model = np.random.RandomState(seed), self.transformer.model
        for rows in passes:
            if model.dropout and model.word_dropout:
                rows = word_dropout(rows, model.word_dropout, random)
            yield rows, random.randint(-(2**31), 2**31, self.transformer.dropout_sites, np.int32)

    def gradient(self, passes: Iterable[Rows], scale: float, seed: list[int]) -> tuple[float, tf.Tensor]:
        """The summed loss of the passes, and `scale` times their summed gradient. `seed` fixes dropout."""
        loss, total = 0.0, None
        for rows, keys in self.with_dropout(passes, seed):
            pass_loss, gradient = self._one_pass(rows, keys, np.float32(scale))
            loss += float(pass_loss)
            total = gradient if total is None else total + gradient
        return loss, tf.zeros(self.size) if total is None else total

    def apply(self, gradient: tf.Tensor, scale: float, rate: float, step: int) -> bool:
        """Update the weights by `scale` times `gradient`. False, with nothing changed, if it is not finite."""
        return bool(self._apply(gradient, np.float32(scale), np.float32(rate), np.float32(step)))

    def loss(self, passes: Iterable[Rows]) -> float:
        """The summed loss without dropout or smoothing."""
        return sum(float(self._losses(rows).numpy().sum()) for rows in passes)

    def trace_pass(
        self, weights: Tensors, rows: Rows, keys: tf.Tensor, scale: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        loss, gradients = self.transformer.gradients(weights, rows, keys, scale, self._train.label_smoothing)
        return loss, tf.concat([tf.reshape(gradients[name], [-1]) for name in self.transformer.names], 0)

    def trace_apply(self, flat: tf.Tensor, scale: tf.Tensor, rate: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        norm = _norm(flat) * scale
        if limit := self._train.clip_norm:
            scale *= limit / tf.maximum(norm, limit)

        def update() -> tf.Tensor:
            parts = zip(self.transformer.names, tf.split(flat, self._sizes), strict=True)
            gradients = {name: tf.reshape(part, self.transformer.weights[name].shape) for name, part in parts}
            self.optimizer.apply(gradients, scale, rate, step)
            return tf.constant(True)

        return tf.cond(tf.math.is_finite(norm), update, lambda: tf.constant(False))


@compiled
def _norm(x: tf.Tensor) -> tf.Tensor:
    return tf.sqrt(tf.reduce_sum(x * x))
