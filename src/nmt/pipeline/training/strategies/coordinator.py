"""Asynchronous training on TensorFlow's ParameterServerStrategy.

Each step's whole batch goes to whichever worker is free. That worker pulls the weights and pushes its gradient,
and the server applies it at once. Workers run no Python of ours, so the coordinator packs the rows, with
places in the workers' own copy of the corpus instead of token ids.
"""

import math
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from threading import Event as Flag
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from nmt.pipeline.corpus.tokens import SIDES, Integers, Tokens
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.training import batches, devices
from nmt.pipeline.training.batches import Rows
from nmt.pipeline.training.job import Job, frozen_weights
from nmt.pipeline.training.network.transformer import Transformer
from nmt.pipeline.training.schedule import learning_rate
from nmt.pipeline.training.steps import Steps
from nmt.pipeline.training.updater import Update, Updater
from nmt.system.errors import NmtError

SERVER = "/job:ps/replica:0/task:0/device:CPU:0"


class Answer(NamedTuple):
    """What a worker answers. Seconds are of its whole turn, of its computing, and of the server's applying."""

    loss: Any
    applied: Any
    staleness: Any
    turn: Any
    compute: Any
    apply: Any


class _Places:
    """Stands in for one side's ids, and gives their places in the workers' table."""

    def __init__(self, first: int) -> None:
        self._first = first

    def __getitem__(self, index: Integers) -> Integers:
        return index + self._first


class Coordinator(Updater):
    """`self.steps` is a local copy, for evaluating and saving."""

    def __init__(self, job: Job) -> None:
        self._gpus = int(devices.gpu_capability() is not None)
        resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
            tf.train.ClusterSpec(job.addresses),
            task_type="chief",
            task_id=0,
            rpc_layer="grpc",
            num_accelerators={"GPU": self._gpus},
        )
        self._strategy = tf.distribute.ParameterServerStrategy(resolver)
        super().__init__(job)
        self.tokens = self.feed.tokens
        if len(self.tokens.source.ids) + len(self.tokens.target.ids) >= 2**31 - self.vocab_size:
            raise NmtError("The parameter server takes at most 2 billion tokens. Set train.strategy to horovod.")
        weights = self.steps.transformer.arrays()
        with self._strategy.scope():
            self._served = Steps(Transformer(job.model, weights, self.precision, frozen_weights(job)), job.train)
            self._updates = tf.Variable(0, dtype=tf.int64)
        if job.resume_step:
            for name, variable in self.steps.optimizer.state.items():
                self._served.optimizer.state[name].assign(variable.read_value())
        self._cluster = tf.distribute.coordinator.ClusterCoordinator(self._strategy)
        self._tables = iter(self._cluster.create_per_worker_dataset(self._table))
        self._turn = tf.function(self._trace_turn, autograph=False)
        self._workers = len(job.addresses["worker"])
        self._listeners = ThreadPoolExecutor(self._workers + 1)
        self._pending: set[Future[tuple[StepRecord, bool]]] = set()
        self._scheduled = job.resume_step
        self._clock: float | None = None

    def _table(self) -> tf.data.Dataset:
        """Each id at its own place, then all source ids, then all target ids. A worker runs in its data folder."""
        dtype = tf.as_dtype(self.tokens.source.ids.dtype)
        sides = [
            tf.io.decode_raw(tf.io.read_file(f"train.{side}.ids"), tf.uint16 if dtype.size == 2 else tf.int32)
            for side in SIDES
        ]
        return tf.data.Dataset.from_tensors(
            tf.concat([tf.constant(np.arange(self.vocab_size), sides[0].dtype), *sides], 0)
        ).repeat()

    def _trace_turn(self, tables: Iterator[tf.Tensor], places: Rows, keys: tf.Tensor, numbers: tf.Tensor) -> Answer:
        """The arrays come serialised, so that one trace serves all shapes."""
        fields = [tf.ensure_shape(tf.io.parse_tensor(each, tf.int32), [None] * 3) for each in places]
        keys = tf.ensure_shape(tf.io.parse_tensor(keys, tf.int32), [None] * 2)
        loss_scale, tokens, rate, step = tf.unstack(numbers, 4)
        table, served = next(tables), self._served
        started = tf.timestamp()
        pulled_at = self._updates.read_value()
        weights = {name: tf.identity(value) for name, value in served.transformer.read().items()}
        with tf.control_dependencies(list(weights.values())):
            pulled = tf.timestamp()

        def one_pass(index: tf.Tensor, loss: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, ...]:
            rows = Rows(*(each[index] for each in fields))
            with tf.device("/device:CPU:0"):
                ids = {
                    name: tf.cast(tf.gather(table, getattr(rows, name)), tf.int32)
                    for name in ("source", "target", "labels")
                }
            own, gradient = served.trace_pass(weights, rows._replace(**ids), keys[index], loss_scale / tokens)
            return index + 1, loss + own, total + served.trace_flattened(gradient)

        with tf.device("/device:GPU:0" if self._gpus else "/device:CPU:0"):
            # The count starts from the time, or the executor could run the loop first and read the clock after it.
            first = tf.cast(pulled < 0, tf.int32), tf.constant(0.0), tf.zeros(served.size)
            _, loss, gradient = tf.while_loop(
                lambda index, *_: index < tf.shape(keys)[0], one_pass, first, parallel_iterations=1
            )
        if self.job.train.compression == "fp16":
            gradient = tf.cast(gradient, tf.float16)
        with tf.control_dependencies([gradient]):
            computed = tf.timestamp()
        with tf.device(SERVER):
            gradient = tf.identity(tf.cast(gradient, tf.float32))
            with tf.control_dependencies([gradient]):
                arrived = tf.timestamp()
            applied = served.trace_apply(gradient, 1 / loss_scale, rate, step)
            with tf.control_dependencies([applied]):
                staleness = self._updates.assign_add(1, use_locking=True) - 1 - pulled_at
                applying = tf.timestamp() - arrived
        with tf.control_dependencies([applying]):
            turn = tf.timestamp() - started
        answer = loss / tokens, applied, staleness, turn, computed - pulled, applying
        with tf.device(SERVER):  # it stays there until it is fetched, so that it outlives its worker
            return Answer(*map(tf.identity, answer))

    def _placed(self, tokens: Tokens) -> Tokens:
        """The corpus, in either direction, with places in the table for ids."""
        source, target = self.tokens.source, self.tokens.target
        firsts = {id(source): self.vocab_size, id(target): self.vocab_size + len(source.ids)}
        source, target = (replace(side, ids=_Places(firsts[id(side)])) for side in (tokens.source, tokens.target))  # type: ignore[arg-type]
        return replace(tokens, source=source, target=target)

    def _schedule(self, loss_scale: float) -> None:
        self._scheduled += 1
        step, train = self._scheduled, self.job.train
        tokens, pairs, source_tokens, target_tokens = self.feed.batch(step)
        passes = batches.pack(self._placed(tokens), batches.share(tokens, pairs, 0, 1), self.pass_tokens)
        rows, keys = zip(*self.steps.with_dropout(passes, [train.seed, step, 0]), strict=True)
        rate = learning_rate(train, step)
        numbers = np.array([loss_scale, target_tokens, rate, step], np.float32)
        arrays = Rows(*map(tf.io.serialize_tensor, batches.stacked(rows))), tf.io.serialize_tensor(np.stack(keys))
        answer = self._cluster.schedule(self._turn, (self._tables, *arrays, tf.constant(numbers)))

        def hear() -> tuple[StepRecord, bool]:
            if (fetched := answer.fetch()) is None:
                self._cluster.join()  # raises the cause
            update = Answer(*map(float, fetched))
            transfer = max(0.0, update.turn - update.compute - update.apply)
            phases = 0, update.compute, 0, transfer, update.apply
            record = StepRecord(update.loss, rate, source_tokens, target_tokens, *phases, 0, update.staleness)
            return record, bool(update.applied)

        self._pending.add(self._listeners.submit(hear))

    def update(self, step: int, loss_scale: float, stop: Flag) -> Update:
        """Wait for the next update. None is scheduled beyond a checkpoint, which thus holds all steps up to its own."""
        train = self.job.train
        self._clock = self._clock or time.perf_counter()
        last = min(train.max_steps, math.ceil(step / train.checkpoint_every) * train.checkpoint_every)
        # One more than there are workers, so that none waits for its next batch. It starts from one, because
        # TensorFlow can garble a request when several workers set their first turn up at the same moment.
        most = min(self._workers + 1, step - self.job.resume_step)
        while not self._pending or (len(self._pending) < most and self._scheduled < last and not stop.is_set()):
            self._schedule(loss_scale)
        done = wait(self._pending, return_when=FIRST_COMPLETED).done.pop()
        self._pending.remove(done)
        record, applied = done.result()
        # Turns overlap, so the time since the last update is shared out as this worker's turn was.
        now = time.perf_counter()
        share, self._clock = (now - self._clock) / record.seconds, now
        phases = {name: getattr(record, name) * share for name in ("compute", "transfer", "update")}
        return Update(record._replace(**phases), applied, stop.is_set() and not self._pending)

    def settle(self) -> None:
        pairs = (
            (self.steps.transformer.weights, self._served.transformer.weights),
            (self.steps.optimizer.state, self._served.optimizer.state),
        )
        for own, served in pairs:
            for name in own:
                own[name].assign(served[name].read_value())
        self._clock = None
