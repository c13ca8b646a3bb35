"""Sums over the ranks. The only module that imports Horovod, and only when there are several ranks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from nmt.pipeline.telemetry.traffic import Traffic
from nmt.system import cuda


def load_horovod() -> Any:
    cuda.load_library("nccl", "libnccl.so.2")  # a build with NCCL has no path to the wheel
    import horovod.tensorflow as hvd

    return hvd


class Collective:
    def __init__(self, rank: int, ranks: int, sums_on_gpu: bool = False) -> None:
        self.rank, self.ranks = rank, ranks
        self.waiting = self.lacks_nccl = False
        self._device = "/GPU:0" if sums_on_gpu else "/CPU:0"
        self._sums: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {}
        if ranks > 1:
            self._hvd = load_horovod()
            self.waiting = True
            self._hvd.init()
            self.waiting = False
            self.lacks_nccl = sums_on_gpu and not self._hvd.nccl_built()
            self._device = "/CPU:0" if self.lacks_nccl else self._device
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
        # Only the loop's few numbers are float64, and NCCL would make them wait for the GPU.
        with tf.device("/CPU:0" if tensor.dtype == tf.float64 else self._device):
            return self._hvd.allreduce(tensor, name=name, op=self._hvd.Sum, compression=compression)

    def trace_own_sum(self, flat: tf.Tensor, sizes: list[int], name: str, compress: bool) -> tf.Tensor:
        """`flat` has a part of the given size for each rank. Gives the sum of the parts that are meant for this one.

        Gloo's own reduce-scatter takes several times as long as this exchange, and cuts only equal parts."""
        with tf.device(self._device):
            parts, _ = self._hvd.alltoall(tf.cast(flat, tf.float16) if compress else flat, sizes, name=name)
        return tf.add_n([tf.cast(part, tf.float32) for part in tf.split(parts, self.ranks)])

    def trace_gather(self, tensor: tf.Tensor, name: str) -> tf.Tensor:
        """Every rank's rows, in the order of the ranks."""
        with tf.device(self._device):
            return self._hvd.allgather(tensor, name=name)

    @contextmanager
    def waiting_for_others(self) -> Iterator[None]:
        """After a failure the flag stays, which tells the launcher that the cause may lie elsewhere."""
        self.waiting = self.ranks > 1
        yield
        self.waiting = False

    def sum_numbers(self, numbers: npt.ArrayLike, name: str) -> list[float]:
        with tf.device("/CPU:0"):
            return self.sum(tf.constant(np.asarray(numbers, np.float64)), name).numpy().tolist()

    def close(self) -> None:
        if self.ranks > 1:
            self._hvd.shutdown()
