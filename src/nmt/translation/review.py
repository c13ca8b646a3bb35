"""A document's segments as a reviewer reads and edits them. The file's own inline codes stand as ⟦1⟧, ⟦2⟧ and so on."""

import re

from nmt.system.errors import NmtError
from nmt.text.segment import Code, Kind, Parts, codes_of, joined, pairs_of, plain, stripped
from nmt.text.units import Outcome, Unit
from nmt.translation.checks import changed_numbers, string_fault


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


def about(unit: Unit) -> str:
    """What else a reviewer should know: its key, context and note, and the words that its marks stand for."""
    words = [
        f"⟦{number}⟧ is {(code.native or code.text)[:40]}"
        for number, code in enumerate(codes_of(unit.source), 1)
        if code.kind is Kind.PLACEHOLDER
    ]
    return " · ".join(dict.fromkeys(filter(None, (unit.key, unit.context, unit.note[:200], *words))))


def portable(parts: Parts, unit: Unit) -> str:
    """As a correction keeps it. The file's own codes get a spelling that the memory reads as codes of their kind."""
    spellings = {
        Kind.OPEN: '<g id="{}">',
        Kind.CLOSE: "</g>",
        Kind.PLACEHOLDER: '<x id="{}"/>',
        Kind.MARK: '<a id="{}"/>',
    }
    own = {
        code: spellings[code.kind].format(number)
        for number, code in enumerate(codes_of(unit.source), 1)
        if code.kind in spellings
    }
    return plain([own.get(part, part) if isinstance(part, Code) else part for part in parts]).strip()


def corrected(text: str, unit: Unit) -> tuple[Outcome, list[str]]:
    """The outcome, and what its writer may want to check."""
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
    warnings = [f"changed number: {number}" for number in changed_numbers(plain(unit.source), plain(parts))]
    return Outcome(unit.syntax.refine(joined([leading, *parts, trailing])), "memory", 1.0, is_approved=True), warnings
