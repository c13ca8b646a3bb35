"""An optimizer whose state is spread over the ranks.

Each weight is shared out by its first axis, so a rank owns whole matrices, as Muon needs. The ranks sum the gradient
so that each gets its own rows, update those, and gather the new weights. That moves as many bytes as an all-reduce.
"""

import numpy as np
import tensorflow as tf

from nmt.engine.model.architecture import Weights
from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.network.transformer import Tensors
from nmt.pipeline.training.steps import Numbers, Steps, sum_of_squares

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
        self._totals = tf.function(self._trace_totals, autograph=False)
        self.update = tf.function(self._trace_update, autograph=False)
        self._spread = tf.function(self._trace_spread, autograph=False)

    def share(self, parcel: tf.Tensor, is_summed: bool) -> tuple[Tensors, tf.Tensor]:
        """This rank's rows of the summed gradient, and the sum of all its squares followed by the parcel's end."""
        own: Tensors = {}
        with self._collective.waiting_for_others():
            for bucket in range(len(self._buckets)):
                own |= self._share(bucket, parcel, is_summed)
            return own, self._totals(own, parcel, is_summed)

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

    def _trace_share(self, bucket: int, parcel: tf.Tensor, is_summed: bool) -> Tensors:
        rank, compress = self._collective.rank, self._steps.train.compression == "fp16"

        def parts_of(rows: dict[str, slice]) -> list[tf.Tensor]:
            return [parcel[self._span(name, rows[name])] for name in self._buckets[bucket]]

        if is_summed:
            return self._parted(_joined(parts_of(self._rows[rank])), bucket, rank)
        by_rank = _joined([part for rows in self._rows for part in parts_of(rows)])
        summed = self._collective.trace_own_sum(by_rank, self._sizes(bucket), f"gradient_{bucket}", compress)
        return self._parted(summed, bucket, rank)

    def _span(self, name: str, rows: slice) -> slice:
        """Where these rows of a weight lie in a parcel."""
        start, row_size = self._steps.spans[name][0], self._steps.transformer.weights[name].shape[1:].num_elements()
        return slice(start + rows.start * row_size, start + rows.stop * row_size)

    def _trace_totals(self, own: Tensors, parcel: tf.Tensor, is_summed: bool) -> tf.Tensor:
        counts = not is_summed or self._collective.rank == 0
        end = parcel[self._steps.size :] * float(counts)
        return self._collective.trace_sum(tf.concat([[sum_of_squares(list(own.values()))], end], 0), "totals")

    def _trace_update(self, own: Tensors, totals: tf.Tensor, numbers: tf.Tensor) -> tuple[tf.Tensor, Tensors]:
        loss_scale = self._steps.loss_scale.value.read_value()
        return self._steps.trace_update(own, totals[0], totals[1:], Numbers.received(numbers), loss_scale)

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
