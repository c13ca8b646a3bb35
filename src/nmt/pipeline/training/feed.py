"""What a job trains on at each step."""

import numpy as np

from nmt.pipeline.corpus.tokens import FINAL_REPEATS, Integers, Tokens
from nmt.pipeline.training.batches import Batches
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.schedule import steps_before_the_finish


class Feed:
    def __init__(self, job: Job) -> None:
        self.tokens, self._train = Tokens.open(job.data, "train"), job.train
        self._batches = Batches(self.tokens, job.train.batch_tokens, job.train.seed)
        self._finish = None
        if (job.data / FINAL_REPEATS).exists():
            chosen = repeated(np.fromfile(job.data / FINAL_REPEATS, "<f4"))
            self._finish = Batches(self.tokens, job.train.batch_tokens, job.train.seed, chosen)

    def batch(self, step: int) -> tuple[Tokens, Integers, int, int]:
        """A step's corpus and pairs, and how many source and target tokens they have."""
        tokens, train = self.tokens, self._train
        if self._finish and step > steps_before_the_finish(train):
            pairs = self._finish.pairs(step - steps_before_the_finish(train))
        else:
            pairs = self._batches.pairs(step)
        if step <= train.two_way_steps and step % 2 == 0:
            tokens = Tokens(tokens.target, tokens.source)
        source, target = (int((side.lengths[pairs] + 1).sum()) for side in (tokens.source, tokens.target))
        return tokens, pairs, source, target


def repeated(times: np.ndarray) -> Integers:
    """Each pair so many times. The pairs are shuffled, so fractions that add up take a fair sample."""
    ends = np.ceil(np.cumsum(times, dtype=np.float64)).astype(np.int64)
    return np.repeat(np.arange(len(times)), np.diff(ends, prepend=0))
