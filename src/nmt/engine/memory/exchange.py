"""Putting the codes of a new source into the translation of an old one."""

from dataclasses import replace

from nmt.engine.text import grammars, icu
from nmt.engine.text.masking import Masked, corresponding
from nmt.engine.text.segment import Code, Kind, Parts, codes_of, joined, pairs_of


class Exchange:
    """A stored target in which only those codes are exchanged that the new source has otherwise."""

    def __init__(self, new: Masked, old: Masked, target: Parts, is_stored_xml: bool, is_text: bool) -> None:
        """`is_text` says that tags are text in the new source's file, so that the person's own can stay."""
        self._new, self._is_stored_xml, self._is_text = new, is_stored_xml, is_text
        self._successors = dict(zip(old.placeholders, new.placeholders, strict=False))
        changed = [code for before, code in self._successors.items() if code.text != before.text]
        self.has_changes, self.needs_order = bool(changed), any(grammars.is_unnumbered(code.text) for code in changed)
        self._used: set[Code] = set()
        with_tags = self._successors | dict(zip(old.tag_codes, new.tag_codes, strict=False))
        self.parts = self._exchanged(old, target, with_tags)
        self.has_tags = _shape(old) == _shape(new) and self._keeps_tags()
        if not self.has_tags:
            self.parts = self._exchanged(old, target, self._successors)

    @property
    def lacking(self) -> list[Code]:
        """New placeholders that have no place. Where they are the old ones, the person has left them out."""
        return [new for old, new in self._successors.items() if new not in self._used and new.text != old.text]

    @property
    def left_out(self) -> list[Code]:
        return [new for old, new in self._successors.items() if new not in self._used and new.text == old.text]

    def _keeps_tags(self) -> bool:
        tags = [code for code in self._new.tag_codes if code.is_tag]
        own = [code for code in codes_of(self.parts) if code.is_tag]
        return self._used.issuperset(tags) and len(pairs_of(own)) >= len(pairs_of(tags))

    def _exchanged(self, old: Masked, target: Parts, successors: dict[Code, Code]) -> Parts:
        twins = corresponding(old.placeholders + old.tag_codes, codes_of(target))
        paired = {code for pair in pairs_of(codes_of(target)).items() for code in pair}
        by_text = {code.text: twin for code, twin in twins.items() if code.kind is Kind.PLACEHOLDER}
        twins = {code: by_text[code.text] for code in codes_of(target) if code.text in by_text} | twins  # repeated ones
        self._used = {successors[twin] for twin in twins.values() if twin in successors}
        parts: Parts = []
        for part in target:
            if isinstance(part, str):
                parts.append(part)
            elif (twin := twins.get(part)) in successors:
                parts.append(self._successor(part, twin, successors[twin]))
            elif not (twin or part.native) and (self._is_text or not (part.is_tag and _is_markup(part, paired))):
                parts.append(part)  # the person's own addition
            elif part.kind in (Kind.BREAK, Kind.BOUNDARY):
                parts.append(" ")
        return joined(parts)

    def _successor(self, written: Code, old: Code, new: Code) -> Code:
        if new.inner and written.inner and not any(map(_is_native, new.inner)):
            return icu.renamed(written, old, new) or new
        if (
            written.text == old.text
            or new.inner
            or new.native not in (None, new.text)
            or (self._is_stored_xml and written.is_tag)
        ):
            return new
        if new.text == old.text:  # the person has localised it, or given it a position
            return replace(written, native=written.text if new.native else None)
        if (number := grammars.position(written.text)) and new.text[0] == "%" and grammars.is_unnumbered(new.text):
            return replace(new, text=grammars.numbered(new.text, number))
        return new


def _is_markup(tag: Code, paired: set[Code]) -> bool:
    """As opposed to a word in angle brackets, such as <Enter>."""
    return tag in paired or tag.kind is not Kind.OPEN


def _is_native(part: str | Code) -> bool:
    return isinstance(part, Code) and part.native is not None


def _shape(side: Masked) -> list[tuple[Kind, int]]:
    return [(tag.code.kind, len(side.text[: tag.offset].rstrip())) for tag in side.tags]
