"""What the launcher tells a rank, in lines on the rank's standard input.

The first line in is the job. After it, `stop` asks for a checkpoint and an exit, and an empty line shows
that the launcher lives. The end of the input ends the rank at once. A process that does not run
the loop is told `step` after each update, and `leave` at the end.
"""

import signal
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from nmt.engine.model.adapters import FROZEN, START, read_part, whole_weights
from nmt.engine.model.architecture import Weights, initial_weights, parameter_count
from nmt.engine.model.card import ModelCard, Skills
from nmt.engine.model.settings import Decode, Model
from nmt.pipeline.corpus.alignments import AlignmentTable
from nmt.pipeline.corpus.tokens import TokenManifest
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.cluster import Cluster
from nmt.pipeline.project.params.schema import Params, Train
from nmt.system.storage import MANIFEST

HOROVOD_LOGS = "horovod"
NARROW = 32
CPU_PASS_BYTES = 800e6
MAX_PASS_TOKENS = 32768
TIME_LIMIT = signal.SIGUSR1  # as a batch system is told to send it


class Role(BaseModel, frozen=True):
    """What a process of a run does. A strategy may have other roles than that of a plain rank."""

    name: str = "rank"
    computes: bool = True
    """Whether it computes gradients, and so gets cores of its own."""
    runs_loop: bool = True
    """The others only answer requests, and hear of each step from the launcher."""
    is_replaceable: bool = False
    """Whether it can be started again while the others go on."""


class Job(BaseModel):
    model: Model
    train: Train
    tokenize: str
    data: Path
    checkpoints: Path
    kernels: Path | None = None
    """Where compiled code is kept."""
    skills: Skills = Skills()
    cluster: Cluster = Cluster()
    timing_only: bool = False
    """Take the steps, with no evaluation and no checkpoint."""
    splits_every: int = 16
    """Every so many steps, one waits after each of its phases, which shows where a step's time goes."""
    measures_other_model: bool = False
    """Leave the weights of a warm start aside, since `model` may have another shape."""
    resume_step: int = 0
    role: Role = Role()
    rank: int = 0
    ranks: int = 1
    overlaps: bool = False
    shards: bool = False
    local_rank: int = 0
    gpus: int = 0
    """How many its host was counted for. With any, the rank must not fall back to the CPU."""
    sums_on_gpu: bool = False
    """Whether every rank has a GPU to itself, as NCCL demands."""
    core_shares: int = 1
    """Into how many shares the host's cores are cut. The rank takes one."""
    interface: str = ""
    network_holder: int = 0
    """A process on its host whose private network the rank joins."""
    addresses: dict[str, list[str]] = {}
    """Where the processes of a strategy with servers listen."""
    environment: dict[str, str] = {}

    @classmethod
    def of(cls, project: Project, params: Params) -> Self:
        train = params.train
        if params.data.has_finish:
            train = train.model_copy(update={"patience": None})  # or the run might stop before its finish
        return cls(
            model=params.model,
            train=train,
            tokenize=params.score.tokenize,
            data=project.tokenized,
            checkpoints=project.runs,
            kernels=project.kernels.resolve(),
            skills=Skills.taught(params.engine),
            cluster=params.cluster,
        )

    def export(self, folder: Path, weights: Weights, decode: Decode) -> None:
        """Write a model folder for weights of this job."""
        from nmt.engine.model.export import export_model  # a rank is pinned before it loads CTranslate2

        manifest = TokenManifest.load(self.data / MANIFEST)
        skills = manifest.skills(self.skills)
        card = ModelCard(text=manifest.limits, model=self.model, decode=decode, vocab_size=0, steps=[], engine=skills)
        export_model(folder, whole_weights(weights, self.data), self.data, card)

    def trained_parameters(self) -> int:
        manifest = TokenManifest.load(self.data / MANIFEST)
        is_given = manifest.trained_parameters and not self.measures_other_model
        return manifest.trained_parameters if is_given else parameter_count(self.model, manifest.vocab_size)

    def pass_tokens(self, vocab_size: int, gpu_bytes: int | None) -> int:
        """A CPU is fastest with passes that its caches nearly hold. A GPU gets what fits in half of its memory."""
        if self.train.pass_tokens != "auto":
            return self.train.pass_tokens
        model = self.model
        layers = model.encoder_layers + model.decoder_layers
        bytes_per_token = 4 * (3 * vocab_size + layers * (20 * model.width + 2 * model.feed_forward))
        whole = parameter_count(model, vocab_size)
        # Frozen weights have no gradients and no optimizer state.
        spared = 16 * max(0, whole - self.trained_parameters())
        budget = spared + (CPU_PASS_BYTES if gpu_bytes is None else gpu_bytes / 2 - 20 * whole)
        return max(256, min(MAX_PASS_TOKENS, int(budget / bytes_per_token) // 256 * 256))

    @property
    def is_narrow(self) -> bool:
        """Whether the matrix products are so small that on a CPU too, a step is mostly the calls around them."""
        return self.model.width <= NARROW

    @property
    def title(self) -> str:
        return f"{self.role.name} {self.rank}" if self.role.computes else self.role.name


def first_weights(job: Job) -> Weights:
    if not job.measures_other_model and (start := read_part(job.data, START)):
        return start
    return initial_weights(job.model, TokenManifest.load(job.data / MANIFEST).vocab_size, job.train.seed)


def frozen_weights(job: Job) -> Weights:
    return {} if job.measures_other_model else read_part(job.data, FROZEN)


def alignment_table(job: Job) -> AlignmentTable | None:
    return AlignmentTable.load(job.data) if job.model.guided_alignment else None
