"""Asynchronous training on TensorFlow's ParameterServerStrategy.

Each step's whole batch goes to whichever worker is free. That worker pulls the weights and pushes its gradient,
and the server applies it at once. Workers run no Python of ours, so the coordinator packs the rows, with
places in the workers' own copy of the corpus instead of token ids.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from nmt.pipeline.corpus.tokens import SIDES, Integers, Tokens
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.training import batches, devices
from nmt.pipeline.training.batches import Rows
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.loss_scale import LossScale
from nmt.pipeline.training.steps import Numbers, Outcome, Steps
from nmt.pipeline.training.updater import Update, Updater
from nmt.system.errors import NmtError

SERVER = "/job:ps/replica:0/task:0/device:CPU:0"


class Answer(NamedTuple):
    """What a worker answers. Seconds are of its whole turn, of its computing, and of the server's applying."""

    outcome: Any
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
            self._served = Steps(self.transformer_with(weights), job.train)
            self._updates = tf.Variable(0, dtype=tf.int64)
        if job.resume_step:
            for name, variable in self.steps.optimizer.state.items():
                self._served.optimizer.state[name].assign(variable.read_value())
        self._cluster = tf.distribute.coordinator.ClusterCoordinator(self._strategy)
        self._tables = iter(self._cluster.create_per_worker_dataset(self._table))
        self._turn = tf.function(self._trace_turn, autograph=False)
        self._workers = len(job.addresses["worker"])
        self._listeners = ThreadPoolExecutor(self._workers + 1)
        self._pending: set[Future[Update]] = set()
        self._scheduled = job.resume_step

    @property
    def loss_scale(self) -> LossScale:
        return self._served.loss_scale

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

    def _trace_turn(self, tables: Iterator[tf.Tensor], places: Rows, keys: tf.Tensor, sent: tf.Tensor) -> Answer:
        """The arrays come serialised, so that one trace serves all shapes."""
        fields = [tf.ensure_shape(tf.io.parse_tensor(each, tf.int32), [None] * 3) for each in places]
        keys = tf.ensure_shape(tf.io.parse_tensor(keys, tf.int32), [None] * 2)
        table, served, numbers = next(tables), self._served, Numbers.received(sent)
        started = tf.timestamp()
        pulled_at, loss_scale = self._updates.read_value(), served.loss_scale.value.read_value()
        weights = {name: tf.identity(value) for name, value in served.transformer.read().items()}
        with tf.control_dependencies(list(weights.values())):
            pulled = tf.timestamp()

        def one_pass(index: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, ...]:
            rows = Rows(*(each[index] for each in fields))
            with tf.device("/device:CPU:0"):
                ids = {
                    name: tf.cast(tf.gather(table, getattr(rows, name)), tf.int32)
                    for name in ("source", "target", "labels")
                }
            gradients = served.trace_gradients(weights, rows._replace(**ids), keys[index], numbers, loss_scale)
            return index + 1, total + served.trace_parcel(*gradients)

        with tf.device("/device:GPU:0" if self._gpus else "/device:CPU:0"):
            # The count starts from the time, or the executor could run the loop first and read the clock after it.
            first = tf.cast(pulled < 0, tf.int32), tf.zeros(served.parcel.shape)
            _, gradient = tf.while_loop(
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
            outcome = served.trace_apply(gradient, numbers, loss_scale)
            with tf.control_dependencies([outcome]):
                staleness = self._updates.assign_add(1, use_locking=True) - 1 - pulled_at
                applying = tf.timestamp() - arrived
        with tf.control_dependencies([applying]):
            turn = tf.timestamp() - started
        answer = outcome, staleness, turn, computed - pulled, applying
        with tf.device(SERVER):  # it stays there until it is fetched, so that it outlives its worker
            return Answer(*map(tf.identity, answer))

    def _placed(self, tokens: Tokens) -> Tokens:
        """The corpus, in either direction, with places in the table for ids."""
        source, target = self.tokens.source, self.tokens.target
        firsts = {id(source): self.vocab_size, id(target): self.vocab_size + len(source.ids)}
        source, target = (replace(side, ids=_Places(firsts[id(side)])) for side in (tokens.source, tokens.target))  # type: ignore[arg-type]
        return replace(tokens, source=source, target=target)

    def _schedule(self) -> None:
        self._scheduled += 1
        step, train = self._scheduled, self.job.train
        tokens, pairs, source_tokens, target_tokens = self.feed.batch(step)
        passes = batches.pack(self._placed(tokens), batches.share(tokens, pairs, 0, 1), self.pass_tokens)
        rows, keys = zip(*self.steps.with_dropout(passes, [train.seed, step, 0]), strict=True)
        numbers = Numbers.at(train, step, target_tokens)
        arrays = Rows(*map(tf.io.serialize_tensor, batches.stacked(rows))), tf.io.serialize_tensor(np.stack(keys))
        answer = self._cluster.schedule(self._turn, (self._tables, *arrays, numbers.sent()))

        def hear() -> Update:
            if (fetched := answer.fetch()) is None:
                self._cluster.join()  # raises the cause
            update = Answer(Outcome(*map(float, fetched[0])), *map(float, fetched[1:]))
            transfer = max(0.0, update.turn - update.compute - update.apply)
            phases = 0, update.compute, 0, transfer, update.apply
            sizes = source_tokens, target_tokens
            return Update(
                StepRecord(update.outcome.loss, numbers.rate, *sizes, *phases, 0, update.staleness), update.outcome
            )

        self._pending.add(self._listeners.submit(hear))

    def updates(self, steps: range, wants_to_stop: Callable[[], bool]) -> Iterator[Update]:
        """As they arrive. None is scheduled beyond `steps`, so a checkpoint has all steps up to its own."""
        clock = time.perf_counter()
        for step in steps:
            # One more than there are workers, so that none waits for its next batch. It starts from one, because
            # TensorFlow can garble a request when several workers set their first turn up at the same moment.
            most = 1 if wants_to_stop() else min(self._workers + 1, step - self.job.resume_step)
            while len(self._pending) < most and self._scheduled < steps[-1]:
                self._schedule()
            done = wait(self._pending, return_when=FIRST_COMPLETED).done.pop()
            self._pending.remove(done)
            record, outcome = done.result()
            # Turns overlap, so the time since the last update is shared out as this worker's turn was.
            before, clock = clock, time.perf_counter()
            share = (clock - before) / record.seconds
            phases = {name: getattr(record, name) * share for name in ("compute", "transfer", "update")}
            stops = wants_to_stop() and not self._pending
            yield Update(record._replace(**phases), outcome._replace(stops=stops))
            if stops:
                return

    def settle(self) -> None:
        pairs = (
            (self.steps.transformer.weights, self._served.transformer.weights),
            (self.steps.optimizer.state, self._served.optimizer.state),
        )
        for own, served in pairs:
            for name in own:
                own[name].assign(served[name].read_value())
