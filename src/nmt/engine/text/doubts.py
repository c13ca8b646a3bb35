"""The warnings that a translation may carry. Code asks for a warning's kind, and people read its text."""

from enum import Enum
from typing import Self

MAX_SUBJECT = 40


class Cause(Enum):
    """Each with its wording. {} stands for what it is about."""

    CUT = "cut off at the length limit"
    REPETITION = "repetition: {}"
    LENGTH = "suspicious length"
    CHANGED_NUMBER = "changed number: {}"
    LOST_SIGN = "lost sign: {}"
    MISSED_TERM = "missed term: {}"
    GUESSED_TERM = "missed term, placed by guess: {}"
    GUESSED_PLACE = "placed by guess: {}"
    INVENTED_CODE = "removed, as the source lacks it: {}"
    REORDERED = "placeholders were put back into the source's order"


class Doubt(str):
    """It is a string, as the warnings of `nmt.Translation` are, and also knows what it says."""

    cause: Cause
    subject: str

    def __new__(cls, cause: Cause, subject: str = "") -> Self:
        doubt = super().__new__(cls, cause.value.format(subject[:MAX_SUBJECT]))
        doubt.cause, doubt.subject = cause, subject
        return doubt

    def __getnewargs__(self) -> tuple[Cause, str]:  # type: ignore[override]
        return self.cause, self.subject


def doubts_of(warnings: list[str], *causes: Cause) -> list[Doubt]:
    return [each for each in warnings if isinstance(each, Doubt) and each.cause in causes]
