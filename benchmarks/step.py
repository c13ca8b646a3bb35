"""What a training step costs beside its computing, and the time to pack a rank's share of a large batch.

`overhead` trains a model of almost no size for 400 steps, and takes the median step. One and two ranks alternate.
"""

import statistics
import time
from functools import partial

from harness import in_turn, make_project, measure, real_pool, run_parts, spread

from nmt.pipeline.cluster.overhead import GPUS, H100_PASSES, GpuStep, step_overhead
from nmt.pipeline.corpus.tokens import Tokens
from nmt.pipeline.project.layout import Project
from nmt.pipeline.training import batches
from nmt.pipeline.training.job import Job

BATCH_TOKENS, PASS_TOKENS, ROW_MULTIPLE = 25_000, 32_768, 8


def overhead() -> None:
    # A batch holds at least the longest pair, so only short pairs give batches of 32 tokens.
    project = Project(make_project("step-overhead", "sample", subwords={"max_length": 31}))
    measure("dvc", "repro", "tokenize", cwd=project.root)
    job = Job.of(project, project.params())
    seconds = in_turn({f"{ranks}": partial(step_overhead, project, job, ranks) for ranks in (1, 2)})
    for ranks, each in seconds.items():
        print(f"{ranks} rank(s): {spread((1000 * one for one in each), '.1f')} ms")
    for step in (GpuStep.of(preset, statistics.median(seconds["2"])) for preset in H100_PASSES):
        print(f"{step.preset} on {GPUS} H100s, projected: {1000 * step.seconds:.1f} ms a step")


def packing() -> None:
    project = Project(
        make_project("step-packing", "wmt14-base", data=real_pool(), clean={"drop_wrong_language": False})
    )
    measure("dvc", "repro", "tokenize", cwd=project.root)
    tokens = Tokens.open(project.tokenized, "train")
    plan = batches.Batches(tokens, BATCH_TOKENS, 1)

    def milliseconds(step: int) -> float:
        started = time.perf_counter()
        list(batches.pack(tokens, batches.share(tokens, plan.pairs(step), 0, GPUS), PASS_TOKENS, ROW_MULTIPLE))
        return 1000 * (time.perf_counter() - started)

    plan.pairs(1)  # an epoch is planned once
    print(
        f"An eighth of {BATCH_TOKENS:,} tokens: {spread(map(milliseconds, range(1, plan.steps_per_epoch)), '.2f')} ms"
    )


PARTS = {"overhead": overhead, "packing": packing}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
