"""Measuring how a step's time splits as workers are added, and projecting that to other networks."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nmt.engine.model.settings import Model
from nmt.pipeline.cluster import hosts
from nmt.pipeline.cluster.launcher import trial
from nmt.pipeline.cluster.workers import Slots, rank_layout
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.telemetry.usage import bytes_per_update
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.strategies import STRATEGIES, strategy_of
from nmt.pipeline.training.strategies.horovod import ring_bytes
from nmt.pipeline.training.strategies.parameter_server import SERVER
from nmt.system.errors import NmtError
from nmt.system.progress import Progress, say
from nmt.system.storage import MANIFEST
from nmt.system.units import counted

WARM_UP_STEPS = 3
PROJECTED_WORKERS = (4, 8, 16, 32, 64, 128)
PROJECTED_GBITS = (1.0, 10.0, 100.0)
WIRE_BYTES_PER_BYTE = 1514 / 1448  # Ethernet, IP and TCP headers on a full frame
SIZES: dict[str, dict[str, int]] = {
    "tiny": {},
    "small": {"width": 256, "feed_forward": 1024},
    "base": {"encoder_layers": 6, "decoder_layers": 6, "width": 512, "feed_forward": 2048, "heads": 8},
    "big": {"encoder_layers": 6, "decoder_layers": 6, "width": 1024, "feed_forward": 4096, "heads": 16},
}


@dataclass(frozen=True)
class Measurement:
    """A round, in which every worker takes one batch: Horovod makes one update of it, a server one for each worker.

    Seconds are rank 0's or a mean worker's, over the steps in which no new batch shape was compiled.
    """

    model: str
    workers: int
    whole_host: bool
    """One process with all of a host's cores, instead of one worker's share of them."""
    gradient_bytes: int
    step_tokens: float
    compute: float
    wait: float
    transfer: float
    sent_bytes: float
    """For each update: what rank 0 sent, or what a worker pushed and pulled."""
    strategy: str = "horovod"
    server_seconds: float = 0
    """The server's CPU time for each update."""
    weight_bytes: int = 0
    """What a worker pulls. Unlike the gradient, it is never compressed."""

    @property
    def updates_per_second(self) -> float:
        return STRATEGIES[self.strategy].updates_per_round(self.workers) / self.seconds

    @property
    def is_synchronous(self) -> bool:
        return STRATEGIES[self.strategy].is_synchronous

    def saturating_workers(self, gbits: float) -> float:
        """How many such workers keep a server's core or its link fully busy."""
        on_the_wire = self.weight_bytes * 8 * WIRE_BYTES_PER_BYTE / (gbits * 1e9)
        return (self.compute + max(self.transfer, 2 * on_the_wire)) / max(self.server_seconds, on_the_wire)

    @property
    def seconds(self) -> float:
        return self.compute + self.wait + self.transfer

    @property
    def tokens_per_second(self) -> float:
        return self.step_tokens / self.seconds

    @property
    def formula_bytes(self) -> float:
        return STRATEGIES[self.strategy].expected_bytes(self.weight_bytes, self.gradient_bytes, self.workers)


@dataclass(frozen=True)
class Projection:
    model: str
    workers: int
    gbits: float
    transfer: float
    tokens_per_second: float


def layouts(project: Project, job: Job, counts: list[int]) -> Iterator[tuple[list[Slots], bool]]:
    """For each count, ranks with the same share of cores as at the largest; then the single process with all."""
    largest = rank_layout(project, job.cluster.model_copy(update={"workers": max(counts)}), job.train)
    for count in sorted({1, *counts}):
        own = rank_layout(project, job.cluster.model_copy(update={"workers": count}), job.train)
        yield [replace(slots, core_shares=full.ranks) for slots, full in zip(own, largest, strict=False)], False
    if largest[0].ranks > 1 and strategy_of(job.train).is_synchronous:
        yield [Slots(largest[0].host, 1, 1)], True


def measure(project: Project, name: str, job: Job, layout: list[Slots], whole_host: bool, steps: int) -> Measurement:
    """`job.train.batch_tokens` is the batch of one worker."""
    workers = sum(slots.ranks for slots in layout)
    strategy = job.train.strategy
    updates = STRATEGIES[strategy].updates_per_round(workers)
    skipped, total = WARM_UP_STEPS * updates, (WARM_UP_STEPS + steps) * updates
    changes = {
        "batch_tokens": job.train.batch_tokens * workers // updates,
        "max_steps": total,
        "checkpoint_every": total,
    }
    own = {"train": job.train.model_copy(update=changes), "measures_other_model": True, "splits_every": 1}
    job = job.model_copy(update=own)
    label = f"{name}, {strategy}, {counted(workers, 'worker')}{' on all cores' if whole_host else ''}"
    records = []
    say(f"Measuring {label}.")
    with trial(project, job, layout) as group, Progress(label, total, "steps") as progress:
        for record in group.steps():
            records.append(record)
            progress.advance(1)
    rounds = [StepRecord(*sums) for sums in np.reshape(records[skipped:], (steps, updates, -1)).sum(axis=1).tolist()]
    usual = statistics.median(each.seconds for each in rounds)
    # A server's updates come in bursts, so its rounds differ more, and only one that compiled stands out.
    steady = [each for each in rounds if each.seconds < usual * (1.5 if updates == 1 else 3)]
    mean = StepRecord(*np.mean(steady, axis=0).tolist())
    parameters = job.trained_parameters()
    server_cores = sum(each.reading.busy_cores or 0 for each in group.usage if each.role == SERVER.name)
    return Measurement(
        model=name,
        workers=workers,
        whole_host=whole_host,
        gradient_bytes=job.train.gradient_bytes(parameters),
        step_tokens=mean.target_tokens,
        compute=mean.input + mean.compute + mean.update,
        wait=mean.wait,
        transfer=mean.transfer,
        sent_bytes=bytes_per_update(group.usage, total, mean.sent_bytes),
        strategy=strategy,
        weight_bytes=4 * parameters,
        server_seconds=server_cores * statistics.fmean(record.seconds for record in records[1:]),
    )


def measure_all(
    project: Project,
    params: Params,
    names: list[str],
    counts: list[int],
    strategy: str | None,
    share: int | None,
    steps: int,
) -> tuple[list[Measurement], int]:
    """Measure each named model at each worker count. Also returns `share`, the tokens of one worker's batch."""
    if not (project.tokenized / MANIFEST).exists():
        raise NmtError(f"{project.tokenized} is missing. Make it with: dvc repro tokenize")
    models = {"project": params.model} | {
        name: Model(**size, dropout=params.model.dropout) for name, size in SIZES.items()
    }
    names = names or ["project", "tiny" if params.model.width > 128 else "small"]
    if unknown := [name for name in names if name not in models]:
        raise NmtError(f"--models: there is no model {unknown[0]!r}. Choose from {', '.join(models)}.")
    most = sum(slots.ranks for slots in rank_layout(project, params.cluster, params.train))
    counts = counts or [most, *(2**power for power in range(most.bit_length()))]
    share = share or max(1, params.train.batch_tokens // most)
    # The network's costs are fitted to the whole all-reduce. Overlap hides a part, and `auto` shards only on one host.
    plain = {"overlap": False, "shard_optimizer": params.cluster.shard_optimizer is True}
    cluster, measured = params.cluster.model_copy(update=plain), []
    for name in dict.fromkeys(names):
        for each in [STRATEGIES[strategy]] if strategy else STRATEGIES.values():
            train = params.train.model_copy(update={"batch_tokens": share, "strategy": each.name})
            own = {"model": models[name], "train": train, "cluster": cluster, "checkpoints": project.runs / "scale"}
            job = Job.of(project, params).model_copy(update=own)
            alone = not each.can_cooperate() and not strategy
            try:
                for slots, whole_host in layouts(project, job, [1] if alone else counts):
                    measured.append(measure(project, name, job, slots, whole_host or alone, steps))
            except hosts.ExposureError as error:
                if strategy:
                    raise
                say(f"Not measured: {error}")
    return measured, share


@dataclass(frozen=True)
class Costs:
    """An all-reduce takes `latency` for each of its 2(N-1) rounds, and `per_byte` on a link without limit."""

    latency: float
    per_byte: float

    @classmethod
    def fit(cls, measurements: list[Measurement]) -> "Costs":
        shared = [each for each in measurements if each.workers > 1 and each.is_synchronous]
        # Each row is divided by its time, so that small models count as much as large ones.
        terms = np.array(
            [[2 * (each.workers - 1) / each.transfer, each.formula_bytes / each.transfer] for each in shared]
        )
        (latency, per_byte), _, independent, _ = np.linalg.lstsq(terms, np.ones(len(shared)))
        if independent < 2 or latency < 0 or per_byte < 0:
            return cls(0.0, float(terms[:, 1].sum() / (terms[:, 1] ** 2).sum()))
        return cls(float(latency), float(per_byte))

    def transfer(self, gradient_bytes: int, workers: int, gbits: float) -> float:
        per_byte = max(self.per_byte, 8 * WIRE_BYTES_PER_BYTE / (gbits * 1e9))
        return 2 * (workers - 1) * self.latency + ring_bytes(gradient_bytes, workers) * per_byte


def projections(measurements: list[Measurement]) -> list[Projection]:
    """Each worker keeps the measured compute and wait of the largest run, and has a link of its own."""
    shared = sorted(
        (each for each in measurements if each.workers > 1 and each.is_synchronous),
        key=lambda each: each.workers,
    )
    if not shared:
        return []
    costs, found = Costs.fit(shared), []
    for run in {each.model: each for each in shared}.values():
        for gbits in PROJECTED_GBITS:
            for workers in PROJECTED_WORKERS:
                transfer = costs.transfer(run.gradient_bytes, workers, gbits)
                rate = workers * run.step_tokens / run.workers / (run.compute + run.wait + transfer)
                found.append(Projection(run.model, workers, gbits, transfer, rate))
    return found
