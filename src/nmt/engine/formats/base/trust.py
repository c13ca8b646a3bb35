"""Whose text a corpus is, which decides what it may be used for."""

from collections.abc import Mapping
from typing import Literal

# All text is trained on. Found text may also be a reference, and approved text is served from the memory too.
Trust = Literal["machine", "found", "approved"]
TRUST = "trust"  # the column that has it for each pair


def approved(file: object) -> Trust:
    """For a format in which translators keep their work."""
    return "approved"


def found(file: object) -> Trust:
    return "found"


def described(pairs: Mapping[Trust, int]) -> str:
    """From how many pairs have each trust."""
    if len(pairs) == 1:
        return next(iter(pairs))
    return " and ".join(f"{count:,} {trust}" for trust, count in sorted(pairs.items()))
