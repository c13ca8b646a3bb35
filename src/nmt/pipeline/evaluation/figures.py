"""What is measured of the engine besides BLEU and chrF."""

from pydantic import BaseModel

from nmt.system.settings import rare


class MatchBand(BaseModel):
    """The segments whose closest match in the memory has at least this similarity, and less than the band above."""

    similarity: float
    segments: int
    bleu: float
    model_bleu: float


class Tally(BaseModel):
    """Of the segments that have one kind of thing to carry over."""

    segments: int = 0
    kept: int = 0
    guessed: int = 0
    """Of those kept: where the model had lost one, and the engine chose a place for it."""


class EngineFigures(BaseModel):
    model_bleu: float
    """Of the model alone, without the memory."""
    with_codes: int
    codes_intact: int
    terms: int
    terms_used: int
    bands: list[MatchBand]
    carried: dict[str, Tally] = rare({})
    """For tags, placeholders, numbers and terms."""
    untranslated: float | None = rare(None)
    """The percentage of the source text that the model only copied, or for which it wrote nothing."""

    def __str__(self) -> str:
        parts = [f"BLEU {self.model_bleu:.2f} without the memory"] if self.bands else []
        parts += [f"codes intact in {self.codes_intact:,} of {self.with_codes:,} segments"] if self.with_codes else []
        if self.untranslated is not None:
            parts.append(f"{self.untranslated:.1f}% of the text left untranslated")
        return "; ".join(parts + ([f"{self.terms_used:,} of {self.terms:,} terms used"] if self.terms else []))
