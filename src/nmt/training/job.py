"""What the launcher tells a rank, in lines on the rank's standard input.

The first line in is the job. After it, `stop` asks for a checkpoint and an exit, and an empty line shows
that the launcher lives. The end of the input ends the rank at once. A parameter server and its workers cannot see
the loop, so they are told `step` after each update, and `leave` at the end.
"""

import signal
from pathlib import Path

import safetensors.numpy
from pydantic import BaseModel

from nmt.corpus.tokens import START, TokenManifest
from nmt.model.architecture import Weights, initial_weights
from nmt.model.card import Skills
from nmt.model.settings import Model
from nmt.project.params.cluster import Cluster
from nmt.project.params.schema import Train
from nmt.system.storage import MANIFEST
from nmt.telemetry.usage import Role

HOROVOD_LOGS = "horovod"
TIME_LIMIT = signal.SIGUSR1  # as a batch system is told to send it


class Job(BaseModel):
    model: Model
    train: Train
    tokenize: str
    data: Path
    checkpoints: Path
    skills: Skills = Skills()
    cluster: Cluster = Cluster()
    timing_only: bool = False
    """Take the steps, with no evaluation and no checkpoint."""
    measures_other_model: bool = False
    """Leave the weights of a warm start aside, since `model` may have another shape."""
    resume_step: int = 0
    role: Role = Role.RANK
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
    """With a parameter server, where the processes of each role listen."""
    environment: dict[str, str] = {}

    @property
    def title(self) -> str:
        return f"{self.role} {self.rank}" if self.role.computes else self.role


def first_weights(job: Job) -> Weights:
    if (job.data / START).exists() and not job.measures_other_model:
        return safetensors.numpy.load_file(job.data / START)
    return initial_weights(job.model, TokenManifest.load(job.data / MANIFEST).vocab_size, job.train.seed)
