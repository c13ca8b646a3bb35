"""Two Horovod ranks against two workers that exchange nothing.

All train the `multi30k` preset with 2,048 tokens for each worker. The independent workers run side by side, on a core
each, so they share the machine's caches and memory as the ranks do. A rate is the median over stretches of steps.
"""

from functools import partial
from operator import truediv

from harness import (
    WORK,
    change,
    each_on_one_core,
    hardware,
    in_turn,
    make_project,
    median_rate,
    spread,
    tokenize_for_timing,
    train_anew,
)

WORKER_TOKENS, SKIPPED_STEPS, TIMED_STEPS, STRETCH = 2048, 20, 60, 10
ALONE = ["alone-1", "alone-2"]


def prepare(name: str, workers: int) -> None:
    train = {"max_steps": SKIPPED_STEPS + TIMED_STEPS, "batch_tokens": workers * WORKER_TOKENS}
    tokenize_for_timing(make_project(name, "multi30k", train=train, cluster={"workers": workers}))


def rate(name: str) -> float:
    _, steps = train_anew(WORK / name)
    return median_rate(steps[SKIPPED_STEPS:], STRETCH)


def together(is_sharded: bool) -> float:
    change(WORK / "ranks", {"cluster.shard_optimizer": is_sharded})
    return rate("ranks")


if __name__ == "__main__":
    for name in ALONE:
        prepare(name, 1)
    prepare("ranks", 2)
    rounds = in_turn(
        {
            "independent": lambda: sum(each_on_one_core(rate, ALONE)),
            "two ranks": partial(together, False),
            "two sharded ranks": partial(together, True),
        }
    )
    print(hardware())
    for name, rates in rounds.items():
        shares = map(truediv, rates, rounds["independent"])
        print(f"  {name:<18} {spread(rates, ',.0f')} tokens/s, {spread(shares, '.0%')} of the independent workers")
