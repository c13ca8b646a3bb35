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


class Shards:
    def __init__(self, steps: Steps, collective: Collective) -> None:
        self._steps, self._collective, self._names = steps, collective, steps.transformer.names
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
                (whole,) = self._collective.trace_gather([variable.read_value()], f"state_{key.replace('.', '_')}")
            state[key] = whole.numpy() if self._collective.rank == 0 else np.zeros(0, np.float32)
        return state

    def _trace_share(self, flat: tf.Tensor, is_summed: bool) -> tuple[Tensors, tf.Tensor]:
        whole, rows = self._steps.unflattened(flat), self._steps.optimizer.rows or {}
        shares = [whole[name][rows[name]] for name in self._names]
        if not is_summed:
            summed = self._collective.trace_shares(
                [whole[name] for name in self._names], self._steps.train.compression == "fp16"
            )
            shares = [tf.ensure_shape(each, own.shape) for each, own in zip(summed, shares, strict=True)]
        return dict(zip(self._names, shares, strict=True)), _sum_of_squares(shares)

    def _trace_update(
        self, own: Tensors, norm: tf.Tensor, scale: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> Tensors:
        return self._steps.optimizer.apply(own, self._steps.clipped(scale, norm * scale), rate, step)

    def _trace_spread(self, updated: Tensors) -> None:
        gathered = self._collective.trace_gather([updated[name] for name in self._names], "weights")
        for name, value in zip(self._names, gathered, strict=True):
            self._steps.transformer.weights[name].assign(value)


@compiled
def _sum_of_squares(tensors: list[tf.Tensor]) -> tf.Tensor:
    return tf.add_n([tf.reduce_sum(each * each) for each in tensors])
