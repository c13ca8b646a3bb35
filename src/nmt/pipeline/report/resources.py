"""Where a run's time went, and what that says of its devices and its network."""

import statistics
from functools import partial
from typing import Self

import numpy as np
from pydantic import BaseModel

from nmt.pipeline.report.learning import MIN_POINTS
from nmt.pipeline.report.run import Run
from nmt.pipeline.report.verdict import Verdict
from nmt.pipeline.telemetry.usage import Attempt, bytes_per_update
from nmt.system.units import duration, size, speed

BUSY_SHARE = 0.7
BOTTLENECK_SHARE = 0.25
WAITING, STARTING = "waiting for a slower rank", "starting, compiling and stopping"
SCORING = ("evaluation", "checkpoints")
HINTS = {
    "input": "Raise train.batch_tokens, and keep data/ on a local disk.",
    WAITING: "Leave out the slowest host, or set train.strategy to parameter-server.",
    "transfer": "Raise train.batch_tokens, or use fewer workers.",
    "evaluation": "Set train.dev_pairs, so that each checkpoint is scored on fewer pairs.",
    "checkpoints": "Raise train.checkpoint_every, or use a faster disk.",
    STARTING: "Nothing to change: that takes as long in any run, and this one was short.",
}


class StepFigures(BaseModel):
    """Of the longest attempt. Its first step, which compiles, is left out."""

    steps: int
    mean_seconds: float
    median_seconds: float
    p95_seconds: float
    source_tokens_per_second: float
    target_tokens_per_second: float
    seconds: dict[str, float]
    """By phase. Together they are the attempt's real time."""
    gradient_bytes: int
    bytes_per_step: float
    """What rank 0 sent. With a parameter server, what the workers pushed and pulled."""
    mean_staleness: float
    most_staleness: float

    @classmethod
    def of(cls, run: Run, attempt: Attempt) -> Self | None:
        end = attempt.first_step - 1 + run.usage.surviving_steps(attempt)
        records = run.history[attempt.first_step : end]
        if not records:
            return None
        times = [record.seconds for record in records]
        total = dict(zip(records[0]._fields, np.sum(records, axis=0).tolist(), strict=True))
        evaluations = [each.seconds for each in run.state.evaluations if attempt.first_step <= each.step <= end]
        seconds = {
            "compute": total["compute"] + total["update"],
            "input": total["input"],
            WAITING: total["wait"],
            "transfer": total["transfer"],
            "evaluation": sum(evaluations),
            "checkpoints": attempt.save_seconds,
        }
        return cls(
            steps=len(records),
            mean_seconds=statistics.fmean(times),
            median_seconds=statistics.median(times),
            p95_seconds=float(np.quantile(times, 0.95)),
            source_tokens_per_second=total["source_tokens"] / sum(times),
            target_tokens_per_second=total["target_tokens"] / sum(times),
            seconds=seconds | {STARTING: max(0.0, attempt.launcher.real - sum(seconds.values()))},
            gradient_bytes=run.state.train.gradient_bytes(run.tokens.trained_parameters or run.parameters),
            bytes_per_step=bytes_per_update(attempt.ranks, attempt.steps, total["sent_bytes"] / len(records)),
            mean_staleness=total["staleness"] / len(records),
            most_staleness=max(record.staleness for record in records),
        )

    def shares(self) -> dict[str, float]:
        return {phase: seconds / sum(self.seconds.values()) for phase, seconds in self.seconds.items()}


def _unknown(question: str) -> Verdict:
    return Verdict.unknown(question, "steps", "The first step compiles, so it takes at least two.", "")


def devices_busy(attempt: Attempt | None, figures: StepFigures | None, evaluations: int) -> Verdict:
    question = "Were the devices busy?"
    if attempt is None or figures is None:
        return _unknown(question)
    shares, ranks = figures.shares(), [rank for rank in attempt.ranks if rank.computes]
    gpus = [rank.reading.gpu_share for rank in ranks if rank.reading.gpu_share is not None]
    cpus = [rank.reading.busy_cores / rank.hardware.cores for rank in ranks if rank.reading.busy_cores is not None]
    used, kind = statistics.fmean(gpus or cpus or [shares["compute"]]), "GPUs" if gpus else "cores"
    worst = max(HINTS, key=shares.__getitem__)
    evidence = (
        f"The workers used {used:.0%} of their {kind}. Computing took {shares['compute']:.0%} of training, and the "
        f"next largest part, {worst}, took {shares[worst]:.0%}."
    )
    idlest = max(ranks, key=lambda rank: rank.reading.wait_share or 0)
    idle = idlest.reading.wait_share or 0
    if idle > max(shares[worst], BOTTLENECK_SHARE):  # rank 0, whose clock the shares are from, may be the slow one
        worst, shares[WAITING] = WAITING, idle
        evidence += f" Rank {idlest.rank} spent {idle:.0%} of its steps {WAITING}."
    busy = min(used, shares["compute"], 1 - idle) >= BUSY_SHARE
    hint = HINTS[STARTING if worst in SCORING and evaluations <= MIN_POINTS else worst]
    if shares[worst] < 0.1 or (worst == WAITING and len({rank.host for rank in ranks}) == 1):
        hint = "Raise train.pass_tokens." if gpus else "Stop other programs, or raise train.batch_tokens."
    return Verdict(
        question=question,
        answer=busy,
        tone="good" if busy else "warning",
        headline="Yes." if busy else "Only in part.",
        evidence=evidence,
        advice="Only more or faster devices would speed it up much." if busy else hint,
    )


def network_bottleneck(attempt: Attempt | None, figures: StepFigures | None) -> Verdict:
    question = "Was the network the bottleneck?"
    if attempt is None or figures is None:
        return _unknown(question)
    verdict = partial(Verdict, question=question, answer=False, tone="good", advice="Nothing to change.")
    if len(attempt.ranks) == 1:
        return verdict(headline="No.", evidence="One worker trained, so no gradient was sent.")
    transfer, wait = (figures.seconds[phase] / figures.steps for phase in ("transfer", WAITING))
    hosts = len({rank.host for rank in attempt.ranks})
    # With overlap, some of the bytes moved while the ranks computed.
    has_gpus = any(rank.reading.gpu_share is not None for rank in attempt.ranks)
    bound = "no more than " if attempt.cluster.overlaps_on(hosts, has_gpus) else ""
    evidence = (
        f"Transfer took {duration(transfer)} of a {duration(figures.mean_seconds)} step, and waiting for a slower rank "
        f"{duration(wait)}. A step moved {size(figures.bytes_per_step)} for a gradient of "
        f"{size(figures.gradient_bytes)}, at {bound}{speed(figures.bytes_per_step / transfer)} while it transferred."
    )
    if hosts == 1:
        return verdict(headline="No, all ranks were on one machine.", evidence=evidence)
    stated = min((rank.hardware.link_mbits for rank in attempt.ranks if rank.hardware.link_mbits), default=None)
    evidence += f" The slowest interface states {stated:,} Mbit/s." if stated else " No interface states its speed."
    share = transfer / figures.mean_seconds
    if share < BOTTLENECK_SHARE:
        return verdict(headline=f"No, it took {share:.0%} of a step.", evidence=evidence)
    advice = "Raise train.batch_tokens, set train.compression to fp16, or use a faster link."
    if stated and figures.bytes_per_step / transfer * 8e-6 < stated / 4:
        advice += " The link gave far less than it states: look for a limit or for latency between the hosts."
    return verdict(
        answer=True, tone="warning", headline=f"Yes, it took {share:.0%} of a step.", evidence=evidence, advice=advice
    )
