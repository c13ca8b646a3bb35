"""Sums over the ranks. The only module that imports Horovod, and only when there are several ranks."""

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from nmt.training.traffic import Traffic


class Collective:
    def __init__(self, rank: int, ranks: int) -> None:
        self.rank, self.ranks = rank, ranks
        self.waiting = False
        if ranks > 1:
            import horovod.tensorflow as hvd

            self._hvd = hvd
            self.waiting = True
            hvd.init()
            self.waiting = False
        self.traffic = Traffic()

    def sum(self, tensor: tf.Tensor, name: str, compress: bool = False) -> tf.Tensor:
        if self.ranks == 1:
            return tensor
        self.waiting = True
        compression = self._hvd.Compression.fp16 if compress else self._hvd.Compression.none
        # Without NCCL, Horovod sums on the CPU and copies a GPU's tensors there itself.
        total = self._hvd.allreduce(tensor, name=name, op=self._hvd.Sum, compression=compression)
        self.waiting = False
        return total

    def sum_numbers(self, numbers: npt.ArrayLike, name: str) -> list[float]:
        return self.sum(tf.constant(np.asarray(numbers, np.float64)), name).numpy().tolist()

    def close(self) -> None:
        if self.ranks > 1:
            self._hvd.shutdown()
