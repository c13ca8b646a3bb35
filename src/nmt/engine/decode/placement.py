"""Putting a source's codes into its translation, by how the words of the two align."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

import numpy as np
from rapidfuzz import fuzz, process

from nmt.engine.text.doubts import Cause, Doubt
from nmt.engine.text.grammars import is_unnumbered
from nmt.engine.text.masking import WORD, Masked, Tag, stand_in
from nmt.engine.text.segment import Code, Kind, Parts, joined, pairs_of

SPELLING_WEIGHT = 1.0
POSITION_WEIGHT = 0.02
REORDERED = Doubt(Cause.REORDERED)
INSIDE = 0.45  # the share of a word's alignment that has to fall into a pair of tags


@dataclass(frozen=True)
class Word:
    text: str
    """For a placeholder, its stand-in."""
    space_before: str
    part: str | Code | None = None
    """What is written for it, if not its text."""


@dataclass
class Alignment:
    source: list[Word]
    target: list[Word]
    matrix: np.ndarray
    """[target words, source words]; each row adds up to 1."""

    @classmethod
    def of(cls, source: list[Word], target: list[Word], attention: np.ndarray | None) -> "Alignment":
        """Attention leads. Words that are spelt alike, and then the word order, make up for it."""
        places = [(np.arange(len(side)) + 0.5) / max(1, len(side)) for side in (target, source)]
        sharpness = 8 if attention is not None else max(8, 2 * len(source))
        nearness = np.exp(-sharpness * np.abs(places[0][:, None] - places[1]))
        alike = (
            process.cdist(
                *([word.text.lower() for word in side] for side in (target, source)), scorer=fuzz.ratio, score_cutoff=70
            )
            / 100
        )
        # A word that occurs twice is drawn to the occurrence that the other signs favour.
        base = POSITION_WEIGHT * nearness
        if attention is not None:
            attention = attention / (attention.sum(0, keepdims=True) + 0.1)  # some words draw attention from all
            base = base + attention / (attention.sum(1, keepdims=True) + 1e-6)
        spelt = alike**4 * base
        matrix = base + SPELLING_WEIGHT * alike.max(1, keepdims=True, initial=0) ** 4 * spelt / (
            spelt.sum(1, keepdims=True) + 1e-9
        )
        return cls(source, target, matrix / (matrix.sum(1, keepdims=True) + 1e-9))

    def gap(self, source_gap: int, gaps: list[int]) -> int:
        """Of these gaps between target words, the one that the fewest links cross."""
        if source_gap in (0, len(self.source)):
            return gaps[-1 if source_gap else 0]
        lead = np.concatenate([[0], np.cumsum(self.matrix[:, :source_gap].sum(1) - 0.5)])
        following = np.append(self.matrix[:, source_gap], 0)
        return max(gaps, key=lambda gap: lead[gap] + 0.25 * following[gap])

    def span(self, first: int, last: int, room: list[tuple[int, int]]) -> tuple[int, int]:
        """The target words, within one of the stretches of `room`, that belong to these source words."""
        gains = self.matrix[:, first:last].sum(1) - INSIDE
        best = (-np.inf, room[0][0], room[0][0])
        for start, end in room:
            total, begin = 0.0, start
            for index in range(start, end):
                total, begin = (total + gains[index], begin) if total > 0 else (gains[index], index)
                best = max(best, (total, begin, index + 1))
        _, start, end = best
        # Punctuation belongs inside only if the source has it so.
        while end - start > 1 and _is_sign(self.target[start]) and not _is_sign(self.source[first]):
            start += 1
        while end - start > 1 and _is_sign(self.target[end - 1]) and not _is_sign(self.source[last - 1]):
            end -= 1
        return start, end

    def insert(self, word: Word, source_index: int) -> None:
        """Add a placeholder that the model left out."""
        at_end = all(map(_is_sign, self.source[source_index + 1 :])) and source_index > 0
        gaps = [gap for gap, each in enumerate(self.target) if not gap or each.space_before or _is_sign(each)]
        gap = len(self.target)
        if at_end:
            while gap and _is_sign(self.target[gap - 1]) and source_index + 1 < len(self.source):
                gap -= 1
        else:
            gap = self.gap(source_index, [*gaps, gap])
        if gap < len(self.target) and not _is_sign(self.target[gap]):
            self.target[gap] = Word(self.target[gap].text, " ", self.target[gap].part)
        self.target.insert(gap, word)
        self.matrix = np.insert(self.matrix, gap, np.arange(len(self.source)) == source_index, axis=0)


def _is_sign(word: Word) -> bool:
    return len(word.text) == 1 and not word.text.isalnum()


def words_of(text: str) -> list[Word]:
    words, end = [], 0
    for found in WORD.finditer(text):
        words.append(Word(found[0], text[end : found.start()]))
        end = found.end()
    return words


@dataclass
class _Node:
    """A code that stands alone, or a pair with what it encloses. Positions are gaps between source words."""

    tag: Tag
    first: int
    last: int
    closing: Code | None = None
    children: list["_Node"] = field(default_factory=list)


def _tree(source: Masked) -> list[_Node]:
    spans = [found.span() for found in WORD.finditer(source.text)]
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    pairs = pairs_of([tag.code for tag in source.tags])
    top: list[_Node] = []
    stack: list[_Node] = []
    for tag in source.tags:
        if stack and tag.code is stack[-1].closing:
            node = stack.pop()
            node.last = max(node.first, bisect_left(starts, tag.offset))  # a tag inside a word takes the whole word
        else:
            gap = bisect_right(ends, tag.offset)
            (stack[-1].children if stack else top).append(node := _Node(tag, gap, gap, pairs.get(tag.code)))
            stack += [node] if node.closing else []
    return top


Placed = list[tuple[int, Code, Tag]]  # in order: a gap between target words, and the code that goes there


def _without(room: list[tuple[int, int]], start: int, end: int) -> list[tuple[int, int]]:
    """What is left once a pair of tags has taken these words. An empty stretch is a gap that a code can still take."""
    if start == end:
        return room
    index = next(index for index, (low, high) in enumerate(room) if low <= start and end <= high)
    low, high = room[index]
    return [*room[:index], (low, start), (end, high), *room[index + 1 :]]


def _place(nodes: list[_Node], outer: tuple[int, int], bounds: tuple[int, int], alignment: Alignment) -> Placed:
    """Place siblings within the target words `bounds`, which translate the source words `outer`."""
    room, spans = [bounds], {}
    enclosing = [index for index, node in enumerate(nodes) if node.last > node.first]
    for index in sorted(enclosing, key=lambda index: nodes[index].last - nodes[index].first):
        node = nodes[index]
        is_whole = (node.first, node.last) == outer and len(enclosing) == 1
        start, end = spans[index] = bounds if is_whole else alignment.span(node.first, node.last, room)
        room = _without(room, start, end)
    free = sorted({gap for low, high in room for gap in range(low, high + 1)})
    lowest, target = bounds[0], alignment.target
    for index, node in enumerate(nodes):  # the others keep their order
        if index not in spans:
            gaps = [gap for gap in free if gap >= lowest]
            spaced = [gap for gap in gaps if gap in bounds or target[gap].space_before]
            edge = {outer[1]: gaps[-1], outer[0]: gaps[0]}.get(node.first)
            gaps = spaced if spaced and (node.tag.code.kind is Kind.BREAK or node.tag.space_after) else gaps
            lowest = alignment.gap(node.first, gaps) if edge is None else edge
            spans[index] = lowest, lowest
    placed: Placed = []
    for index in sorted(spans, key=lambda index: (*spans[index], index)):
        node, (start, end) = nodes[index], spans[index]
        placed += [
            (start, node.tag.code, node.tag),
            *_place(node.children, (node.first, node.last), (start, end), alignment),
        ]
        placed += [(end, node.closing, node.tag)] if node.closing else []
    return placed


def place_tags(source: Masked, alignment: Alignment) -> Placed:
    return _place(_tree(source), (0, len(alignment.source)), (0, len(alignment.target)), alignment)


def complete(source: Masked, alignment: Alignment, missing: list[Code]) -> None:
    """Insert these placeholders, which the translation lacks."""
    indices = {word.text: index for index, word in enumerate(alignment.source)}
    for number, code in enumerate(source.placeholders, 1):
        if code in missing:
            alignment.insert(Word(stand_in(number), " ", code), indices.get(stand_in(number), 0))


def in_order(parts: Parts, placeholders: list[Code]) -> Parts:
    """With those placeholders that a program fills by their place, such as %s, in the order of the source's."""
    present = set(parts)
    unnumbered = [code for code in placeholders if code in present and not code.is_tag and is_unnumbered(code.text)]
    own, following = set(unnumbered), iter(unnumbered)
    return [next(following) if part in own else part for part in parts]


def compose(words: list[Word], placed: Placed) -> Parts:
    parts: Parts = []
    at_gap: dict[int, list[tuple[Code, Tag]]] = {}
    for gap, code, tag in placed:
        at_gap.setdefault(gap, []).append((code, tag))
    for gap in range(len(words) + 1):
        codes, is_last = at_gap.get(gap, []), gap == len(words)
        has_space = gap and not is_last and not any(code.kind is Kind.BREAK for code, _ in codes)
        space = words[gap].space_before if has_space else ""
        for index, (code, tag) in enumerate(codes):
            is_mark = code.kind is Kind.MARK
            if (is_mark and tag.space_before and (gap or index)) or (space and code.kind is Kind.OPEN):
                parts.append(space or " ")
                space = ""
            parts.append(code)
            if is_mark and tag.space_after and not is_last and not _is_sign(words[gap]):
                space = space or " "
        parts += [space, *(word.part or word.text for word in words[gap : gap + 1])]
    return joined(parts)
