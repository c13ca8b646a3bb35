"""What the launcher and a rank tell each other: JSON lines on the rank's standard input and output.

The first line in is the job. After it, `stop` asks for a checkpoint and an exit, and the end of the
input, which means that the launcher is gone, ends the rank at once.
"""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nmt.params.schema import Model, Train
from nmt.training.checkpoints import StepRecord


class Job(BaseModel):
    model: Model
    train: Train
    tokenize: str
    data: Path
    checkpoints: Path
    resume_step: int = 0
    rank: int = 0
    ranks: int = 1
    local_rank: int = 0
    local_ranks: int = 1


class Event(BaseModel):
    kind: Literal["alive", "ready", "step", "checkpoint", "crashed", "refused", "done"]
    """`refused` is a failure that a restart would only repeat."""
    step: int = 0
    text: str = ""
    waiting: bool = False
    """Whether the rank is inside a collective, and so waits for the others."""
    record: StepRecord | None = None
