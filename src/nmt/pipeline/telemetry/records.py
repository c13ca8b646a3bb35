"""What is recorded of each step, and of each evaluation on the dev set."""

from typing import NamedTuple

from pydantic import BaseModel

from nmt.system.settings import rare


class StepRecord(NamedTuple):
    """One update. Tokens are real ones over all ranks; seconds and bytes are rank 0's."""

    loss: float
    learning_rate: float
    source_tokens: float
    target_tokens: float
    input: float
    compute: float
    wait: float
    transfer: float
    update: float
    sent_bytes: float
    staleness: float = 0
    """With a parameter server: the updates that it applied between this one's pull and its push."""

    @property
    def seconds(self) -> float:
        return self.input + self.compute + self.wait + self.transfer + self.update


class Evaluation(BaseModel):
    """Losses are in nats a target token, without dropout or smoothing. BLEU is of a greedy search."""

    step: int
    dev_loss: float
    dev_bleu: float
    train_loss: float
    """On a fixed sample of the training pairs."""
    seconds: float
    by_set: dict[str, float] = rare({})
    """Where there are several dev sets, the BLEU of each."""

    def merit(self) -> tuple[float, float]:
        return self.dev_bleu, -self.dev_loss
