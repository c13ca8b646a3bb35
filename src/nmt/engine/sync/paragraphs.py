"""Pages without keys, such as Markdown. The lock has their paragraphs in order, and each side is aligned with it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import regex

from nmt.engine.formats.base.document import Document, Translations, edited
from nmt.engine.sync.alignment import align, alike, rising
from nmt.engine.sync.blocks import Block, Found, blocks_of, find_again, without_superseded
from nmt.engine.sync.history import History
from nmt.engine.sync.lock import END, MEMORY, LockEntry
from nmt.engine.sync.strings import Bundle, Status, String
from nmt.engine.text.segment import plain
from nmt.engine.text.units import Outcome, Unit
from nmt.system.errors import NmtError

REWORDED = 50  # percent. A source that is less like an old one is a new one
_STEP, _LEAST_STEP = 100.0, 0.001


@dataclass(eq=False)
class _Row:
    """A paragraph of the source, of the translation, or of both. The last row stands for the end of the file."""

    own: Block | None
    record: LockEntry | None = None
    found: list[Block] = field(default_factory=list)
    """In the translation. The first row of a tangle has all of its paragraphs, and the others none."""
    is_tangled: bool = False
    is_guessed: bool = False
    """Whether it is new on both sides, so that the two may have nothing to do with each other."""
    string: String = field(init=False)

    @property
    def has_same_gap(self) -> bool:
        """Whether the translation's gap is right for the source's."""
        if not (self.own and self.found):
            return self.is_tangled
        return self.own.layout in (self.found[0].layout, self.record.layout if self.record else self.own.layout)


class Paragraphs(Bundle):
    has_keys = False

    def __init__(
        self,
        documents: tuple[Document, Document | None],
        blocks: tuple[list[Block], list[Block]],
        history: History,
        relocate: Callable[[Document], Document],
    ) -> None:
        """Without records, the two pages have to go together paragraph by paragraph."""
        (self.source, self.target), (self._own, self._theirs), self._relocate = documents, blocks, relocate
        records = without_superseded(history.records, self._own, self._theirs)
        end = records.pop() if records and records[-1].key == END else None
        if records or not self._theirs:
            self._found = find_again(records, self._theirs[:-1], history)
            rows = self._of_the_source(records)
        else:
            self._found = Found()
            rows = [_Row(own, None, [theirs]) for own, theirs in zip(self._own[:-1], self._theirs, strict=False)]
        self._rows = self._with_those_of_the_translation([*rows, _Row(self._own[-1], end, self._theirs[-1:])])
        for row, key in zip(self._rows, _keys(self._rows), strict=True):
            row.string = self._string(row, key, history)
        self.strings = [row.string for row in self._rows[:-1]]
        self._by_string = {row.string: row for row in self._rows}
        self.is_laid_out = bool(self.target) and self._has_the_sources_layout(records)
        self.obstacle = self._obstacle(records) if self.target and self.source.text else None

    @property
    def frame(self) -> LockEntry:  # type: ignore[override]
        end = self._rows[-1].string
        return LockEntry(END, "", "", MEMORY, end.layout, end.wrote)

    def _of_the_source(self, records: list[LockEntry]) -> list[_Row]:
        """Each paragraph gets the record of the same source, wherever that stood, or else of the one in its place."""
        records, blocks = [each for each in records if each.source], self._own[:-1]
        alignment = align([each.source for each in records], [each.text for each in blocks])
        assigned = {new: records[old] for old, new in alignment.same.items()}
        for old, new in alignment.changed:
            sources, texts = [records[place].source for place in old], [blocks[place].text for place in new]
            pairs = (
                {place: place for place in range(len(old))} if len(old) == len(new) else alike(sources, texts, REWORDED)
            )
            assigned |= {new[theirs]: records[old[own]] for own, theirs in pairs.items()}
        found = {record: [block] for record, block in self._found.blocks.items()}
        found |= {tangled[0]: blocks for tangled, blocks in self._found.tangles}
        in_tangles = {record for tangled, _ in self._found.tangles for record in tangled}
        rows = [_Row(block, assigned.get(place)) for place, block in enumerate(blocks)]
        for row in (each for each in rows if each.record):
            assert row.record
            row.found, row.is_tangled = found.get(row.record, []), row.record in in_tangles
        return rows

    def _with_those_of_the_translation(self, rows: list[_Row]) -> list[_Row]:
        """Each paragraph that only the translation has stands before the row that follows it there."""
        row_of = {block: row for row in rows for block in row.found}
        records = {block: record for record, block in self._found.blocks.items()}
        before: dict[_Row, list[_Row]] = {}
        waiting: list[_Row] = []
        for block in self._theirs:
            if block not in row_of:
                waiting.append(_Row(None, records.get(block), [block]))
            elif waiting:
                before[row_of[block]], waiting = waiting, []
        result: list[_Row] = []
        for row in rows:
            result += _unless_added_to_both(before.get(row, []), result)
            result.append(row)
        return result

    def _string(self, row: _Row, key: str, history: History) -> String:
        own, record = row.own, row.record
        source, found = own.text if own else None, row.found[0] if row.found else None
        position = (found or own or self._own[-1]).start
        if row.is_tangled and record:  # it keeps its record, by which the tangle is found again
            return String(
                key, source, record.text, position, record, is_aligned=False, is_tangled=True, status=Status.CURRENT
            )
        was_recut = record and found and not record.is_aligned and record.text == found.text
        is_aligned = not (was_recut or record in self._found.recut)
        string = String(
            key, source, found.text if found else None, position, is_aligned=is_aligned, is_fixed=not is_aligned
        )
        string.record = record if record and (record.source or not record.is_persons) else None
        if record:
            string.layout, string.wrote = record.layout, record.wrote
        if own and row.has_same_gap:
            string.layout = own.layout
        history.judge(string)
        if row.is_guessed and string.is_persons:
            string.status = Status.HELD
        return string

    def _has_the_sources_layout(self, records: list[LockEntry]) -> bool:
        places = {record: place for place, record in enumerate(records)}
        order = [places[row.record] for row in self._rows if row.own and row.record in places]
        return order == sorted(order) and all(row.has_same_gap for row in self._rows if row.own and row.found)

    @property
    def _keeps_its_paragraphs(self) -> bool:
        return self.is_laid_out and not any(each.status in (Status.MISSING, Status.REMOVED) for each in self.strings)

    def _obstacle(self, records: list[LockEntry]) -> tuple[int, str] | None:
        places = {row.record: (place, row) for place, row in enumerate(row for row in self._rows if row.own)}
        for tangled, blocks in self._found.tangles:
            first = places.get(tangled[0], (0, None))[0]
            for step, record in enumerate(tangled):
                place, row = places.get(record, (-1, None))
                if (
                    place != first + step
                    or not (row and row.own)
                    or (row.own.text, row.own.layout) != (record.source, record.layout)
                ):
                    return blocks[0].start, "a person has joined or split these paragraphs"
        if self._keeps_its_paragraphs:
            return None
        order = [self._found.blocks[record].start for record in records if record in self._found.blocks]
        if moved := [after for before, after in pairwise(order) if after < before]:
            return moved[0], "a person has put its paragraphs in another order"
        gaps = self._gaps
        for row, following in pairwise(self._rows):
            is_added = not row.own and row.string.status is not Status.REMOVED
            if is_added and not self._stays_in_place(row, following):
                return row.found[0].start, "a person has added this paragraph, and it has no place any more"
        for row in (each for each in self._rows if each.found and each.found[0] not in gaps.values()):
            if not self._is_nmts_gap(row):
                return row.found[0].start, "a person has changed its markup, code or front matter above this line"
        return None

    def _stays_in_place(self, added: _Row, following: _Row) -> bool:
        """Whether what follows an added paragraph starts as it did. Its own gap may hold a part of that."""
        if not following.own and following.string.status is not Status.REMOVED:
            return True
        layout = following.record.layout if following.record else None
        heir = next(row for row in self._rows[self._rows.index(following) :] if row.own and row.found)
        return bool(heir.own and heir.own.layout == layout) or (heir is following and heir.has_same_gap)

    @cached_property
    def _gaps(self) -> dict[_Row, Block]:
        """The rows that keep a gap of the translation's, each with the paragraph that has it now."""
        gaps, is_after_a_deleted_one = {}, False
        for row in self._rows:
            if (
                row.found
                and row.string.status is not Status.REMOVED
                and (not row.own or (row.has_same_gap and not is_after_a_deleted_one))
            ):
                gaps[row] = row.found[0]
            is_after_a_deleted_one = bool(row.own and row.record and not row.found and not row.is_tangled)
        # A block of code stays in its place when the paragraph after it is another one.
        counts = Counter(row.record.layout for row in self._rows if row.record)
        spare = {row.record.layout: row.found[0] for row in self._rows if row.record and row.found and row not in gaps}
        for row in self._rows:
            if (
                row.own
                and row not in gaps
                and counts[row.own.layout] == 1
                and row.own.layout in spare
                and not (row.record and row.record.layout == row.own.layout)
            ):
                gaps[row] = spare.pop(row.own.layout)
        return gaps

    @cached_property
    def _lines_of_the_source(self) -> set[str]:
        return {line.strip() for block in self._own for line in block.gap.splitlines()}

    def _is_nmts_gap(self, row: _Row) -> bool:
        """Whether nmt wrote it, or it says nothing that the source does not."""
        block, record = row.found[0], row.record
        if record and block.layout in (record.layout, record.wrote):
            return True
        worded = (line.strip() for line in block.gap.splitlines() if regex.search(r"\w", line))
        return self._lines_of_the_source.issuperset(worded)

    @property
    def is_nmts(self) -> bool:
        rows = [row for row in self._rows if row.found]
        keys = [row.record.key for row in rows if row.record]
        is_in_order = keys == sorted(keys) and len(keys) == len(rows) == len(self._theirs)
        return is_in_order and not any(each.is_persons for each in self.strings) and all(map(self._is_nmts_gap, rows))

    def pair(self, key: str, source: str, text: str) -> Unit | None:
        sides = [replace(self.source, text=each).units for each in (source, text)]
        if not all(sides):
            return None
        own, theirs = (max(units, key=lambda unit: len(plain(unit.source))) for units in sides)
        markup = (source, text) if own.markup[0] else ("", "")
        return Unit([plain(own.source)], [plain(theirs.source)], syntax=own.syntax, markup=markup)

    def units(self, string: String) -> list[Unit]:
        own = self._by_string[string].own
        return own.units if own else []

    def rewritten(self, opened: set[String], translations: Translations) -> tuple[bytes, dict[String, str]]:
        all_units = {unit: Outcome(unit.source) for unit in self.source.units} | translations
        done = self._relocate(replace(self.source, text=edited(self.source.text, self.source.edits(all_units))))
        if len(blocks := blocks_of(done)) != len(self._own):
            raise NmtError(
                f"The translation of {self.source.name} has other paragraphs than its source. Simplify its markup."
            )
        fresh = dict(zip((row for row in self._rows if row.own), blocks, strict=True))
        texts = {string: fresh[self._by_string[string]].text for string in opened}
        if self.target and self._keeps_its_paragraphs:
            rows = (self._by_string[string] for string in opened)
            edits = ((row.found[0].start, row.found[0].start + len(row.found[0].body), fresh[row].body) for row in rows)
            return self.encoded(replace(self.target, text=edited(self.target.text, edits))), texts
        text = "".join(self._spliced(opened, fresh))
        return self.encoded(replace(self.target or done, text=text)), texts

    def _spliced(self, opened: set[String], fresh: dict[_Row, Block]) -> Iterator[str]:
        """Also notes in each string which gap it has got."""
        newline = (self.target or self.source).newline
        wrote = {row.found[0]: row.string.wrote for row in self._rows if row.found}
        for row in self._rows:
            string = row.string
            if string.status is Status.REMOVED or (row.is_tangled and not row.found):
                continue
            if row in self._gaps:
                yield self._gaps[row].gap
                string.wrote = wrote[self._gaps[row]]
            else:
                yield regex.sub(r"\r\n|\r|\n", newline, fresh[row].gap)
                string.wrote = "" if row.own and fresh[row].layout == row.own.layout else fresh[row].layout
            if row.own:
                string.layout = row.own.layout
            if string in opened:
                yield regex.sub(r"\r\n|\r|\n", newline, fresh[row].body)
            elif row.found:
                yield row.found[0].body + "".join(block.gap + block.body for block in row.found[1:])


def _unless_added_to_both(extras: list[_Row], before: list[_Row]) -> list[_Row]:
    """New paragraphs of the translation are those of the source's new ones at that place, if they have their shapes."""
    new = [row for row in extras if not row.record]
    count = next((count for count, row in enumerate(reversed(before)) if row.record or row.found), len(before))
    rows = before[len(before) - count :]
    if (
        not new
        or len(new) != len(extras)
        or [row.own and row.own.shape for row in rows] != [row.found[0].shape for row in new]
    ):
        return extras
    for row, extra in zip(rows, new, strict=True):
        row.found, row.is_guessed = extra.found, True
    return []


def _keys(rows: list[_Row]) -> list[str]:
    """They sort as the rows stand. A row keeps its key if it can, so an insertion adds one line to the lock."""
    count = len(rows) - 1
    old = [float(row.record.key) if row.record else 0.0 for row in rows[:-1]]
    fixed = {-1: 0.0} | {place: old[place] for place in rising(old)}
    fixed[count] = max(fixed.values()) + _STEP * (count - max(fixed))
    numbers = [
        low + (high - low) * step / (end - start)
        for (start, low), (end, high) in pairwise(fixed.items())
        for step in range(end - start)
    ][1:]
    if any(high - low < _LEAST_STEP for low, high in pairwise([0.0, *numbers])):
        numbers = [_STEP * place for place in range(1, count + 1)]
    return [*(f"{number:013.4f}" for number in numbers), END]
