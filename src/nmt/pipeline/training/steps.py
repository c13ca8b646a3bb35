"""The compiled functions of a training step. A gradient is added up by weight, and applied as one flat vector."""

from collections.abc import Iterable, Iterator

import numpy as np
import tensorflow as tf

from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.training.batches import Rows, word_dropout
from nmt.pipeline.training.network.kernels import compiled
from nmt.pipeline.training.network.transformer import Tensors, Transformer
from nmt.pipeline.training.optimizer import Optimizer

ROWS = Rows(*[tf.TensorSpec([None, None], tf.int32)] * len(Rows._fields))
NUMBER = tf.TensorSpec([], tf.float32)


class Steps:
    def __init__(
        self, transformer: Transformer, train: Train, rows: dict[str, slice] | None = None, whole_pass: bool = False
    ) -> None:
        """`rows` is this rank's part of the optimizer. `whole_pass` lets XLA compile the matrix products too."""
        self.transformer = transformer
        self.optimizer = Optimizer(transformer, train, rows)
        self.train = train
        self._sizes = [transformer.weights[name].shape.num_elements() for name in transformer.names]
        self.size = sum(self._sizes)
        # Each graph is traced once for all shapes; only the small XLA kernels inside compile again.
        self.keys, flat = tf.TensorSpec([transformer.dropout_sites], tf.int32), tf.TensorSpec([self.size])
        self.by_weight = {name: tf.TensorSpec(weight.shape) for name, weight in transformer.weights.items()}
        self._one_pass = tf.function(
            lambda *inputs: self.trace_pass(transformer.read(), *inputs),
            [ROWS, self.keys, NUMBER],
            autograph=False,
            jit_compile=whole_pass or None,
        )
        self._apply = tf.function(self.trace_apply, [flat, NUMBER, NUMBER, NUMBER], autograph=False)
        self.flattened = tf.function(self.trace_flattened, [self.by_weight], autograph=False)
        self._losses = tf.function(transformer.losses, [ROWS], autograph=False)

    def with_dropout(self, passes: Iterable[Rows], seed: list[int]) -> Iterator[tuple[Rows, np.ndarray]]:
        """Each pass with its hidden words, and the keys of its masks."""
        random, model = np.random.RandomState(seed), self.transformer.model
        for rows in passes:
            if model.dropout and model.word_dropout:
                rows = word_dropout(rows, model.word_dropout, random)
            yield rows, random.randint(-(2**31), 2**31, self.transformer.dropout_sites, np.int32)

    def gradient(self, passes: Iterable[Rows], scale: float, seed: list[int]) -> tuple[float, Tensors]:
        """The summed loss of the passes, and `scale` times their summed gradient. `seed` fixes dropout."""
        loss, total = self.accumulated(self.with_dropout(passes, seed), scale)
        return float(loss), total

    def accumulated(self, passes: Iterable[tuple[Rows, np.ndarray]], scale: float) -> tuple[tf.Tensor, Tensors]:
        """The loss stays on the device, since reading it would make the host wait after every pass."""
        loss = tf.constant(0, tf.float64)
        total: Tensors = {}
        for rows, keys in passes:
            pass_loss, gradients = self._one_pass(rows, keys, np.float32(scale))
            loss += tf.cast(pass_loss, tf.float64)
            for name in self.transformer.names:  # one by one, which needs no room for a third whole gradient
                total[name] = total[name] + gradients.pop(name) if name in total else gradients.pop(name)
        return loss, total or {name: tf.zeros(spec.shape) for name, spec in self.by_weight.items()}

    def apply(self, gradient: tf.Tensor, scale: float, rate: float, step: int) -> bool:
        """Update the weights by `scale` times `gradient`. False, with nothing changed, if it is not finite."""
        return bool(self._apply(gradient, np.float32(scale), np.float32(rate), np.float32(step)))

    def loss(self, passes: Iterable[Rows]) -> float:
        """The summed loss without dropout or smoothing."""
        return sum(float(self._losses(rows).numpy().sum()) for rows in passes)

    def trace_pass(self, weights: Tensors, rows: Rows, keys: tf.Tensor, scale: tf.Tensor) -> tuple[tf.Tensor, Tensors]:
        loss, gradients, looked_up = self.transformer.gradients(weights, rows, keys, scale, self.train)
        return loss, with_looked_up(gradients, looked_up.indices, looked_up.values)

    def trace_flattened(self, gradients: Tensors) -> tf.Tensor:
        return tf.concat([tf.reshape(gradients[name], [-1]) for name in self.transformer.names], 0)

    def unflattened(self, flat: tf.Tensor) -> Tensors:
        parts = zip(self.transformer.names, tf.split(flat, self._sizes), strict=True)
        return {name: tf.reshape(part, self.transformer.weights[name].shape) for name, part in parts}

    def clipped(self, scale: tf.Tensor, norm: tf.Tensor) -> tf.Tensor:
        limit = self.train.clip_norm
        return scale * (limit / tf.maximum(norm, limit)) if limit else scale

    def trace_apply(self, flat: tf.Tensor, scale: tf.Tensor, rate: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        norm = _norm(flat) * scale

        def update() -> tf.Tensor:
            self.optimizer.apply(self.unflattened(flat), self.clipped(scale, norm), rate, step)
            return tf.constant(True)

        return tf.cond(tf.math.is_finite(norm), update, lambda: tf.constant(False))


def with_looked_up(gradients: Tensors, ids: tf.Tensor, rows: tf.Tensor) -> Tensors:
    """`rows` is the gradient of the embeddings that were looked up by `ids`."""
    return gradients | {"embedding": tf.tensor_scatter_nd_add(gradients["embedding"], ids[:, None], rows)}


@compiled
def _norm(x: tf.Tensor) -> tf.Tensor:
    return tf.sqrt(tf.reduce_sum(x * x))
