"""A document's segments as a reviewer reads and edits them. The file's own inline codes stand as ⟦1⟧, ⟦2⟧ and so on."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from nmt.engine.decode.checks import number_warnings
from nmt.engine.formats.base.document import Document, Translations
from nmt.engine.formats.base.ledger import CorrectionScope, identity
from nmt.engine.text.segment import Code, Kind, Parts, codes_of, joined, pairs_of, plain, stripped
from nmt.engine.text.units import Outcome, State, Unit
from nmt.engine.text.validity import fault_of
from nmt.system.errors import NmtError

_MARK = re.compile(r"⟦(\d{1,6})⟧")
_PORTABLE = {
    Kind.OPEN: '<g id="{}">',
    Kind.CLOSE: "</g>",
    Kind.PLACEHOLDER: '<x id="{}"/>',
    Kind.MARK: '<a id="{}"/>',
    Kind.BREAK: "<br/>",
}


@dataclass
class Review:
    """A segment's number is its place among the document's units."""

    document: Document
    translated: dict[int, Outcome]
    """What the engine gave for the open segments."""
    edits: dict[int, Outcome] = field(default_factory=dict)
    """What a person has typed or accepted."""
    repeated: dict[int, Outcome] = field(default_factory=dict)
    """The edits of other segments with the same source."""

    @cached_property
    def drafts(self) -> dict[int, Outcome]:
        """The file's own translations that nobody has accepted yet, such as gettext's fuzzy ones."""
        return {
            number: Outcome(unit.target, warnings=["the file marks it for review"], confidence=0.0)
            for number, unit in enumerate(self.document.units)
            if unit.state is State.DRAFT and unit.target and plain(unit.target).strip()
        }

    @cached_property
    def numbers(self) -> list[int]:
        """Of the segments that get a row."""
        return sorted([*self.drafts, *(number for number, each in self.translated.items() if not each.is_source)])

    def outcome(self, number: int) -> Outcome:
        return next(
            each[number] for each in (self.edits, self.repeated, self.translated, self.drafts) if number in each
        )

    def text(self, number: int) -> str:
        return shown(self.outcome(number).parts, self.document.units[number])

    def translations(self) -> Translations:
        """What goes into the file. A draft that nobody has touched stays as it is."""
        changed = self.translated | self.repeated | self.edits
        return {self.document.units[number]: changed[number] for number in sorted(changed)}

    @cached_property
    def _twins(self) -> dict[int, list[int]]:
        """For each segment, all that have its source and its context."""
        groups = defaultdict(list)
        for number in self.numbers:
            unit = self.document.units[number]
            groups[identity(portable(unit.source, unit), CorrectionScope(unit.context))].append(number)
        return {number: group for group in groups.values() for number in group}

    def scope(self, number: int) -> CorrectionScope:
        """It names a plural form only where the source alone does not tell the forms apart."""
        units = self.document.units
        forms = {units[twin].form for twin in self._twins[number] if units[twin].plural}
        return CorrectionScope(units[number].context, units[number].form if len(forms) > 1 else None)

    def edit(self, number: int, text: str) -> list[int]:
        """Returns the other segments that take the same text: those with its source that nobody has edited."""
        unit, others = self.document.units[number], []
        parts = _with_own_codes(self.outcome(number).parts, unit)
        is_accepted = text.strip() == self.text(number) and not _missing_marks(_marked(parts, unit), unit)
        outcome = corrected(text, unit)
        # An accepted text keeps its spelling, with any codes that the source lacks.
        self.edits[number] = _approved(self.outcome(number).parts) if is_accepted else outcome
        for twin in self._twins[number]:
            if twin not in self.edits and self.scope(twin) == self.scope(number):
                try:
                    self.repeated[twin] = corrected(text, self.document.units[twin])
                except NmtError:  # its placeholders have other names
                    continue
                others.append(twin)
        return others

    def correction(self, number: int) -> tuple[str, str]:
        """The source and its text, as a project's corrections keep them."""
        unit = self.document.units[number]
        return portable(unit.source, unit), portable(corrected(self.text(number), unit).parts, unit)

    def warnings(self, number: int) -> list[str]:
        """What the writer of an edit may want to check."""
        unit = self.document.units[number]
        return number_warnings(unit.syntax.refine(unit.source), corrected(self.text(number), unit).parts)


def shown(parts: Parts, unit: Unit) -> str:
    """`parts` are the unit's source, or a translation of it. Marks that they lack stand at the end."""
    text = _marked(_with_own_codes(parts, unit), unit)
    return text + "".join(_missing_marks(text, unit))


def _missing_marks(text: str, unit: Unit) -> list[str]:
    return [mark for number in range(1, len(codes_of(unit.source)) + 1) if (mark := f"⟦{number}⟧") not in text]


def _with_own_codes(parts: Parts, unit: Unit) -> Parts:
    """The memory gives an exact match as one piece of markup. This finds the source's codes in it."""
    codes = {code.native or code.text: code for code in codes_of(unit.source)}
    match parts:
        case [Code(native=str(markup))] if codes and markup not in codes:
            spellings = "|".join(map(re.escape, sorted(codes, key=len, reverse=True)))
            pieces = re.split(f"({spellings})", markup)
            return [codes.get(piece) or html.unescape(re.sub("<[^<>]*>", "", piece)) for piece in pieces]
    return parts


def _flat(parts: Parts) -> Iterator[str | Code]:
    for part in parts:
        yield from _flat(list(part.inner)) if isinstance(part, Code) and part.inner else [part]


def _marked(parts: Parts, unit: Unit) -> str:
    numbers: dict[tuple[str, str | None], list[int]] = {}
    for number, code in enumerate(codes_of(unit.source), 1):
        numbers.setdefault((code.text, code.native), []).append(number)

    def text(part: str | Code) -> str:
        if isinstance(part, Code) and (own := numbers.get((part.text, part.native))):
            return f"⟦{own.pop(0)}⟧"
        return plain([part])

    return "".join(map(text, _flat(parts))).strip()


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
    own = {
        code: _PORTABLE[code.kind].format(number)
        for number, code in enumerate(codes_of(unit.source), 1)
        if code.kind in _PORTABLE and (code.is_tag or code.kind is not Kind.BREAK)
    }
    return plain([own.get(part, part) if isinstance(part, Code) else part for part in _flat(parts)]).strip()


def corrected(text: str, unit: Unit) -> Outcome:
    """Raises for a text that would break the file."""
    codes = dict(enumerate(codes_of(unit.source), 1))
    pieces = _MARK.split(text.strip()) if codes else [text.strip()]
    if sorted(map(int, pieces[1::2])) != list(codes):
        raise NmtError(f"It needs each of the source's marks once: {' '.join(f'⟦{number}⟧' for number in codes)}")
    parts = joined([codes[int(piece)] if place % 2 else piece for place, piece in enumerate(pieces)])
    if pairs_of(codes_of(parts)) != pairs_of(list(codes.values())):
        raise NmtError("Marks that enclose words must keep their order, and must not cross.")
    if not plain(parts).strip():
        raise NmtError("It is empty. Type a translation.")
    leading, _, trailing = stripped(unit.source)
    target = unit.syntax.refine(joined([leading, *parts, trailing]))
    if fault := fault_of(unit, parts):
        raise NmtError(f"It would break its string, so {fault}.")
    return _approved(target)


def _approved(parts: Parts) -> Outcome:
    return Outcome(parts, "memory", 1.0, is_approved=True)
