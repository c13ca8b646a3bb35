"""What a rank tells the launcher: one JSON line for each event, on its standard output."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from nmt.pipeline.telemetry.records import Evaluation, StepRecord
from nmt.pipeline.telemetry.usage import Hardware, Reading

SECONDS_BETWEEN_HEARTBEATS = 1


class Heartbeat(BaseModel):
    kind: Literal["heartbeat"] = "heartbeat"
    waiting: bool = False
    """Whether the rank is inside a collective, and so waits for the others."""
    reading: Reading | None = None


class Ready(BaseModel):
    kind: Literal["ready"] = "ready"
    hardware: Hardware


class StepTaken(BaseModel):
    kind: Literal["step"] = "step"
    step: int
    record: StepRecord


class CheckpointSaved(BaseModel):
    kind: Literal["checkpoint"] = "checkpoint"
    step: int
    seconds: float


class Evaluated(BaseModel):
    """It follows the checkpoint of its step, to which the launcher adds it."""

    kind: Literal["evaluated"] = "evaluated"
    evaluation: Evaluation


class Said(BaseModel):
    kind: Literal["said"] = "said"
    message: str


class Crashed(BaseModel):
    """A failure that a restart may get past."""

    kind: Literal["crashed"] = "crashed"
    cause: str
    waiting: bool = False
    """Whether it was waiting for another process, whose failure is then the likelier cause."""


class Refused(BaseModel):
    """A failure that a restart would only repeat."""

    kind: Literal["refused"] = "refused"
    message: str


class Done(BaseModel):
    kind: Literal["done"] = "done"
    stopped: bool = False
    """Whether this process was asked to stop before the end."""
    time_limit: bool = False
    """Whether the batch system asked for that."""
    reading: Reading | None = None


Event = Heartbeat | Ready | StepTaken | CheckpointSaved | Evaluated | Said | Crashed | Refused | Done
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
