"""Putting the codes of a new source into the translation of an old one."""

from dataclasses import replace

from nmt.text import grammars
from nmt.text.masking import Masked, corresponding
from nmt.text.segment import Code, Kind, Parts, codes_of, joined, pairs_of


class Exchange:
    """A stored target in which only those codes are exchanged that the new source has otherwise."""

    def __init__(self, new: Masked, old: Masked, target: Parts, is_stored_xml: bool) -> None:
        self._new, self._is_stored_xml = new, is_stored_xml
        self._successors = dict(zip(old.placeholders, new.placeholders, strict=False))
        self.has_changes = [code.text for code in old.placeholders] != [code.text for code in new.placeholders]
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

    def _keeps_tags(self) -> bool:
        tags = [code for code in self._new.tag_codes if code.is_tag]
        own = [code for code in codes_of(self.parts) if code.is_tag]
        return self._used.issuperset(tags) and len(pairs_of(own)) >= len(pairs_of(tags))

    def _exchanged(self, old: Masked, target: Parts, successors: dict[Code, Code]) -> Parts:
        twins = corresponding(old.placeholders + old.tag_codes, codes_of(target))
        paired = {code for pair in pairs_of(codes_of(target)).items() for code in pair}
        keeps_tags = len(successors) > len(self._successors)
        self._used = {successors[twin] for twin in twins.values() if twin in successors}
        parts: Parts = []
        for part in target:
            if isinstance(part, str):
                parts.append(part)
            elif (twin := twins.get(part)) in successors:
                parts.append(self._successor(part, twin, successors[twin]))
            elif part.kind in (Kind.BREAK, Kind.BOUNDARY):
                parts.append(part if keeps_tags and not part.is_tag else " ")
            elif not (twin or part.native or part in paired):  # the person's own addition
                parts.append(part)
        return joined(parts)

    def _successor(self, written: Code, old: Code, new: Code) -> Code:
        if new.inner and new.text == old.text and not any(map(_is_native, new.inner)):
            return written  # an ICU message, with the person's own branches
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


def _is_native(part: str | Code) -> bool:
    return isinstance(part, Code) and part.native is not None


def _shape(side: Masked) -> list[tuple[Kind, int]]:
    return [(tag.code.kind, len(side.text[: tag.offset].rstrip())) for tag in side.tags]
