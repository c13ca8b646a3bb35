"""What a job trains on at each step."""

import numpy as np

from nmt.corpus.tokens import Integers, TokenManifest, Tokens
from nmt.model.vocabulary import Vocabulary
from nmt.system.storage import MANIFEST
from nmt.training.batches import Batches
from nmt.training.job import Job
from nmt.training.sampling import halves, sampled

SAMPLING_STREAM = 2**32 - 1  # in the place of a rank's number, which seeds its dropout


class Feed:
    def __init__(self, job: Job) -> None:
        self.tokens, self._train = Tokens.open(job.data, "train"), job.train
        self._batches = Batches(self.tokens, job.train.batch_tokens, job.train.seed)
        if job.train.subword_sampling:
            self._halves = halves(Vocabulary.load(job.data), TokenManifest.load(job.data / MANIFEST).vocab_size)

    def batch(self, step: int) -> tuple[Tokens, Integers, int, int]:
        """A step's corpus and pairs, and how many source and target tokens they have."""
        tokens, pairs, train = self.tokens, self._batches.pairs(step), self._train
        if train.subword_sampling:
            random = np.random.RandomState([train.seed, step, SAMPLING_STREAM])
            tokens, pairs = sampled(tokens, pairs, self._halves, train.subword_sampling, random), np.arange(len(pairs))
        if step <= train.two_way_steps and step % 2 == 0:
            tokens = Tokens(tokens.target, tokens.source)
        source, target = (int((side.lengths[pairs] + 1).sum()) for side in (tokens.source, tokens.target))
        return tokens, pairs, source, target
