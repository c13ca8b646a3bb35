"""Dev loss and dev BLEU at a checkpoint."""

import time
from collections.abc import Iterable

import numpy as np

from nmt.engine.metrics.scoring import bleu_metric
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.tokens import Integers, TokenManifest, Tokens, dev_texts, evenly_spaced
from nmt.pipeline.telemetry.records import Evaluation
from nmt.pipeline.training import batches
from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.steps import Steps
from nmt.system.storage import MANIFEST

TRAIN_SAMPLE_PAIRS = 1000  # or the size of the dev set, if that is smaller


class Losses:
    """Every rank takes a share of the pairs."""

    def __init__(self, job: Job, train: Tokens, steps: Steps, collective: Collective, pass_tokens: int) -> None:
        self._job, self._steps, self._collective, self._pass_tokens = job, steps, collective, pass_tokens
        dev = Tokens.open(job.data, "dev")
        pairs = evenly_spaced(len(dev), job.train.dev_pairs)
        # The training set is stored shuffled, so its first pairs are a fair sample.
        self._sets = [
            self._pack(dev, pairs),
            self._pack(train, np.arange(min(len(train), len(pairs), TRAIN_SAMPLE_PAIRS))),
        ]

    def _pack(self, tokens: Tokens, pairs: Integers) -> tuple[list[batches.Rows], int]:
        mine = batches.share(tokens, pairs, self._job.rank, self._job.ranks)
        widths = batches.row_widths(tokens, mine)
        passes = [
            rows
            for width in np.unique(widths)
            for rows in batches.pack(tokens, mine[widths == width], self._pass_tokens)
        ]
        return passes, int((tokens.target.lengths[pairs] + 1).sum())

    def evaluate(self, step: int) -> Evaluation:
        started = time.perf_counter()
        losses = [self._steps.loss(passes) / count for passes, count in self._sets]
        dev_loss, train_loss = self._collective.sum_numbers(losses, "evaluation")
        seconds = time.perf_counter() - started
        return Evaluation(step=step, dev_loss=dev_loss, dev_bleu=0, train_loss=train_loss, seconds=seconds)


def with_bleu(evaluation: Evaluation, job: Job, engine: Engine) -> Evaluation:
    manifest = TokenManifest.load(job.data / MANIFEST)
    metric = bleu_metric(manifest.limits.target_lang, job.tokenize)
    sources, references = dev_texts(job.data, job.train.dev_pairs)
    hypotheses = engine.hypotheses(sources)

    def bleu(rows: Iterable[int]) -> float:
        own, wanted = zip(*((hypotheses[row], references[row]) for row in rows), strict=True)
        return float(metric.corpus_score(own, [wanted]).score)

    owners = np.repeat(list(manifest.dev_sets), list(manifest.dev_sets.values()))
    owners = owners[evenly_spaced(len(owners), job.train.dev_pairs)]
    by_set = {name: bleu(np.flatnonzero(owners == name)) for name in manifest.dev_sets if name in owners}
    return evaluation.model_copy(update={"dev_bleu": bleu(range(len(sources))), "by_set": by_set})
