"""An optimizer whose state is spread over the ranks.

Each weight is shared out by its first axis, so a rank owns whole matrices, as Muon needs. The ranks sum the gradient
so that each gets its own rows, update those, and gather the new weights. That moves as many bytes as an all-reduce.
"""

import numpy as np
import tensorflow as tf

from nmt.model.architecture import Weights
from nmt.training.collective import Collective
from nmt.training.network.kernels import compiled
from nmt.training.network.transformer import Tensors
from nmt.training.steps import NUMBER, Steps


def rows_of(rank: int, ranks: int, weights: Tensors) -> dict[str, slice]:
    """Rows that are left over go to one rank after another, so that few layers on many ranks spread out too."""
    found, turn = {}, 0
    for name, weight in weights.items():
        each, extra = divmod(weight.shape[0], ranks)
        counts = [each + ((other - turn) % ranks < extra) for other in range(ranks)]
        found[name] = slice(sum(counts[:rank]), sum(counts[: rank + 1]))
        turn += extra * (len(weight.shape) == 3)
    return found


class Shards:
    def __init__(self, steps: Steps, collective: Collective) -> None:
        self._steps, self._collective, self._names = steps, collective, steps.transformer.names
        weights = steps.transformer.weights
        self._rows = [rows_of(rank, collective.ranks, weights) for rank in range(collective.ranks)]
        self._shapes = [
            {name: tf.TensorShape([part.stop - part.start, *weights[name].shape[1:]]) for name, part in rows.items()}
            for rows in self._rows
        ]
        self._sizes = [sum(shape.num_elements() for shape in shapes.values()) for shapes in self._shapes]
        self._share = tf.function(self._trace_share, autograph=False)
        self._update = tf.function(self._trace_update, autograph=False)
        self._spread = tf.function(self._trace_spread, autograph=False)

    def share(self, flat: tf.Tensor, is_summed: bool) -> tuple[Tensors, float]:
        """This rank's rows of the summed gradient, and the norm of all of it."""
        with self._collective.waiting_for_others():
            own, square = self._share(flat, is_summed)
        return own, self._collective.sum_numbers([float(square)], "norm")[0] ** 0.5

    def update(self, own: Tensors, norm: float, scale: float, rate: float, step: int) -> Tensors:
        return self._update(own, *(tf.constant(each, NUMBER.dtype) for each in (norm, scale, rate, step)))

    def spread(self, updated: Tensors) -> None:
        with self._collective.waiting_for_others():
            self._spread(updated)

    def whole_state(self) -> Weights:
        """All ranks must call this. Only the first keeps the result."""
        state = {}
        for key, variable in self._steps.optimizer.state.items():
            with self._collective.waiting_for_others():
                whole = self._collective.trace_gather(variable.read_value(), f"state_{key.replace('.', '_')}")
            state[key] = whole.numpy() if self._collective.rank == 0 else np.zeros(0, np.float32)
        return state

    def _trace_share(self, flat: tf.Tensor, is_summed: bool) -> tuple[Tensors, tf.Tensor]:
        whole, rank = self._steps.unflattened(flat), self._collective.rank
        shares = [{name: whole[name][rows[name]] for name in self._names} for rows in self._rows]
        own = shares[rank]
        if not is_summed:
            by_rank = _joined([part for share in shares for part in share.values()])
            summed = self._collective.trace_own_sum(by_rank, self._sizes, self._steps.train.compression == "fp16")
            own = self._parted(summed, rank)
        return own, _sum_of_squares(list(own.values()))

    def _parted(self, flat: tf.Tensor, rank: int) -> Tensors:
        shapes = self._shapes[rank]
        parts = tf.split(flat, [shape.num_elements() for shape in shapes.values()])
        return {name: tf.reshape(part, shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}

    def _trace_update(
        self, own: Tensors, norm: tf.Tensor, scale: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> Tensors:
        return self._steps.optimizer.apply(own, self._steps.clipped(scale, norm * scale), rate, step)

    def _trace_spread(self, updated: Tensors) -> None:
        gathered = self._collective.trace_gather(_joined([updated[name] for name in self._names]), "weights")
        shares = [self._parted(flat, rank) for rank, flat in enumerate(tf.split(gathered, self._sizes))]
        for name in self._names:
            self._steps.transformer.weights[name].assign(tf.concat([share[name] for share in shares], 0))


def _joined(tensors: list[tf.Tensor]) -> tf.Tensor:
    return tf.concat([tf.reshape(each, [-1]) for each in tensors], 0)


@compiled
def _sum_of_squares(tensors: list[tf.Tensor]) -> tf.Tensor:
    return tf.add_n([tf.reduce_sum(each * each) for each in tensors])
