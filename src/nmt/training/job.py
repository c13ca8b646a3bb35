"""What the launcher and a rank tell each other: JSON lines on the rank's standard input and output.

The first line in is the job. After it, `stop` asks for a checkpoint and an exit, and an empty line shows
that the launcher lives. The end of the input ends the rank at once. A parameter server and its workers cannot see
the loop, so they are told `step` after each update, and `leave` at the end.
"""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nmt.params.cluster import Cluster
from nmt.params.schema import Model, Train
from nmt.training.checkpoints import StepRecord
from nmt.training.usage import Hardware, Reading, Role

SECONDS_BETWEEN_HEARTBEATS = 1
HOROVOD_LOGS = "horovod"


class Job(BaseModel):
    model: Model
    train: Train
    tokenize: str
    data: Path
    checkpoints: Path
    cluster: Cluster = Cluster()
    timing_only: bool = False
    """Take the steps, with no evaluation and no checkpoint."""
    resume_step: int = 0
    role: Role = "rank"
    rank: int = 0
    ranks: int = 1
    local_rank: int = 0
    core_shares: int = 1
    """Into how many shares the host's cores are cut. The rank takes one."""
    interface: str = ""
    addresses: dict[str, list[str]] = {}
    """With a parameter server, where the processes of each role listen."""
    environment: dict[str, str] = {}

    @property
    def title(self) -> str:
        return f"{self.role} {self.rank}" if self.role in ("rank", "worker") else self.role


class Event(BaseModel):
    kind: Literal["alive", "ready", "step", "checkpoint", "crashed", "refused", "done"]
    """`refused` is a failure that a restart would only repeat."""
    step: int = 0
    text: str = ""
    waiting: bool = False
    """Whether the rank is inside a collective, and so waits for the others."""
    record: StepRecord | None = None
    seconds: float = 0
    """How long a checkpoint took to save."""
    hardware: Hardware | None = None
    reading: Reading | None = None
