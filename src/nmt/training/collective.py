"""Sums over the ranks. The only module that imports Horovod, and only when there are several ranks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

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
            self._sums[name] = tf.function(lambda own: self.trace_sum(own, name, compress), autograph=False)
        with self.waiting_for_others():
            return self._sums[name](tensor)

    def trace_sum(self, tensor: tf.Tensor, name: str, compress: bool = False) -> tf.Tensor:
        """Inside a graph, which goes on computing while the sum is under way."""
        compression = self._hvd.Compression.fp16 if compress else self._hvd.Compression.none
        return self._hvd.allreduce(tensor, name=name, op=self._hvd.Sum, compression=compression)

    def trace_shares(self, tensors: list[tf.Tensor], compress: bool) -> list[tf.Tensor]:
        """This rank's rows of each sum."""
        compression = self._hvd.Compression.fp16 if compress else self._hvd.Compression.none
        return list(self._hvd.grouped_reducescatter(tensors, op=self._hvd.Sum, compression=compression))

    def trace_gather(self, tensors: list[tf.Tensor], name: str) -> list[tf.Tensor]:
        """Every rank's rows of each tensor, in the order of the ranks."""
        return [self._hvd.allgather(tensor, name=f"{name}_{index}") for index, tensor in enumerate(tensors)]

    def own_rows(self, count: int) -> slice:
        """The rows that `trace_shares` gives this rank."""
        each, extra = divmod(count, self.ranks)
        start = self.rank * each + min(self.rank, extra)
        return slice(start, start + each + (self.rank < extra))

    @contextmanager
    def waiting_for_others(self) -> Iterator[None]:
        """After a failure the flag stays, which tells the launcher that the cause may lie elsewhere."""
        self.waiting = self.ranks > 1
        yield
        self.waiting = False

    def sum_numbers(self, numbers: npt.ArrayLike, name: str) -> list[float]:
        with tf.device("/CPU:0"):  # NCCL would make these few numbers wait for the GPU
            return self.sum(tf.constant(np.asarray(numbers, np.float64)), name).numpy().tolist()

    def close(self) -> None:
        if self.ranks > 1:
            self._hvd.shutdown()
