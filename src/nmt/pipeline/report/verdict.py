"""An answer to one question about a run."""

from typing import Literal, Self

from pydantic import BaseModel


class Verdict(BaseModel):
    question: str
    answer: bool | None
    """null where the run cannot tell."""
    tone: Literal["good", "warning", "neutral"]
    headline: str
    evidence: str
    advice: str

    @classmethod
    def unknown(cls, question: str, lacking: str, evidence: str, advice: str) -> Self:
        headline = f"Too few {lacking} to tell."
        return cls(question=question, answer=None, tone="neutral", headline=headline, evidence=evidence, advice=advice)
