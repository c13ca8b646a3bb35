"""Dev loss and dev BLEU at a checkpoint. Every rank takes a share, so none waits."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from nmt.engine.metrics.scoring import bleu_counts, bleu_from_counts, bleu_metric
from nmt.engine.model.settings import Decode
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.tokens import Integers, TokenManifest, Tokens, dev_texts, evenly_spaced
from nmt.pipeline.telemetry.records import Evaluation
from nmt.pipeline.training import batches
from nmt.pipeline.training.collective import Collective
from nmt.pipeline.training.devices import gpu_capability
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.steps import Steps
from nmt.system.storage import MANIFEST, PARTIAL

TRAIN_SAMPLE_PAIRS = 1000  # or the size of the dev set, if that is smaller


class Validation:
    def __init__(self, job: Job, train: Tokens, steps: Steps, collective: Collective, pass_tokens: int) -> None:
        self._job, self._steps, self._collective, self._pass_tokens = job, steps, collective, pass_tokens
        self._metric = bleu_metric(TokenManifest.load(job.data / MANIFEST).limits.target_lang, job.tokenize)
        self._sources, self._references = (
            lines[job.rank :: job.ranks] for lines in dev_texts(job.data, job.train.dev_pairs)
        )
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
        with tempfile.TemporaryDirectory(PARTIAL, ".model-", self._job.checkpoints) as folder:
            self._job.export(Path(folder), self._steps.transformer.arrays(), Decode(beam_size=1))
            engine = Engine.load(Path(folder), "auto" if gpu_capability() else "cpu")
            hypotheses = replace(engine, retries=False).hypotheses(self._sources)
        counts = bleu_counts(self._metric, hypotheses, self._references)
        dev_loss, train_loss, *totals = self._collective.sum_numbers([*losses, *counts], "evaluation")
        return Evaluation(
            step=step,
            dev_loss=dev_loss,
            dev_bleu=bleu_from_counts([round(total) for total in totals]),
            train_loss=train_loss,
            seconds=time.perf_counter() - started,
        )
