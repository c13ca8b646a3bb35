"""How fast a job trains here, from a few real steps."""

import statistics
import time

from nmt.pipeline.cluster.launcher import trial
from nmt.pipeline.cluster.workers import rank_layout, slurm_gpus
from nmt.pipeline.corpus.tokens import TokenManifest
from nmt.pipeline.project.layout import Project
from nmt.pipeline.training import batches
from nmt.pipeline.training.feed import Feed
from nmt.pipeline.training.job import Job
from nmt.system import cuda
from nmt.system.storage import MANIFEST

MAX_BATCH_TOKENS = 4096
USUAL_GPU_BYTES = 16 * 10**9  # it may be on another host, and nearly any takes such a batch in one pass
MIN_STEADY_STEPS, MIN_STEADY_SECONDS, MAX_STEPS = 6, 6, 60


def time_steps(project: Project, job: Job) -> tuple[float, float]:
    """The seconds for starting and compiling, and those for each target token after that."""
    short = job.train.model_copy(update={"max_steps": MAX_STEPS, "checkpoint_every": MAX_STEPS})
    job = job.model_copy(update={"train": short})
    layout = rank_layout(project, job.cluster, job.train)
    shapes = _shapes(job, sum(slots.ranks for slots in layout))
    started, first, compiling, steady, tokens = time.monotonic(), 0.0, [], [], 0.0
    with trial(project, job, layout) as group:
        for index, record in enumerate(group.steps()):
            if not index:
                first = time.monotonic() - started
            elif shapes[index] - set().union(*shapes[:index]):
                compiling.append(record.seconds)
            else:
                steady.append(record.seconds)
                tokens += record.target_tokens
            if len(steady) >= MIN_STEADY_STEPS and sum(steady) >= MIN_STEADY_SECONDS:
                break
    later = sum(bool(each - set().union(*shapes[:index])) for index, each in enumerate(shapes))
    # Evaluation compiles a few shapes of its own.
    compile_seconds = max(0.0, statistics.fmean(compiling) - statistics.fmean(steady)) if compiling else first / 10
    return 1.3 * first + (later + 2) * compile_seconds, sum(steady) / tokens


def _shapes(job: Job, ranks: int) -> list[set[tuple[int, ...]]]:
    """For each of the first steps, the ranks with the shapes of their passes. A new one has to be compiled."""
    on_gpu = slurm_gpus(job.cluster) or cuda.training_gpus(job.cluster.device)
    size = job.pass_tokens(TokenManifest.load(job.data / MANIFEST).vocab_size, USUAL_GPU_BYTES if on_gpu else None)
    row_multiple = batches.GPU_ROW_MULTIPLE if on_gpu else 1
    return [
        {
            (rank, *rows.target.shape)
            for rank in range(ranks)
            for rows in batches.pack(tokens, batches.share(tokens, pairs, rank, ranks), size, row_multiple)
        }
        for tokens, pairs, *_ in map(Feed(job).batch, range(1, 5 * MAX_STEPS))
    ]
