"""A stretch of a unit's source. It is translated whole, or cut into smaller ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import regex

from nmt.engine.memory.memory import NearMatch
from nmt.engine.text.access_keys import AccessKey, take_access_key
from nmt.engine.text.masking import Masked, mask
from nmt.engine.text.segment import Code, Kind, Parts, joined, stripped
from nmt.engine.text.units import Origin, Unit


@dataclass(eq=False)
class Stretch:
    unit: Unit
    parts: Parts
    masked: Masked
    normalize: bool
    is_root: bool = False
    key: AccessKey | None = None
    """The access key that was taken off a root, and has yet to be put back."""
    children: list["Stretch"] = field(default_factory=list)
    joiner: str | None = None
    """What stands between its children, if they are sentences."""
    was_looked_up: bool = False
    was_matched: bool = False
    result: Parts | None = None
    origin: Origin = "model"
    is_untranslated: bool = False
    match: NearMatch | None = None
    features: list[float] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, unit: Unit, parts: Parts, normalize: bool) -> Self:
        grammar = unit.syntax.grammar
        return cls(unit, parts, mask(grammar.unescaped(parts) if grammar else parts, normalize), normalize)

    @classmethod
    def root(cls, unit: Unit, normalize: bool) -> Self:
        parts, key = take_access_key(unit.syntax.refine(stripped(unit.source)[1]))
        root = cls.of(unit, parts, normalize)
        root.is_root, root.key = True, key
        return root

    @property
    def has_words(self) -> bool:
        return bool(regex.search(r"\p{L}", self.masked.text))

    def leaves(self) -> list["Stretch"]:
        """Those that have words."""
        if self.children:
            return [leaf for child in self.children for leaf in child.leaves()]
        return [self] if self.has_words else []

    def cut(self, cutter: Callable[[Parts], list[Parts]], joiner: str | None = None) -> list["Stretch"]:
        if len(pieces := cutter(self.parts)) > 1:
            self.children, self.joiner = [Stretch.of(self.unit, each, self.normalize) for each in pieces], joiner
        return self.leaves()

    def assembled(self) -> Parts:
        """White space around a stretch comes back as it was, but between sentences it follows the target language."""
        if not self.children:
            leading, inner, trailing = stripped(self.parts)
            return joined([leading, *(inner if self.result is None else self.result), trailing])
        parts: Parts = []
        for before, child in zip([None, *self.children], self.children, strict=False):
            if self.joiner is not None and before and before.has_words and child.has_words:
                if not self.joiner and parts and isinstance(parts[-1], str):
                    parts[-1] = parts[-1].rstrip(" ")
                elif parts and not _is_space(parts[-1]):
                    parts.append(self.joiner)
            parts += child.assembled()
        return joined(parts)


def _is_space(last: str | Code) -> bool:
    return last[-1:].isspace() if isinstance(last, str) else last.kind in (Kind.BREAK, Kind.BOUNDARY)
