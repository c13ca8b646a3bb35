"""From a table's rows to pairs, whatever file the rows came from."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from nmt.corpus.formats.columns import CURE, find_columns, looks_like_headings, named_columns
from nmt.corpus.formats.request import Pairs, Request
from nmt.errors import NmtError
from nmt.progress import say

Row = tuple[int, list[str]]  # the line it starts on, and its cells
HEAD_ROWS = 200
MOST_TITLE_ROWS = 10


def filled(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def _filled_cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row[1])


def find_header(head: list[Row], request: Request, name: str) -> int | None:
    corpus = request.corpus
    if corpus.header is False:
        return None
    find = find_columns if any(isinstance(column, str) for column in corpus.columns or ()) else named_columns
    for index, (line, cells) in enumerate(head[: MOST_TITLE_ROWS + 1]):
        if find(cells, request, f"{name}:{line}"):
            # A title can name the languages too. Then the header is the row after it.
            below = next((row for _, row in head[index + 1 : index + 2] if row != cells), None)
            return index + bool(below and find(below, request, f"{name}:{line}"))
    if corpus.header:
        return next((index for index, row in enumerate(head) if _filled_cells(row) > 1), 0)
    return None


def table_pairs(rows: Iterator[Row], request: Request, name: str, delimited: bool = True) -> Pairs:
    """In a `delimited` table, a row of another width may be a segment with a separator inside it."""
    corpus = request.corpus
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
        columns = _headless_columns(head[top:], width, request, name)
    else:
        columns = find_columns(first, request, f"{name}:{line}")
        if columns is None and corpus.header and not corpus.columns and width == 2:
            columns = 0, 1
    if columns is None:
        raise NmtError(
            f"{name}:{line}: no columns for {' and '.join(map(str, corpus.columns or request.languages))} among "
            f"{first[:10]}. {CURE}"
        )

    source, target = columns
    needed = max(columns) + 1
    for line, cells in chain(head[top + (header is not None) :], rows):
        if header is not None and cells == first:
            request.skipped["repeated header"] += 1
        elif not delimited or len(cells) == width:
            yield "".join(cells[source : source + 1]), "".join(cells[target : target + 1])
        elif (
            len(cells) >= needed
            and (
                len(cells) < width  # later columns are optional
                or (header is None and corpus.columns)
                or not any(map(str.strip, cells[width if widths[len(cells)] == len(head) - top - 1 > 1 else needed :]))
            )
        ):
            yield cells[source], cells[target]
        elif corpus.skip_bad_rows:
            request.skipped["bad row"] += 1
        else:
            raise NmtError(
                f"{name}:{line}: {len(cells)} cell{'s' * (len(cells) > 1)} in a table of {width} columns, so a "
                "segment may hold a separator or a line break. Mend the row, or set `skip_bad_rows` (--skip-bad-rows)"
                + (
                    "; `columns` (--columns 1 2) ignores further cells."
                    if len(cells) > width and header is None
                    else "."
                )
            )


def _title_rows(head: list[Row]) -> int:
    """Without a header, a title is rows of one cell, or of one filled cell above an empty row."""
    first = next((index for index, row in enumerate(head[: MOST_TITLE_ROWS + 1]) if _filled_cells(row) > 1), 0)
    apart = first and head[first][0] > head[first - 1][0] + 1
    return first if apart or all(len(cells) == 1 for _, cells in head[:first]) else 0


def _headless_columns(head: list[Row], width: int, request: Request, name: str) -> tuple[int, int] | None:
    line, first = head[0]
    if request.corpus.columns:
        return find_columns([""] * width, request, name)
    if request.corpus.header is None and looks_like_headings(first):
        raise NmtError(
            f"{name}:{line}: {first[:10]} looks like a header, but does not name {' and '.join(request.languages)}. "
            f"{CURE} If it is a pair, set `header: false` (--no-header)."
        )
    used = [index for index in range(width) if any(cells[index:] and cells[index].strip() for _, cells in head)]
    if len(used) < 2:
        raise NmtError(
            f"{name}:{line}: only one column. Give the other side's file too, or set `delimiter` (--delimiter)."
        )
    if used[1] != used[0] + 1:
        raise NmtError(f"{name}:{line}: column {used[0] + 2}, which would be the target, is empty. {CURE}")
    if len(head) > 1 and all("".join(cells[used[0] : used[0] + 1]).strip().isdigit() for _, cells in head):
        say(f"Warning: {name}: the first column holds only numbers, and is read as the source. {CURE}")
    return used[0], used[1]
