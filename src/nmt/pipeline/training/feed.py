"""What a job trains on at each step."""

from nmt.pipeline.corpus.tokens import Integers, Tokens
from nmt.pipeline.training.batches import Batches
from nmt.pipeline.training.job import Job


class Feed:
    def __init__(self, job: Job) -> None:
        self.tokens, self._train = Tokens.open(job.data, "train"), job.train
        self._batches = Batches(self.tokens, job.train.batch_tokens, job.train.seed)

    def batch(self, step: int) -> tuple[Tokens, Integers, int, int]:
        """A step's corpus and pairs, and how many source and target tokens they have."""
        tokens, pairs, train = self.tokens, self._batches.pairs(step), self._train
        if step <= train.two_way_steps and step % 2 == 0:
            tokens = Tokens(tokens.target, tokens.source)
        source, target = (int((side.lengths[pairs] + 1).sum()) for side in (tokens.source, tokens.target))
        return tokens, pairs, source, target
