"""A document's segments as a reviewer reads and edits them. The file's own inline codes stand as ⟦1⟧, ⟦2⟧ and so on."""

import re

from nmt.system.errors import NmtError
from nmt.text.segment import Code, Parts, codes_of, joined, pairs_of, plain, stripped
from nmt.text.units import Outcome, Unit
from nmt.translation.checks import string_fault


def shown(parts: Parts, unit: Unit) -> str:
    """`parts` are the unit's source, or a translation of it."""
    numbers: dict[tuple[str, str | None], list[int]] = {}
    for number, code in enumerate(codes_of(unit.source), 1):
        numbers.setdefault((code.text, code.native), []).append(number)

    def text(part: str | Code) -> str:
        if isinstance(part, str):
            return part
        return f"⟦{own.pop(0)}⟧" if (own := numbers.get((part.text, part.native))) else part.text

    return "".join(map(text, parts)).strip()


def corrected(text: str, unit: Unit) -> Outcome:
    codes = dict(enumerate(codes_of(unit.source), 1))
    pieces = re.split(r"⟦(\d{1,6})⟧", text.strip()) if codes else [text.strip()]
    if sorted(map(int, pieces[1::2])) != list(codes):
        raise NmtError(f"It needs each of the source's marks once: {' '.join(f'⟦{number}⟧' for number in codes)}")
    parts = joined([codes[int(piece)] if place % 2 else piece for place, piece in enumerate(pieces)])
    if pairs_of(codes_of(parts)) != pairs_of(list(codes.values())):
        raise NmtError("Marks that enclose words must keep their order, and must not cross.")
    if not plain(parts).strip():
        raise NmtError("It is empty. Type a translation.")
    if fault := string_fault(plain(unit.source), plain(parts), unit.syntax, may_omit=unit.form is not None):
        raise NmtError(f"It would break its string: {fault}.")
    leading, _, trailing = stripped(unit.source)
    return Outcome(unit.syntax.refine(joined([leading, *parts, trailing])), "memory", 1.0, is_approved=True)
