"""What the launcher tells a rank, in lines on the rank's standard input.

The first line in is the job. After it, `stop` asks for a checkpoint and an exit, and an empty line shows
that the launcher lives. The end of the input ends the rank at once. A parameter server and its workers cannot see
the loop, so they are told `step` after each update, and `leave` at the end.
"""

from pathlib import Path

from pydantic import BaseModel

from nmt.model.settings import Model
from nmt.project.params.cluster import Cluster
from nmt.project.params.schema import Train
from nmt.telemetry.usage import Role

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
    role: Role = Role.RANK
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
        return f"{self.role} {self.rank}" if self.role.computes else self.role
