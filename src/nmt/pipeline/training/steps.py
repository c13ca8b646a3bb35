"""The compiled functions of a training step. None of them makes the host wait for the device.

A pass gives a parcel: one vector with the whole gradient, and then the loss and the wish to stop. Parcels add up,
over passes and over ranks, so a step needs a single exchange.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf

from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.training import schedule
from nmt.pipeline.training.batches import Rows, word_dropout
from nmt.pipeline.training.loss_scale import LossScale
from nmt.pipeline.training.network.kernels import compiled
from nmt.pipeline.training.network.transformer import Tensors, Transformer
from nmt.pipeline.training.optimizer import Optimizer

ROWS = Rows(*[tf.TensorSpec([None, None], tf.int32)] * len(Rows._fields))
SOURCE_FIELDS = 3


class Pass(NamedTuple):
    """Rows and the keys of their dropout masks, on the device. TensorFlow would keep int32 on the host."""

    source: Any
    target: Any
    keys: Any

    @classmethod
    def of(cls, rows: Rows, keys: np.ndarray) -> Self:
        return cls(
            *(tf.constant(np.array(each, np.int64)) for each in (rows[:SOURCE_FIELDS], rows[SOURCE_FIELDS:], keys))
        )

    def opened(self) -> tuple[Rows, tf.Tensor]:
        source, target, keys = (tf.cast(each, tf.int32) for each in self)
        return Rows(*tf.unstack(source), *tf.unstack(target)), keys


class Numbers(NamedTuple):
    """What the host tells the device of a step. They travel as one vector."""

    tokens: Any
    rate: Any
    step: Any
    guiding: Any
    stop: Any

    @classmethod
    def at(cls, train: Train, step: int, tokens: int) -> Self:
        return cls(tokens, schedule.learning_rate(train, step), step, schedule.decay(train, step), stop=False)

    def sent(self) -> tf.Tensor:
        return tf.constant(np.array(self, np.float32))

    @classmethod
    def received(cls, vector: tf.Tensor) -> Self:
        return cls(*tf.unstack(vector, len(cls._fields)))


class Outcome(NamedTuple):
    """What the device tells the host, as one vector too."""

    loss: float
    stops: float
    """Above zero if any rank has asked to stop."""
    applied: float
    """Zero if the gradient was not finite, and so changed nothing."""
    loss_scale: float
    """For the next step."""

    @classmethod
    def read(cls, vector: tf.Tensor) -> Self:
        return cls(*vector.numpy().tolist())


NUMBERS = tf.TensorSpec([len(Numbers._fields)])


class Steps:
    def __init__(
        self, transformer: Transformer, train: Train, rows: dict[str, slice] | None = None, whole_pass: bool = False
    ) -> None:
        """`rows` is this rank's part of the optimizer. `whole_pass` lets XLA compile the matrix products too."""
        self.transformer, self.train = transformer, train
        self.optimizer, self.loss_scale = Optimizer(transformer, train, rows), LossScale()
        ends = list(accumulate((weight.shape.num_elements() for weight in transformer.weights.values()), initial=0))
        self.spans = dict(zip(transformer.weights, pairwise(ends), strict=True))
        self.size = ends[-1]

        # Each graph is traced once for all shapes; only what XLA has in it compiles again.
        self.parcel = tf.TensorSpec([self.size + 2])
        self.inputs = Pass(
            tf.TensorSpec([SOURCE_FIELDS, None, None], tf.int64),
            tf.TensorSpec([len(Rows._fields) - SOURCE_FIELDS, None, None], tf.int64),
            tf.TensorSpec([transformer.dropout_sites], tf.int64),
        )
        self._function = tf.function(autograph=False, jit_compile=whole_pass or None)
        self._losses = tf.function(transformer.losses, [ROWS], autograph=False)

    # These are concrete functions, which spares each call a quarter of a millisecond of matching its arguments.
    @cached_property
    def _one_pass(self) -> Callable[[Pass, tf.Tensor], tf.Tensor]:
        return self._function(self._trace_own_pass).get_concrete_function(self.inputs, NUMBERS)

    @cached_property
    def apply(self) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
        """Takes a parcel and the step's numbers, and gives the outcome."""
        return self._function(self._trace_own_apply).get_concrete_function(self.parcel, NUMBERS)

    def with_dropout(self, passes: Iterable[Rows], seed: list[int]) -> Iterator[tuple[Rows, np.ndarray]]:
        """Each pass with its hidden words, and the keys of its masks."""
        model, sites = self.transformer.model, self.transformer.dropout_sites
        random = np.random.RandomState(seed) if model.dropout else None
        for rows in passes:
            if random and model.word_dropout:
                rows = word_dropout(rows, model.word_dropout, random)
            yield rows, random.randint(-(2**31), 2**31, sites, np.int32) if random else np.zeros(sites, np.int32)

    def on_device(self, passes: Iterable[Rows], seed: list[int]) -> list[Pass]:
        """`seed` fixes dropout."""
        return [Pass.of(*each) for each in self.with_dropout(passes, seed)]

    def gradient(self, passes: Iterable[Pass], numbers: Iterable[tf.Tensor]) -> tf.Tensor:
        """The sum of the passes' parcels. Each takes the next of `numbers`."""
        total = None
        for one, own in zip(passes, numbers, strict=False):
            parcel = self._one_pass(one, own)
            total = parcel if total is None else total + parcel
        return total

    def loss(self, passes: Iterable[Rows]) -> float:
        """The summed loss without dropout or smoothing."""
        return sum(float(self._losses(rows).numpy().sum()) for rows in passes)

    def trace_gradients(
        self, weights: Tensors, rows: Rows, keys: tf.Tensor, numbers: Numbers, loss_scale: tf.Tensor
    ) -> tuple[tf.Tensor, dict[str, Any], tf.IndexedSlices]:
        """The end of a parcel, each layer's gradient, and that of the embeddings that were looked up."""
        by_layer = {name: tf.unstack(each) if each.shape.rank == 3 else each for name, each in weights.items()}
        scale = loss_scale / numbers.tokens
        loss, *gradients = self.transformer.gradients(by_layer, rows, keys, scale, numbers.guiding, self.train)
        return tf.stack([loss / numbers.tokens, numbers.stop]), *gradients  # type: ignore[return-value]

    def trace_parcel(self, end: tf.Tensor, gradients: dict[str, Any], looked_up: tf.IndexedSlices) -> tf.Tensor:
        """Each layer's gradient is written straight into its place."""
        embedding = tf.tensor_scatter_nd_add(gradients["embedding"], looked_up.indices[:, None], looked_up.values)
        parts = tf.nest.flatten([embedding if name == "embedding" else gradients[name] for name in self.spans])
        return tf.concat([*(tf.reshape(part, [-1]) for part in parts), end], 0)

    def unflattened(self, parcel: tf.Tensor) -> Tensors:
        weights = self.transformer.weights
        return {name: tf.reshape(parcel[start:end], weights[name].shape) for name, (start, end) in self.spans.items()}

    def trace_apply(self, parcel: tf.Tensor, numbers: Numbers, loss_scale: tf.Tensor) -> tf.Tensor:
        """Update the weights, and give the outcome. `loss_scale` is the one that the parcel was made with."""
        square = sum_of_squares([parcel[: self.size]])
        return self.trace_update(self.unflattened(parcel), square, parcel[self.size :], numbers, loss_scale)[0]

    def trace_update(
        self, gradients: Tensors, square: tf.Tensor, end: tf.Tensor, numbers: Numbers, loss_scale: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        """`square` is the whole gradient's. Gives the outcome and, for a part of the optimizer, its new weights."""
        norm, limit = tf.sqrt(square) / loss_scale, self.train.clip_norm
        is_finite = tf.math.is_finite(norm)
        scale = (limit / tf.maximum(norm, limit) if limit else 1.0) / loss_scale
        updated = self.optimizer.apply(gradients, tf.where(is_finite, scale, np.nan), numbers.rate, numbers.step)
        rest = tf.cast(is_finite, tf.float32), self.loss_scale.adapt(is_finite, numbers.step)
        return tf.concat([end, tf.stack(rest)], 0), updated

    def _trace_own_pass(self, one: Pass, numbers: tf.Tensor) -> tf.Tensor:
        weights, loss_scale = self.transformer.read(), self.loss_scale.value.read_value()
        return self.trace_parcel(*self.trace_gradients(weights, *one.opened(), Numbers.received(numbers), loss_scale))

    def _trace_own_apply(self, parcel: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        return self.trace_apply(parcel, Numbers.received(numbers), self.loss_scale.value.read_value())


@compiled
def sum_of_squares(tensors: list[tf.Tensor]) -> tf.Tensor:
    return tf.add_n([tf.reduce_sum(each * each) for each in tensors])
