"""An optimizer whose state is spread over the ranks.

Each weight is shared out by its first axis, so a rank owns whole matrices, as Muon needs. The ranks sum the gradient
so that each gets its own rows, update those, and gather the new weights. That moves as many bytes as an all-reduce.
"""

import numpy as np
import tensorflow as tf

from nmt.engine.model.architecture import Weights
from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.network.kernels import compiled
from nmt.pipeline.training.network.transformer import Tensors
from nmt.pipeline.training.steps import NUMBER, Steps

BUCKET_NUMBERS = 2**23


def rows_of(rank: int, ranks: int, weights: Tensors) -> dict[str, slice]:
    """Rows that are left over go to one rank after another, so that few layers on many ranks spread out too."""
    found, turn = {}, 0
    for name, weight in weights.items():
        each, extra = divmod(weight.shape[0], ranks)
        counts = [each + ((other - turn) % ranks < extra) for other in range(ranks)]
        found[name] = slice(sum(counts[:rank]), sum(counts[: rank + 1]))
        turn += extra * (len(weight.shape) == 3)
    return found


def buckets_of(weights: Tensors) -> list[list[str]]:
    """The names in groups that travel together, so that no buffer has to hold a large model whole."""
    buckets: list[list[str]] = []
    room = 0
    for name, weight in weights.items():
        if weight.shape.num_elements() > room:
            buckets.append([])
            room = BUCKET_NUMBERS
        buckets[-1].append(name)
        room -= weight.shape.num_elements()
    return buckets


class Shards:
    def __init__(self, steps: Steps, collective: Collective) -> None:
        self._steps, self._collective = steps, collective
        weights = steps.transformer.weights
        self._rows = [rows_of(rank, collective.ranks, weights) for rank in range(collective.ranks)]
        self._buckets = buckets_of(weights)
        self._share = tf.function(self._trace_share, autograph=False)
        self._update = tf.function(self._trace_update, autograph=False)
        self._spread = tf.function(self._trace_spread, autograph=False)

    def share(self, gradients: Tensors, is_summed: bool) -> tuple[Tensors, float]:
        """This rank's rows of the summed gradient, and the norm of all of it. `gradients` is emptied on the way."""
        own: Tensors = {}
        squares = []
        with self._collective.waiting_for_others():
            for bucket, names in enumerate(self._buckets):
                parts, square = self._share(bucket, {name: gradients.pop(name) for name in names}, is_summed)
                own |= parts
                squares.append(square)
        return own, self._collective.sum_numbers([sum(map(float, squares))], "norm")[0] ** 0.5

    def update(self, own: Tensors, norm: float, scale: float, rate: float, step: int) -> Tensors:
        return self._update(own, *(tf.constant(each, NUMBER.dtype) for each in (norm, scale, rate, step)))

    def spread(self, updated: Tensors) -> None:
        with self._collective.waiting_for_others():
            for bucket, names in enumerate(self._buckets):
                self._spread(bucket, {name: updated.pop(name) for name in names})

    def whole_state(self) -> Weights:
        """All ranks must call this. Only the first keeps the result."""
        state = {}
        for key, variable in self._steps.optimizer.state.items():
            with self._collective.waiting_for_others():
                whole = self._collective.trace_gather(variable.read_value(), f"state_{key.replace('.', '_')}")
            state[key] = whole.numpy() if self._collective.rank == 0 else np.zeros(0, np.float32)
        return state

    def _trace_share(self, bucket: int, gradients: Tensors, is_summed: bool) -> tuple[Tensors, tf.Tensor]:
        shares = [{name: gradients[name][rows[name]] for name in self._buckets[bucket]} for rows in self._rows]
        own = shares[self._collective.rank]
        if not is_summed:
            by_rank = _joined([part for share in shares for part in share.values()])
            compress = self._steps.train.compression == "fp16"
            summed = self._collective.trace_own_sum(by_rank, self._sizes(bucket), f"gradient_{bucket}", compress)
            own = self._parted(summed, bucket, self._collective.rank)
        return own, _sum_of_squares(list(own.values()))

    def _trace_update(
        self, own: Tensors, norm: tf.Tensor, scale: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> Tensors:
        return self._steps.optimizer.apply(own, self._steps.clipped(scale, norm * scale), rate, step)

    def _trace_spread(self, bucket: int, updated: Tensors) -> None:
        names = self._buckets[bucket]
        gathered = self._collective.trace_gather(_joined([updated[name] for name in names]), f"weights_{bucket}")
        shares = [self._parted(flat, bucket, rank) for rank, flat in enumerate(tf.split(gathered, self._sizes(bucket)))]
        for name in names:
            self._steps.transformer.weights[name].assign(tf.concat([share[name] for share in shares], 0))

    def _shapes(self, bucket: int, rank: int) -> dict[str, tf.TensorShape]:
        rows, weights = self._rows[rank], self._steps.transformer.weights
        return {
            name: tf.TensorShape([rows[name].stop - rows[name].start, *weights[name].shape[1:]])
            for name in self._buckets[bucket]
        }

    def _sizes(self, bucket: int) -> list[int]:
        shapes = (self._shapes(bucket, rank) for rank in range(self._collective.ranks))
        return [sum(shape.num_elements() for shape in each.values()) for each in shapes]

    def _parted(self, flat: tf.Tensor, bucket: int, rank: int) -> Tensors:
        shapes = self._shapes(bucket, rank)
        parts = tf.split(flat, [shape.num_elements() for shape in shapes.values()])
        return {name: tf.reshape(part, shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}


def _joined(tensors: list[tf.Tensor]) -> tf.Tensor:
    return tf.concat([tf.reshape(each, [-1]) for each in tensors], 0)


@compiled
def _sum_of_squares(tensors: list[tf.Tensor]) -> tf.Tensor:
    return tf.add_n([tf.reduce_sum(each * each) for each in tensors])
