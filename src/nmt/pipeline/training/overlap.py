"""Summing the gradient over the ranks while the backward pass still runs.

The output layer's gradient is ready first, and then each layer's. Only the first encoder layer, the vectors and
the few rows of the embedding that were looked up are left to send when the pass has ended.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import tensorflow as tf

from nmt.pipeline.training.batches import MIN_ROW_WIDTH, Rows
from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.network.transformer import Tensors
from nmt.pipeline.training.steps import NUMBER, ROWS, Steps, with_looked_up


class Overlap:
    def __init__(self, steps: Steps, collective: Collective) -> None:
        self._steps, self._collective = steps, collective
        signature = [ROWS, steps.keys, NUMBER]
        self._only_pass = tf.function(self._trace, signature, autograph=False)
        self._last_pass = tf.function(self._trace, [*signature, steps.by_weight], autograph=False)

    def gradient(self, passes: list[Rows], scale: float, seed: list[int]) -> tuple[float, Tensors, float]:
        """This rank's loss, the gradient of all ranks, and the seconds of summing that computing did not hide."""
        padding = Rows(*np.zeros((len(Rows._fields), 1, MIN_ROW_WIDTH), np.int32))  # for a rank that got no pair
        *earlier, last = self._steps.with_dropout(passes or [padding], seed)
        before = self._steps.accumulated(earlier, scale) if earlier else None
        with self._collective.waiting_for_others():
            loss, total, exposed = self._last_pass(*last, scale, before[1]) if before else self._only_pass(*last, scale)
            return float(loss) + float(before[0] if before else 0), total, float(exposed)

    def _trace(
        self, rows: Rows, keys: tf.Tensor, scale: tf.Tensor, earlier: Tensors | None = None
    ) -> tuple[tf.Tensor, Tensors, tf.Tensor]:
        steps, collective = self._steps, self._collective
        weights = {
            name: tf.unstack(each) if each.shape.rank == 3 else each for name, each in steps.transformer.read().items()
        }
        loss, gradients, looked_up = steps.transformer.gradients(weights, rows, keys, scale, steps.train)

        buckets: dict[str, dict[tuple[str, int | None], tf.Tensor]] = defaultdict(dict)
        for name, gradient in gradients.items():
            for layer, part in enumerate(gradient) if isinstance(gradient, list) else [(None, gradient)]:
                bucket = (
                    "output"
                    if name == "embedding"
                    else "vectors"
                    if layer is None
                    else f"{name.partition('.')[0]}_{layer}"
                )
                buckets[bucket][name, layer] = (
                    part + (earlier[name] if layer is None else earlier[name][layer]) if earlier else part
                )
        ids, places = tf.unique(looked_up.indices)
        own_rows = tf.math.unsorted_segment_sum(looked_up.values, places, tf.size(ids))
        with tf.control_dependencies([own_rows, *tf.nest.flatten(gradients)]):
            computed = tf.timestamp()

        summed: dict[tuple[str, int | None], Any] = {}
        for bucket, parts in buckets.items():
            joined = tf.concat([tf.reshape(part, [-1]) for part in parts.values()], 0)
            total = collective.trace_sum(joined, f"gradient_{bucket}", steps.train.compression == "fp16")
            pieces = tf.split(total, [part.shape.num_elements() for part in parts.values()])
            summed |= {
                key: tf.reshape(piece, part.shape) for (key, part), piece in zip(parts.items(), pieces, strict=True)
            }
        all_ids, all_rows = collective.trace_gather(ids, "ids"), collective.trace_gather(own_rows, "looked_up")
        with tf.control_dependencies([all_ids, all_rows, *summed.values()]):
            exposed = tf.timestamp() - computed
        whole = {
            name: tf.stack([summed[name, layer] for layer in range(len(each))])
            if isinstance(each, list)
            else summed[name, None]
            for name, each in gradients.items()
        }
        return loss, with_looked_up(whole, all_ids, all_rows), tf.maximum(exposed, 0)
