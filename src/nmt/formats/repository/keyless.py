"""Files without keys, such as Markdown. The lock has their pieces in order, and each side is aligned with it."""

import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import groupby, pairwise

import regex
from rapidfuzz import fuzz

from nmt.formats.document import Document, Piece, Translations, edited
from nmt.formats.repository.lock import PERSON, Record
from nmt.formats.repository.strings import Bundle, String
from nmt.system.errors import NmtError
from nmt.text.segment import Code, Parts, codes_of, plain
from nmt.text.units import Outcome, Unit

END = "~"  # the key of what follows the last piece
_PART_OF = " ⁂ "  # between a part of a sentence and the whole
_STEP, _LEAST_STEP = 100.0, 0.001
MAX_COMPARISONS = 250_000
_FULL_STOP = regex.compile(r"[.!?]\s+\p{Lu}|[。！？].")  # between two sentences


@dataclass(eq=False)
class _Block:
    """A piece, with what stands between it and the one before."""

    gap: str
    body: str
    text: str
    piece: Piece
    extras: list["_Block"] = field(default_factory=list)
    """Those before it that a person has added."""


def _blocks(document: Document) -> list[_Block]:
    """The last one is empty, and has the end of the file as its gap."""
    pieces, text = [*document.pieces(), Piece(len(document.text), len(document.text), [])], document.text
    return [
        _Block(
            text[before.end : piece.start],
            text[piece.start : piece.end],
            document.spelling(piece.start, piece.end, piece.units) if piece.units else "",
            piece,
        )
        for before, piece in pairwise([Piece(0, 0, []), *pieces])
    ]


def _aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int | None, int | None, bool]]:
    """Places in both, in order, and whether the stretch around them has as many on each side."""
    for tag, first, last, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if last - first == end - start:
            yield from ((first + step, start + step, True) for step in range(end - start))
            continue
        paired = _most_alike(old[first:last], new[start:end])
        done = (0, 0)
        for own, theirs in [*paired, (last - first, end - start)]:
            yield from ((first + step, None, tag == "delete") for step in range(done[0], own))
            yield from ((None, start + step, False) for step in range(done[1], theirs))
            if own < last - first:
                yield first + own, start + theirs, False
            done = own + 1, theirs + 1


def _most_alike(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """As many pairs as the shorter side has, in order."""
    if len(old) > len(new):
        return [(own, theirs) for theirs, own in _most_alike(new, old)]
    pairs, spare = [], len(new) - len(old)
    if len(old) * spare > MAX_COMPARISONS:
        return [(index, index) for index in range(len(old))]
    start = 0
    for index, text in enumerate(old):
        start = 1 + max(range(start, index + spare + 1), key=lambda place: fuzz.ratio(text, new[place]))
        pairs.append((index, start - 1))
    return pairs


def _moved(records: list[Record], pieces: list[_Block]) -> dict[Record, _Block]:
    """The pieces that a person has put elsewhere, unchanged."""
    old, new = [each.text for each in records], [each.text for each in pieces]
    changes = [each for each in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if each[0] != "equal"]
    left = {piece.text: piece for *_, start, end in changes for piece in pieces[start:end]}
    gone = (record for _, first, last, *_ in changes for record in records[first:last])
    return {record: left.pop(record.text) for record in gone if record.text in left}


def _recut(records: list[Record], found: dict[Record, _Block]) -> set[Record]:
    """Edited neighbours between which sentences have moved, as when a join and a split leave as many pieces."""
    recut: set[Record] = set()
    for is_edited, group in groupby(records, lambda each: each in found and found[each].text != each.text):
        run = list(group) if is_edited else []
        if run[1:] and any(
            len(_FULL_STOP.findall(each.text)) != len(_FULL_STOP.findall(found[each].text)) for each in run
        ):
            recut.update(run)
    return recut


class Keyless(Bundle):
    def __init__(self, source: Document, target: Document | None, records: list[Record]) -> None:
        self.source, self.target = source, target
        self._own, theirs = _blocks(source), _blocks(target) if target else []
        if target and not records and source.text:
            records = self._adopted(target, theirs)
        end = next((each for each in records if each.key == END), None)
        records = sorted({each for each in records if each.key != END})
        self._found, unsure = self._locate(records, theirs)
        if end and theirs:
            self._found[end] = theirs[-1]
        self._records = [*self._assign(records), end]
        self.strings = []
        for key, block, record in zip(self._keys(), self._own, self._records, strict=True):
            self.strings.append(self._string(key, self._source_of(block), record, block, unsure))
        gone = sorted(set(records) - set(self._records))
        self.strings += [self._string(each.key, None, each, self._own[-1], unsure) for each in gone]
        self._pieces = {string: block.piece for string, block in zip(self.strings, self._own, strict=False)}
        self.is_untouched = not any(block.extras for block in theirs)
        kept = [each for each in self._records[:-1] if each]
        self.is_laid_out = (
            bool(target)
            and kept == sorted(kept)
            and all(
                not each.record or each.record.layout == each.layout for each in self.strings if each.source is not None
            )
        )

    def _source_of(self, block: _Block) -> str:
        return block.text + (_PART_OF + block.piece.sentence if block.piece.sentence else "")

    def _layout_of(self, block: _Block) -> str:
        if self.source.is_text:
            return f"{zlib.crc32(block.gap.replace(chr(13), '').encode()):08x}"
        return "" if block.piece.units else f"{zlib.crc32(self.source.content):08x}"

    def _string(self, key: str, source: str | None, record: Record | None, own: _Block, unsure: set[Record]) -> String:
        found = self._found.get(record) if record else None
        # A person has joined it with its neighbour, or it is the end of the file.
        is_absorbed = key == END or record in unsure
        text = found.text if found else "" if is_absorbed else None
        is_aligned = bool(text) and record not in unsure and _PART_OF not in (record.source if record else "")
        return String(
            key, source, text, record, (found or own).piece.start, layout=self._layout_of(own), is_aligned=is_aligned
        )

    def _adopted(self, target: Document, theirs: list[_Block]) -> list[Record]:
        """Before the first run, only the layout tells which piece translates which."""
        if not theirs[:-1] or ([each.text for each in theirs] == [each.text for each in self._own] and theirs[2:]):
            return []  # empty, or a copy of the source
        for own, other in zip(self._own, theirs, strict=False):
            is_end_of_one = bool(own.piece.units) != bool(other.piece.units)
            if is_end_of_one or (self.source.is_text and _shape(own.gap) != _shape(other.gap)):
                raise NmtError(
                    f"{target.name}:{target.line_of(other.piece.start)}: from here on it does not match "
                    f"{self.source.name}:{self.source.line_of(own.piece.start)}, so its paragraphs cannot be told "
                    "apart. "
                    "Give both the same headings and paragraphs once, or delete it to have it translated."
                )
        keys = [*(_key(_STEP * place) for place in range(1, len(theirs))), END]
        return [
            Record(key, self._source_of(own), other.text, PERSON, self._layout_of(own))
            for key, own, other in zip(keys, self._own, theirs, strict=True)
        ]

    def _locate(self, records: list[Record], theirs: list[_Block]) -> tuple[dict[Record, _Block], set[Record]]:
        """Each record's piece in the translation, and those around which a person has split or joined pieces."""
        found, unsure, extras = _moved(records, theirs[:-1]), set(), []
        self._is_reordered, moved = bool(found), set(found.values())
        records, pieces = (
            [each for each in records if each not in found],
            [each for each in theirs[:-1] if each not in moved],
        )
        for own, other, is_even in _aligned([each.text for each in records], [each.text for each in pieces]):
            if own is None:
                extras.append(pieces[other or 0])
                continue
            if other is not None:
                found[records[own]], pieces[other].extras, extras = pieces[other], extras, []
            if not is_even:
                unsure.add(records[own])
        if theirs:
            theirs[-1].extras = extras
        return found, unsure | _recut(records, found)

    def _assign(self, records: list[Record]) -> list[Record | None]:
        """Each piece's record: that of the same source, wherever it stood, or else of the source in its place."""
        sources = list(map(self._source_of, self._own[:-1]))
        places = [
            (own, new)
            for own, new, _ in _aligned([each.source for each in records], sources)
            if own is not None and new is not None
        ]
        assigned = {new: records[own] for own, new in places if records[own].source == sources[new]}
        left: dict[str, deque[Record]] = defaultdict(deque)
        for record in sorted(set(records) - set(assigned.values())):
            left[record.source].append(record)
        assigned |= {
            new: left[text].popleft() for new, text in enumerate(sources) if new not in assigned and left[text]
        }
        used = set(assigned.values())
        assigned |= {new: records[own] for own, new in places if new not in assigned and records[own] not in used}
        return list(map(assigned.get, range(len(sources))))

    def _keys(self) -> list[str]:
        """They sort as the pieces stand. A piece keeps its key if it can, so an insertion adds one line."""
        count, last = len(self._own) - 1, 0.0
        fixed = {-1: last}
        for place, record in enumerate(self._records[:-1]):
            if record and float(record.key) > last:
                fixed[place] = last = float(record.key)
        fixed[count] = last + _STEP * (count - max(fixed))
        numbers = [
            low + (high - low) * step / (end - start)
            for (start, low), (end, high) in pairwise(fixed.items())
            for step in range(end - start)
        ][1:]
        if any(high - low < _LEAST_STEP for low, high in pairwise([0.0, *numbers])):
            numbers = [_STEP * place for place in range(1, count + 1)]
        return [*map(_key, numbers), END]

    def pair(self, key: str, source: str, text: str) -> Unit | None:
        sides = [self.source.units_of(each) for each in (source, text)]
        if _PART_OF in source or not all(sides):
            return None
        own, theirs = (max(units, key=lambda unit: len(plain(unit.source))) for units in sides)
        if not self.source.is_text:
            return replace(own, target=theirs.source)
        markup = (source, text) if own.markup[0] else ("", "")
        return Unit([plain(own.source)], [plain(theirs.source)], syntax=own.syntax, markup=markup)

    def units(self, string: String) -> list[Unit]:
        return self._pieces[string].units

    def rewritten(self, strings: Collection[String], translations: Translations) -> tuple[Document, dict[str, str]]:
        all_units = {unit: Outcome(unit.source) for unit in self.source.units} | translations
        if not self.source.is_text:
            all_units |= self._carried_over(strings)
        done = replace(self.source, text=edited(self.source.text, self.source.edits(all_units)))
        blocks = _blocks(done)
        if len(blocks) != len(self._own):
            raise NmtError(
                f"The translation of {self.source.name} has other paragraphs than its source. Simplify its markup."
            )
        if self.source.is_text and self.target:
            return replace(self.target, text="".join(self._spliced(strings, blocks))), self._texts(strings, blocks)
        return done, {string.key: block.text for string, block in zip(self.strings, blocks, strict=False)}

    def _texts(self, opened: Collection[String], fresh: list[_Block]) -> dict[str, str]:
        return {
            each.key: block.text if each in opened else each.text or ""
            for each, block in zip(self.strings, fresh, strict=False)
        }

    def _spliced(self, opened: Collection[String], fresh: list[_Block]) -> Iterator[str]:
        """What a person has changed or added stays, wherever the source is as it was."""
        extras, gaps = self._extras(), self._gaps()
        for string, block in zip(self.strings, fresh, strict=False):
            found = self._found.get(string.record) if string.record else None
            if not found and string not in opened and string.key != END:
                continue
            is_same_gap = not self._is_reordered and string.record and string.record.layout == string.layout
            for extra, layout in extras.pop(string, ()):
                if layout != string.layout:
                    raise self._in_the_way(extra)
                yield extra.gap + extra.body
            yield found.gap if found and is_same_gap else gaps.get(string.layout, block.gap)
            yield found.body if found and string not in opened else block.body

    def _gaps(self) -> dict[str, str]:
        """By their layout, those that stand once, such as a block of code whose comments a person has translated."""
        counts = Counter(record.layout for record in self._found)
        return {
            record.layout: block.gap
            for record, block in self._found.items()
            if counts[record.layout] == 1 and not self._is_reordered
        }

    def _extras(self) -> dict[String, list[tuple[_Block, str]]]:
        """By the string that they stand before, or the next one if that has gone."""
        strings = {each.record: each for each in self.strings if each.source is not None}
        placed: dict[String, list[tuple[_Block, str]]] = {}
        waiting: list[tuple[_Block, str]] = []
        for record, block in self._found.items():
            waiting += [(extra, record.layout) for extra in block.extras]
            if record in strings:
                placed[strings[record]], waiting = waiting, []
        return placed

    def _carried_over(self, opened: Collection[String]) -> Translations:
        """A file that is not text is made anew from its source, and gets the old paragraphs with the source's codes."""
        if extra := next((extra for block in self._found.values() for extra in block.extras), None):
            raise self._in_the_way(extra)
        carried = {}
        for string, own in zip(self.strings, self._own[:-1], strict=False):
            if string not in opened:
                if not (found := self._found.get(string.record) if string.record else None):
                    raise NmtError(
                        f"{self.source.name}: its translation has joined {own.text[:40]!r} with a neighbour. Part "
                        "them again."
                    )
                carried[own.piece.units[0]] = Outcome(
                    _with_codes_of(own.piece.units[0].source, found.piece.units[0].source)
                )
        return carried

    def _in_the_way(self, extra: _Block) -> NmtError:
        assert self.target
        return NmtError(
            f"{self.target.name}:{self.target.line_of(extra.piece.start)}: the source lacks this paragraph, and has "
            "changed so that it has no place. Move it, remove it, or add it to the source."
        )


def _key(number: float) -> str:
    return f"{number:013.4f}"


def _shape(gap: str) -> list[str]:
    """Its headings, list items, cells and tags, without the code and the addresses that a translator may change."""
    return list(regex.findall(r"(?m)</?(?:h\d|p|li|td|th|dt|dd)\b|^#+ |\||-->", regex.sub(r"(?s)```.*?```", "", gap)))


def _with_codes_of(source: Parts, target: Parts) -> Parts:
    """Word numbers links and notes anew when it saves, so the source's own have to stand in."""
    left: dict[tuple[str, str], deque[Code]] = defaultdict(deque)
    for code in codes_of(source):
        left[code.name, code.text].append(code)
    return [
        left[part.name, part.text].popleft()
        if isinstance(part, Code) and part.name != "r" and left[part.name, part.text]
        else part
        for part in target
    ]
