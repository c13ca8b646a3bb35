"""Sums over the ranks. The only module that imports Horovod, and only when there are several ranks."""

from collections.abc import Callable
from functools import partial

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from nmt.telemetry.traffic import Traffic


class Collective:
    def __init__(self, rank: int, ranks: int) -> None:
        self.rank, self.ranks = rank, ranks
        self.waiting = False
        self._sums: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {}
        if ranks > 1:
            import horovod.tensorflow as hvd

            self._hvd = hvd
            self.waiting = True
            hvd.init()
            self.waiting = False
        self._traffic = Traffic() if ranks > 1 else None

    def sent_bytes(self) -> int:
        return self._traffic.sent() if self._traffic else 0

    def sum(self, tensor: tf.Tensor, name: str, compress: bool = False) -> tf.Tensor:
        if self.ranks == 1:
            return tensor
        if name not in self._sums:
            # Only in a graph does the operation keep its name, by which Horovod caches what the ranks agreed.
            compression = self._hvd.Compression.fp16 if compress else self._hvd.Compression.none
            allreduce = partial(self._hvd.allreduce, name=name, op=self._hvd.Sum, compression=compression)
            self._sums[name] = tf.function(lambda own: allreduce(own), autograph=False)
        self.waiting = True
        total = self._sums[name](tensor)
        self.waiting = False
        return total

    def sum_numbers(self, numbers: npt.ArrayLike, name: str) -> list[float]:
        return self.sum(tf.constant(np.asarray(numbers, np.float64)), name).numpy().tolist()

    def close(self) -> None:
        if self.ranks > 1:
            self._hvd.shutdown()
