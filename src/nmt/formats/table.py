"""From a table's rows to pairs, whatever file the rows came from."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from nmt.formats.columns import (
    HINT,
    column,
    find_columns,
    looks_like_headings,
    looks_like_keys,
    named_columns,
    usual_headings,
)
from nmt.formats.request import Pairs, Request
from nmt.system.errors import NmtError
from nmt.system.progress import say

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
    header = find_header(head, request, name)
    top = _title_rows(head) if header is None else header
    if top:
        request.skipped["title"] += top
        say(f"Note: {name}: what stands above line {head[top][0]} is taken for a title.")
    line, first = head[top]
    widths = Counter(len(cells) for _, cells in head[top:])
    usual = max(2, *(each for each in widths if widths[each] == max(widths.values()) or not delimited))
    width = usual if header is None else len(first)
    if header is None:
        source, target = _headless_columns(head[top:], width, request, name)
    else:
        source, target = _headed_columns(head[top:], request, name)
    headings = [] if header is None else _folded(first)
    fuzzy = _fuzzy_column(headings)
    signs = set() if options.header is False else usual_headings(request) | set(headings[source : source + 1])
    titles = [cells for _, cells in head[:top]]

    for line, cells in chain(head[top + (header is not None) :], rows):
        needed = max(source, target) + 1
        # Files that were joined bring their headers along, perhaps with the columns in another order.
        if not signs.isdisjoint(folded := _folded(cells)) and (
            again := (source, target) if folded == headings else _later_header(cells, request, f"{name}:{line}")
        ):
            request.skipped["repeated header"] += 1
            (source, target), headings, width = again, folded, len(cells)
            fuzzy = _fuzzy_column(headings)
        elif cells in titles:
            request.skipped["title"] += 1
        elif (
            not delimited
            or len(cells) == width
            or (
                len(cells) >= needed
                and (
                    len(cells) < width  # later columns are optional
                    or (header is None and options.columns)
                    or not any(
                        map(str.strip, cells[width if widths[len(cells)] == len(head) - top - 1 > 1 else needed :])
                    )
                )
            )
        ):
            if fuzzy is None or "".join(folded[fuzzy : fuzzy + 1]) not in _TRUE or request.takes_unfinished("fuzzy"):
                yield "".join(cells[source : source + 1]), "".join(cells[target : target + 1])
        elif options.skip_bad_rows:
            request.skipped["bad row"] += 1
        else:
            raise NmtError(
                f"{name}:{line}: {len(cells)} cell{'s' * (len(cells) > 1)} in a table of {width} columns, so a "
                "segment may hold a separator or a line break. Fix the row, or set `skip_bad_rows` (--skip-bad-rows)"
                + (
                    "; `columns` (--columns 1 2) ignores further cells."
                    if len(cells) > width and header is None
                    else "."
                )
            )


def _folded(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _fuzzy_column(headings: list[str]) -> int | None:
    """Weblate exports a column that says which translations need editing."""
    return headings.index("fuzzy") if "fuzzy" in headings else None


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
    return NmtError(f"{name}:{row[0]}: no columns for {wanted} among {row[1][:10]}. {HINT}")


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
        raise NmtError(
            f"{name}:{line}: {first[:10]} looks like a header, but does not name {' and '.join(request.languages)}. "
            f"{HINT} If it is a pair, set `header: false` (--no-header)."
        )
    used = [index for index in range(width) if any(cells[index:] and cells[index].strip() for _, cells in head)]
    if len(used) < 2:
        raise NmtError(
            f"{name}:{line}: only one column. Give the other side's file too, or set `delimiter` (--delimiter)."
        )
    if used[1] != used[0] + 1:
        raise NmtError(f"{name}:{line}: column {used[0] + 2}, which would be the target, is empty. {HINT}")
    source, target = (looks_like_keys(column([cells for _, cells in head], index)) for index in used[:2])
    if (source or target) and (len(used) > 2 or (source != target and len(head) > 1)):
        raise NmtError(
            f"{name}:{line}: column {used[not source] + 1} holds keys, numbers or addresses, not text. {HINT}"
        )
    return used[0], used[1]
