"""An answer to one question about a run, and the units in which answers are given."""

from typing import Literal

from pydantic import BaseModel


class Verdict(BaseModel):
    question: str
    answer: bool | None
    """null where the run cannot tell."""
    tone: Literal["good", "warning", "neutral"]
    headline: str
    evidence: str
    advice: str
