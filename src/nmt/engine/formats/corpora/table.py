"""From a table's rows to pairs, whatever file the rows came from."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from nmt.engine.formats.base.pairs import Pairs
from nmt.engine.formats.base.request import OtherLanguagesError, Request
from nmt.engine.formats.corpora.columns import (
    HINT,
    column,
    find_columns,
    is_language_heading,
    looks_like_headings,
    looks_like_keys,
    named_columns,
    usual_headings,
)
from nmt.engine.text.languages import is_tag
from nmt.engine.text.units import State
from nmt.system.errors import FileError, NmtError
from nmt.system.progress import say
from nmt.system.units import counted

Row = tuple[int, list[str]]  # the line it starts on, and its cells
HEAD_ROWS = 200
MAX_TITLE_ROWS = 10
_TRUE = {"true", "1", "yes", "x", "wahr", "vrai"}


def filled(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def _filled_cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row[1])


def find_header(head: list[Row], request: Request, name: str) -> int | None:
    options = request.options
    if options.header is False:
        return None
    find = find_columns if any(isinstance(column, str) for column in options.columns or ()) else named_columns
    for index, (line, cells) in enumerate(head[: MAX_TITLE_ROWS + 1]):
        if find(cells, request, f"{name}:{line}", [row for _, row in head[index + 1 :]]):
            # A title can name the languages too. Then the header is the row after it.
            below = next((row for _, row in head[index + 1 : index + 2] if row != cells), None)
            return index + bool(below and find(below, request, f"{name}:{line}"))
    if head and _is_numbered_header(head[0][1]):
        return 0
    if options.header:
        return next((index for index, row in enumerate(head) if _filled_cells(row) > 1), 0)
    return None


def _is_numbered_header(cells: list[str]) -> bool:
    """pandas heads unnamed columns with 0, 1 and so on, and its index with an empty cell."""
    numbers = cells[not cells[0] :]
    return len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]


def table_pairs(rows: Iterator[Row], request: Request, name: str, delimited: bool = True) -> Pairs:
    """In a `delimited` table, a row of another width may be a segment with a separator inside it."""
    options = request.options
    rows = filled(rows)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        return
    if _names_its_languages(head) and not options.columns:
        for request.position.line, cells in chain(head, rows):
            source, target, source_lang, target_lang, *_ = *cells, "", "", ""
            yield from request.oriented((source, target), (source_lang.strip(), target_lang.strip()))
        return
    header = find_header(head, request, name)
    top = _title_rows(head) if header is None and request.needs_targets else header or 0
    if top:
        request.skipped["title"] += top
        say(f"Note: {name}: what stands above line {head[top][0]} is taken for a title.")
    layout = _layout(head[top:], header is not None, request, name, delimited)
    signs = set() if options.header is False else usual_headings(request) | set(layout.headings[layout.source :][:1])
    titles = [cells for _, cells in head[:top]]

    for line, cells in chain(head[top + (header is not None) :], rows):
        request.position.line, folded = line, _folded(cells)
        # Files that were joined bring their headers along, perhaps with the columns in another order.
        if not signs.isdisjoint(folded) and (again := layout.after_header(cells, request, f"{name}:{line}")):
            request.skipped["repeated header"] += 1
            layout = again
        elif cells in titles:
            request.skipped["title"] += 1
        elif not request.needs_targets and layout.has_only_other_terms(cells):
            request.skipped["untranslated"] += 1
        elif not delimited or layout.accepts(cells):
            if not layout.is_fuzzy(folded) or request.takes(State.DRAFT, True, "fuzzy"):
                yield _cell(cells, layout.source), _cell(cells, layout.target)
        elif options.skip_bad_rows:
            request.skipped["bad row"] += 1
        else:
            has_spare_cells = len(cells) > layout.width and header is None
            raise FileError(
                name,
                line,
                f"{counted(len(cells), 'cell')} in a table of {layout.width} columns, so a segment may "
                "hold a separator or a line break. Fix the row, or set `skip_bad_rows` (--skip-bad-rows)"
                + ("; `columns` (--columns 1 2) ignores further cells." if has_spare_cells else "."),
                names_option=True,
            )


@dataclass(frozen=True)
class _Layout:
    source: int
    target: int
    width: int
    headings: list[str]
    body_width: int | None
    """The width of all rows under the header, where they agree."""
    ignores_rest: bool
    needs_targets: bool

    def accepts(self, cells: list[str]) -> bool:
        needed = max(self.source, self.target) + 1
        if len(cells) < needed:
            return len(cells) > self.source and not self.needs_targets
        if len(cells) <= self.width or self.ignores_rest:  # later columns are optional
            return True
        # In a row of its own width, any text after the two sides may be a piece of one.
        surplus = cells[self.width if len(cells) == self.body_width else needed :]
        return not any(map(str.strip, surplus))

    def has_only_other_terms(self, cells: list[str]) -> bool:
        """In a glossary, an empty target keeps its source as it is, unless another language has a term for it."""
        given = {
            index
            for index, heading in enumerate(self.headings)
            if _cell(cells, index).strip() and is_language_heading(heading)
        }
        return not _cell(cells, self.target).strip() and bool(given - {self.source})

    def is_fuzzy(self, folded: list[str]) -> bool:
        """Weblate exports a column that says which translations need editing."""
        return "fuzzy" in self.headings and _cell(folded, self.headings.index("fuzzy")) in _TRUE

    def after_header(self, cells: list[str], request: Request, place: str) -> "_Layout | None":
        """None if these cells are no header."""
        if _folded(cells) == self.headings:
            return self
        found = _later_header(cells, request, place)
        return found and replace(self, source=found[0], target=found[1], width=len(cells), headings=_folded(cells))


def _layout(head: list[Row], has_header: bool, request: Request, name: str, delimited: bool) -> _Layout:
    first, widths = head[0][1], Counter(len(cells) for _, cells in head)
    if has_header:
        width, (source, target) = len(first), _headed_columns(head, request, name)
    else:
        width = max(2, *(each for each in widths if widths[each] == max(widths.values()) or not delimited))
        source, target = _headless_columns(head, width, request, name)
    body_width = next((each for each, count in widths.items() if count == len(head) - 1 > 1), None)
    ignores_rest = not has_header and bool(request.options.columns)
    return _Layout(
        source, target, width, _folded(first) if has_header else [], body_width, ignores_rest, request.needs_targets
    )


def _names_its_languages(head: list[Row]) -> bool:
    """Whether each row ends in the codes of its two languages, as in a glossary of DeepL's."""
    return all(len(cells) == 4 and all(is_tag(cell.strip()) for cell in cells[2:]) for _, cells in head)


def _cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _folded(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _later_header(cells: list[str], request: Request, place: str) -> tuple[int, int] | None:
    if request.options.columns and not any(isinstance(each, str) for each in request.options.columns):
        return find_columns(cells, request, place) if named_columns(cells, request, place) else None
    try:
        found = find_columns(cells, request, place)
    except NmtError:  # several cells name one language, as in the pair "English", "Englisch"
        return None
    # "No" is a heading for Norwegian, but also an English answer.
    return None if found and {cells[side].strip().lower() for side in found} & {"no", "id"} else found


def _headed_columns(head: list[Row], request: Request, name: str) -> tuple[int, int]:
    (line, first), options = head[0], request.options
    columns = find_columns(first, request, f"{name}:{line}", [cells for _, cells in head[1:]])
    if columns is None and not options.columns:
        if _is_numbered_header(first):
            index = int(not first[0])
            body = [(number, cells[index:]) for number, cells in head[1:]] or [(line, first[index:])]
            source, target = _headless_columns(body, len(first) - index, request, name)
            return source + index, target + index
        if options.header and len(first) == 2:
            return 0, 1
    if columns is None:
        raise _no_columns(head[0], request, name)
    return columns


def _no_columns(row: Row, request: Request, name: str) -> NmtError:
    wanted = " and ".join(map(str, request.options.columns or request.languages))
    return FileError(name, row[0], f"no columns for {wanted} among {row[1][:10]}. {HINT}", names_option=True)


def _title_rows(head: list[Row]) -> int:
    """Without a header, a title is rows of one cell, or of one filled cell above an empty row."""
    first = next((index for index, row in enumerate(head[: MAX_TITLE_ROWS + 1]) if _filled_cells(row) > 1), 0)
    apart = first and head[first][0] > head[first - 1][0] + 1
    return first if apart or all(len(cells) == 1 for _, cells in head[:first]) else 0


def _headless_columns(head: list[Row], width: int, request: Request, name: str) -> tuple[int, int]:
    line, first = head[0]
    if request.options.columns:
        if columns := find_columns([""] * width, request, name):
            return columns
        raise _no_columns(head[0], request, name)
    if request.options.header is None and looks_like_headings(first):
        raise OtherLanguagesError(
            f"{name}:{line}: {first[:10]} looks like a header, but does not name {' and '.join(request.languages)}. "
            f"{HINT} If it is a pair, set `header: false` (--no-header).",
            names_option=True,
        )
    used = [index for index in range(width) if any(cells[index:] and cells[index].strip() for _, cells in head)]
    if used == [0] and not request.needs_targets and not any(re.search("[\t;,]", cells[0]) for _, cells in head):
        return 0, 1
    if len(used) < 2:
        raise FileError(
            name,
            line,
            "only one column. Give the other side's file too, or set `delimiter` (--delimiter).",
            names_option=True,
        )
    if used[1] != used[0] + 1:
        raise FileError(
            name, line, f"column {used[0] + 2}, which would be the target, is empty. {HINT}", names_option=True
        )
    source, target = (looks_like_keys(column([cells for _, cells in head], index)) for index in used[:2])
    if (source or target) and (len(used) > 2 or (source != target and len(head) > 1)):
        raise FileError(
            name,
            line,
            f"column {used[not source] + 1} holds keys, numbers or addresses, not text. {HINT}",
            names_option=True,
        )
    return used[0], used[1]
