"""Telling the elements that give an XML text its structure from those that stand inside its sentences."""

from dataclasses import dataclass, field, replace

from nmt.engine.text.segment import Code, Kind, Parts

MAX_DEPTH = 200


@dataclass
class _Element:
    name: str
    parent: "_Element | None"
    has_text: bool = False
    places: list[int] = field(default_factory=list)
    """Of its tags."""

    def is_amid_text(self) -> bool:
        element = self.parent
        while element and not element.has_text:
            element = element.parent
        return element is not None


@dataclass(frozen=True)
class Outline:
    """Names are in lower case."""

    splitting: frozenset[str] = frozenset()
    non_splitting: frozenset[str] = frozenset()
    is_detected: bool = True
    """Whether every element splits that has no text beside it."""

    def applied(self, parts: Parts) -> Parts:
        """The tags that split become boundaries."""
        marked = list(parts)
        for element in self._elements(parts):
            is_structure = self.is_detected and element.name not in self.non_splitting and not element.is_amid_text()
            for place in element.places if is_structure or element.name in self.splitting else ():
                if isinstance(code := parts[place], Code):
                    marked[place] = replace(code, kind=Kind.BOUNDARY)
        return marked

    def _elements(self, parts: Parts) -> list[_Element]:
        stack, elements = [_Element("", None)], []
        for place, part in enumerate(parts):
            if isinstance(part, str):
                if part.strip():
                    next(each for each in reversed(stack) if each.name not in self.non_splitting).has_text = True
            elif part.kind is Kind.OPEN and len(stack) < MAX_DEPTH:
                stack.append(_Element(part.name, stack[-1], places=[place]))
                elements.append(stack[-1])
            elif part.kind is Kind.CLOSE and stack[-1].name == part.name:
                stack.pop().places.append(place)
            elif part.name in self.splitting:
                elements.append(_Element(part.name, stack[-1], places=[place]))
        return elements
