"""A few steps of training on a chosen device, for `nmt doctor --gpu`."""

import time
from dataclasses import dataclass
from itertools import repeat

import tensorflow as tf

from nmt.engine.model.architecture import Weights
from nmt.pipeline.corpus.tokens import Tokens
from nmt.pipeline.project.params.schema import Precision
from nmt.pipeline.training import batches
from nmt.pipeline.training.job import Job, alignment_table, first_weights
from nmt.pipeline.training.network.transformer import Transformer
from nmt.pipeline.training.steps import Numbers, Outcome, Steps

LOSS_SCALE = 1024.0


@dataclass(frozen=True)
class Trial:
    losses: list[float]
    weights: Weights
    tokens_per_second: float


def try_steps(job: Job, device: str, precision: Precision, whole_pass: bool) -> Trial:
    """The job's steps, as one rank would take them. The corpus is so small that all have the same batch."""
    tokens = Tokens.open(job.data, "train")
    pairs = batches.Batches(tokens, job.train.batch_tokens, job.train.seed).pairs(1)
    count = int((tokens.target.lengths[pairs] + 1).sum())
    passes = list(batches.pack(tokens, batches.share(tokens, pairs, 0, 1), 2 * job.train.batch_tokens))
    with tf.device(device):
        transformer = Transformer(job.model, first_weights(job), precision, alignments=alignment_table(job))
        steps, losses, seconds = Steps(transformer, job.train, whole_pass=whole_pass), [], []
        steps.loss_scale.turn_on(LOSS_SCALE, 0, 0)
        for step in range(1, job.train.max_steps + 1):
            started, numbers = time.perf_counter(), Numbers.at(job.train, step, count).sent()
            parcel = steps.gradient(steps.on_device(passes, [job.train.seed, step, 0]), repeat(numbers))
            losses.append(Outcome.read(steps.apply(parcel, numbers)).loss)
            seconds.append(time.perf_counter() - started)
        return Trial(losses, transformer.arrays(), count / min(seconds))
