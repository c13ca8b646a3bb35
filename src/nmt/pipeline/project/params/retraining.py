"""The parameters for going on from an earlier model, and for retraining on a schedule."""

import re
import zoneinfo
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_serializer, model_validator

from nmt.pipeline.project.params.data import Corpus
from nmt.system.settings import Section, invalid, rare

AUTO = "auto"


class WarmStart(Section):
    model: str | None = None
    """The model that training starts from: a folder, a name on Hugging Face, or `auto`. null is from scratch."""
    revision: str | None = None
    """The commit of a model on Hugging Face."""
    sha256: str | None = None
    """The checksum of its weights. A model that differs is refused."""
    new_pieces: int = Field(0, ge=0, le=100_000)
    """The vocabulary gets the corpus's missing characters, and up to this many of its frequent pieces."""
    adapter_rank: Annotated[int, Field(ge=1)] | None = rare(None)
    """Keep the model's weights frozen, and train a change of this rank to each matrix. null trains all weights."""
    general: Corpus | None = rare(None)
    """General text with its translations. Training replays most of it, and the rest shows what was forgotten."""
    old_share: float = Field(0.5, ge=0, lt=1)
    """Pairs that this model has not seen are repeated until the others are at most this share of an epoch."""

    @field_serializer("general")
    def _short(self, corpus: Corpus | None) -> dict[str, Any] | None:
        return corpus.model_dump(mode="json", exclude_defaults=True) if corpus else None


class Retrain(Section):
    cron: str | None = None
    """When `nmt serve` retrains, as in "0 3 * * 0" for Sundays at 03:00. null is only on request."""
    timezone: str = "UTC"
    """The schedule's time zone, such as Europe/Berlin."""
    start: Literal["scratch", "production"] = "scratch"
    """`production` is a warm start from the production model."""
    warm_steps_share: float = Field(0.3, gt=0, le=10)
    """After such a start, the share of `train.max_steps` that is taken."""
    metric: str = rare("bleu")
    """What the gate decides by: bleu, chrf, or a name under `score.metrics`."""
    significance: float = Field(0.05, gt=0, lt=1)
    """A gain counts if the paired bootstrap's p-value is below this."""
    margin: float = Field(1.0, ge=0)
    """The most that a candidate may lose on the old data or on a guard set, in the units of `metric`."""
    floor: float = 0.0
    """The least score on the gate set at which the first model is promoted. 0 sets no floor."""
    keep_versions: int = Field(5, ge=1)
    """The newest versions keep their data and weights, and so do production and the one before it."""
    retry_seconds: Annotated[list[Annotated[float, Field(ge=0)]], Field(max_length=50)] = [60, 600]
    """The pauses before each further try of a download that may yet succeed."""
    webhook: str | None = None
    """An address that hears of promotions, refusals and failures. `$NAME` is taken from the environment."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        try:
            zoneinfo.ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise invalid("timezone", "no such time zone. Use one such as UTC or Europe/Berlin.") from None
        if self.cron is not None and len(self.cron.split()) != 5:
            raise invalid("cron", 'it needs five fields. Give minute, hour, day, month and weekday, as in "0 3 * * 0".')
        if self.webhook and not re.match(r"https?://[^/]|\$", self.webhook):
            raise invalid("webhook", "give an address that starts with http:// or https://, or a variable as $NAME.")
        return self
