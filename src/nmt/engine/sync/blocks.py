"""A page as a list of paragraphs, and where in its translation those of the last run are now."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import regex

from nmt.engine.decode.checks import size_of
from nmt.engine.formats.base.document import Document, Piece
from nmt.engine.sync.alignment import align, alike
from nmt.engine.sync.history import History
from nmt.engine.sync.lock import PERSON, RETIRED, LockEntry, layout_of
from nmt.engine.text.units import Unit

EDITED = 80  # percent. A paragraph that is less like its earlier text may hold a part of its neighbour
_FULL_STOP = regex.compile(r"[.!?]\s+\p{Lu}|[。！？].")  # between two sentences


@dataclass(eq=False)
class Block:
    """A paragraph, a heading or a cell, with what stands between it and the one before."""

    gap: str
    body: str
    start: int
    units: list[Unit]

    def __post_init__(self) -> None:
        self.text = " ".join(self.body.split())
        self.layout = layout_of(self.gap)

    @property
    def shape(self) -> list[str]:
        """Its gap's headings, list items, cells and tags, without the code that a translator may change."""
        markup = regex.sub(r"(?s)```.*?```", "", self.gap)
        return list(regex.findall(r"(?m)</?(?:h\d|p|li|td|th|dt|dd)\b|^#+ |\||-->", markup))


def blocks_of(document: Document) -> list[Block]:
    """The last one is empty, and has the end of the file as its gap."""
    pieces, text = [*document.pieces(), Piece(len(document.text), len(document.text), [])], document.text
    return [
        Block(text[before.end : piece.start], text[piece.start : piece.end], piece.start, piece.units)
        for before, piece in pairwise([Piece(0, 0, []), *pieces])
    ]


def first_difference(own: list[Block], theirs: list[Block]) -> Block | None:
    """Without records, only the layout and the lengths tell that a page and its translation go together."""
    for source, target in zip(own, theirs, strict=False):
        shorter, longer = sorted(size_of(each.text) for each in (source, target))
        if bool(source.units) != bool(target.units) or source.shape != target.shape or longer > 3 * shorter + 30:
            return target
    return None


def without_superseded(records: list[LockEntry], own: list[Block], theirs: list[Block]) -> list[LockEntry]:
    """In their order. A merge leaves a paragraph's line from both branches, of which the page bears one out."""
    sources, texts = {block.text: place for place, block in enumerate(own)}, {block.text for block in theirs}
    layouts = {(block.text, block.layout) for block in own}

    def merit(record: LockEntry) -> tuple[int, bool]:
        return (record.source in sources) + (record.text in texts), (record.source, record.layout) in layouts

    by_key: dict[str, list[LockEntry]] = defaultdict(list)
    for record in sorted(set(records), key=merit, reverse=True):
        kept = by_key[record.key]
        # Both branches may have given their own new paragraph this key.
        if not kept or (merit(record)[0] == 2 and all(each.source != record.source for each in kept)):
            kept.append(record)
    found = [record for kept in by_key.values() for record in kept]
    found.sort(key=lambda record: (record.key, sources.get(record.source, 0)))
    # A paragraph that one branch has moved has a line for its old place too.
    surplus = Counter(record.source for record in found) - Counter(block.text for block in own)
    if not any(source in sources for source in surplus if source):
        return found
    placed = align([record.text for record in found], [block.text for block in theirs]).same
    staying = {(found[place].source, found[place].text) for place in placed}
    return [
        record
        for place, record in enumerate(found)
        if place in placed or record.source not in surplus or (record.source, record.text) not in staying
    ]


@dataclass
class Found:
    """The translation's paragraphs, by the records of the last run."""

    blocks: dict[LockEntry, Block] = field(default_factory=dict)
    tangles: list[tuple[list[LockEntry], list[Block]]] = field(default_factory=list)
    """Paragraphs that a person has joined or split, with those that have come of them."""
    recut: set[LockEntry] = field(default_factory=set)
    """Edited neighbours between which sentences have moved."""


def find_again(records: list[LockEntry], theirs: list[Block], history: History) -> Found:
    alignment = align([record.text for record in records], [block.text for block in theirs])
    found = Found({records[old]: theirs[new] for old, new in alignment.same.items()})
    for old, new in alignment.changed:
        gone, blocks = [records[place] for place in old], [theirs[place] for place in new]
        if len(gone) == len(blocks):
            found.blocks.update(zip(gone, blocks, strict=True))
            found.recut.update(gone if _is_recut(gone, blocks) else ())
        elif gone and blocks and not all(_is_a_machines(block, history) for block in blocks):
            edited = _edited(gone, blocks)
            of_source = [record for record in gone if record.source]
            if edited or not of_source:
                found.blocks |= edited
            else:
                found.tangles.append((of_source, blocks))
    return found


def _is_a_machines(block: Block, history: History) -> bool:
    return history.earlier_author(None, block.text) not in (None, PERSON, RETIRED)


def _is_recut(records: list[LockEntry], blocks: list[Block]) -> bool:
    changes = [
        len(_FULL_STOP.findall(block.text)) - len(_FULL_STOP.findall(record.source))
        for record, block in zip(records, blocks, strict=True)
    ]
    return min(changes) < 0 < max(changes)


def _edited(records: list[LockEntry], blocks: list[Block]) -> dict[LockEntry, Block]:
    """Empty unless it is plain which paragraphs were only edited, beside others that were added or deleted."""
    pairs = alike([record.text for record in records], [block.text for block in blocks], EDITED)
    if len(pairs) < min(len(records), len(blocks)):
        return {}
    edited = {records[old]: blocks[new] for old, new in pairs.items()}
    others = [each.text for each in records if each not in edited] + [
        each.text for each in blocks if each not in edited.values()
    ]
    has_taken_from_one = any(
        2 * abs(len(block.text) - len(record.text)) > min(map(len, others)) for record, block in edited.items()
    )
    return {} if has_taken_from_one else edited
