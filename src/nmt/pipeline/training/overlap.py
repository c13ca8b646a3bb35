"""Summing the gradient over the ranks while the backward pass still runs.

The output layer's gradient is ready first, and then each layer's. Only the first encoder layer, the vectors and
the few rows of the embedding that were looked up are left to send when the pass has ended.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.network.transformer import Tensors
from nmt.pipeline.training.steps import NUMBERS, Numbers, Pass, Steps

END = "the end of the parcel"
Part = tuple[str, int | None]  # a weight, and its layer if it is a stack of matrices


class Overlap:
    def __init__(self, steps: Steps, collective: Collective) -> None:
        self._steps, self._collective = steps, collective
        self._only_pass = tf.function(self._trace, [steps.inputs, NUMBERS], autograph=False)
        self._last_pass = tf.function(self._trace, [steps.inputs, NUMBERS, steps.parcel], autograph=False)

    def gradient(self, passes: list[Pass], numbers: Iterator[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        """The parcel of all ranks, and the seconds of summing that computing did not hide."""
        *earlier, last = passes
        before = self._steps.gradient(earlier, numbers) if earlier else None
        with self._collective.waiting_for_others():
            return self._last_pass(last, next(numbers), before) if earlier else self._only_pass(last, next(numbers))

    def _trace(self, one: Pass, numbers: tf.Tensor, before: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        steps, collective = self._steps, self._collective
        end, gradients, looked_up = steps.trace_gradients(
            steps.transformer.read(), *one.opened(), Numbers.received(numbers), steps.loss_scale.value.read_value()
        )
        earlier = {} if before is None else steps.unflattened(before) | {END: before[steps.size :]}
        buckets = _buckets(gradients | {END: end}, earlier)
        ids, places = tf.unique(looked_up.indices)
        own_rows = tf.math.unsorted_segment_sum(looked_up.values, places, tf.size(ids))
        with tf.control_dependencies([own_rows, *tf.nest.flatten(gradients)]):
            computed = tf.timestamp()

        summed: dict[Part, tf.Tensor] = {}
        for bucket, parts in buckets.items():
            joined = tf.concat([tf.reshape(part, [-1]) for part in parts.values()], 0)
            total = collective.trace_sum(joined, f"gradient_{bucket}", steps.train.compression == "fp16")
            pieces = tf.split(total, [part.shape.num_elements() for part in parts.values()])
            for (key, part), piece in zip(parts.items(), pieces, strict=True):
                summed[key] = tf.reshape(piece, part.shape)
        all_ids, all_rows = collective.trace_gather(ids, "ids"), collective.trace_gather(own_rows, "looked_up")
        with tf.control_dependencies([all_ids, all_rows, *summed.values()]):
            exposed = tf.timestamp() - computed

        whole = {
            name: [summed[name, layer] for layer in range(len(each))] if isinstance(each, list) else summed[name, None]
            for name, each in gradients.items()
        }
        return steps.trace_parcel(summed[END, None], whole, tf.IndexedSlices(all_rows, all_ids)), tf.maximum(exposed, 0)


def _buckets(gradients: dict[str, Any], earlier: Tensors) -> dict[str, dict[Part, tf.Tensor]]:
    """The parts that are ready at the same time, with the earlier passes' gradient added."""
    buckets: dict[str, dict[Part, tf.Tensor]] = defaultdict(dict)
    for name, gradient in gradients.items():
        if isinstance(gradient, list):
            for layer, part in enumerate(gradient):
                bucket = f"{name.partition('.')[0]}_{layer}"
                buckets[bucket][name, layer] = part + earlier[name][layer] if earlier else part
        else:
            bucket = "output" if name == "embedding" else "vectors"
            buckets[bucket][name, None] = gradient + earlier[name] if earlier else gradient
    return buckets
