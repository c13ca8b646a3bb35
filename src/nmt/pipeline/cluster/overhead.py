"""What a step costs beside its computing, and what that leaves of eight H100s."""

import statistics
from dataclasses import dataclass

from nmt.engine.model.architecture import parameter_count
from nmt.engine.model.settings import Model
from nmt.pipeline.cluster.launcher import trial
from nmt.pipeline.cluster.workers import rank_layout
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.project.presets import load_preset
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.strategies.horovod import ring_bytes

# With these, a step is all overhead.
NO_MODEL = Model(encoder_layers=1, decoder_layers=1, width=8, feed_forward=8, heads=1, dropout=0)
NO_BATCH = Train(batch_tokens=32, max_steps=400, checkpoint_every=400, learning_rate=1e-4)
GPUS = 8
# Target tokens a second of a pass alone on one H100, in bfloat16. docs/performance.md has the method.
H100_PASSES = {"wmt14-base": 721_000, "wmt14-big": 300_000}
# These two are assumed: NVLink's rate in a large all-reduce, and what Adam's seven reads and writes get of the memory.
LINK_BYTES_PER_SECOND, MEMORY_BYTES_PER_SECOND, UPDATE_BYTES = 350e9, 2.5e12, 28


def step_overhead(project: Project, job: Job, ranks: int) -> float:
    """The median seconds of a real step on that many ranks."""
    cluster = job.cluster.model_copy(update={"workers": ranks})
    changes = {"model": NO_MODEL, "train": NO_BATCH, "cluster": cluster, "measures_other_model": True}
    job = job.model_copy(update=changes)
    with trial(project, job, rank_layout(project, cluster, job.train)) as group:
        return statistics.median(record.seconds for record in group.steps())


@dataclass(frozen=True)
class GpuStep:
    """A projected step of a preset, in seconds."""

    preset: str
    tokens: int
    compute: float
    transfer: float
    overhead: float

    @classmethod
    def of(cls, preset: str, overhead: float) -> "GpuStep":
        params = load_preset(preset)[0]
        tokens, parameters = params.train.batch_tokens, parameter_count(params.model, params.subwords.vocab_size)
        compute = tokens / GPUS / H100_PASSES[preset] + UPDATE_BYTES * parameters / MEMORY_BYTES_PER_SECOND
        return cls(preset, tokens, compute, ring_bytes(4 * parameters, GPUS) / LINK_BYTES_PER_SECOND, overhead)

    @property
    def seconds(self) -> float:
        """As if the host's running ahead hid none of its overhead."""
        return self.compute + self.transfer + self.overhead
