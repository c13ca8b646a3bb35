"""Plain text, TSV and CSV: finding the delimiter, and whether quotes are syntax or text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from nmt.engine.formats.base.decoding import MAX_LINE_LENGTH, TextFile
from nmt.engine.formats.base.pairs import Pairs
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.corpora.aligned import read_aligned
from nmt.engine.formats.corpora.table import HEAD_ROWS, Row, filled, find_header, table_pairs
from nmt.system.errors import FileError, NmtError

DELIMITERS = "\t;,|"
_EXCEL_HINT = re.compile(r"sep=(.)")
_CELL = r'(?:"(?:[^"]|"")*+"|[^"\t]*+)'
_QUOTED_RECORD = re.compile(rf"{_CELL}(?:\t{_CELL})*+")

csv.field_size_limit(MAX_LINE_LENGTH)


def read_delimited(file: CorpusFile, request: Request, kind: str) -> Pairs:
    """`kind` is tsv, csv, or text for a file whose name promises neither."""
    text, options = request.text(file), request.options
    delimiter = options.delimiter or _find_delimiter(text, request, kind)
    quoted = options.quoted
    if quoted is None:
        quoted = delimiter != "\t" or _is_quoted_tsv(text)
    return table_pairs(_rows(text.lines(), delimiter, quoted, file.name), request, file.name)


def _rows(lines: Iterator[str], delimiter: str, quoted: bool, name: str) -> Iterator[Row]:
    # Each of several joined files may start with a byte-order mark and with Excel's hint.
    lines = ("" if _EXCEL_HINT.fullmatch(line) else line for line in (each.lstrip("\ufeff") for each in lines))
    if not quoted:
        yield from ((number, line.split(delimiter)) for number, line in enumerate(lines, 1))
        return
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=delimiter != " "
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        raise FileError(
            name,
            start,
            "a quoted cell is not closed where it should be. Fix its quotes or, if quotes "
            "are plain text in this file, set `quoted: false` (--no-quoted).",
            names_option=True,
        ) from None


def _find_delimiter(text: TextFile, request: Request, kind: str) -> str:
    name = text.file.name
    lines = list(islice(text.lines(), 5 * HEAD_ROWS))
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        return hint[1]
    evenness = {}
    for delimiter in DELIMITERS:
        head: list[Row] = []
        with suppress(NmtError):  # a wrong delimiter misplaces quotes
            head.extend(filled(_rows(iter(lines), delimiter, True, name)))
        plain = list(filled(_rows(iter(lines), delimiter, False, name)))
        if request.options.header is None and find_header(head, request, name) is not None:
            return delimiter
        evenness[delimiter] = max(
            _evenness(head) * (len(head) > len(plain) / 4), _evenness(plain) * (delimiter == "\t")
        )
    best = max(evenness.values())
    # Sentences are full of commas, so a file that may be one side of a corpus is never split at them.
    if evenness["\t"] > 0.5 or kind == "text" or (kind == "tsv" and best < 1) or not best:
        return "\t"
    found = [delimiter for delimiter, even in evenness.items() if even == best or (delimiter == ";" and even > 0.5)]
    if len(found) > 1:
        raise FileError(
            name,
            1,
            f"its columns could be separated by {' or by '.join(map(repr, found))}. Set `delimiter` (--delimiter).",
            names_option=True,
        )
    return found[0]


def _evenness(rows: list[Row]) -> float:
    """The share of rows that have the commonest width above one."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(widths.values(), default=0) / max(1, len(rows))


def _is_quoted_tsv(text: TextFile) -> bool:
    """Whether a spreadsheet or a CSV library wrote it: every quote in its place, and some that were needed."""
    record, needed, all_quoted, spans_lines = "", False, True, False
    tab_counts = set()
    for line in text.lines():
        tab_counts.add(line.count("\t") if line or record else None)
        record += line
        if record.count('"') % 2:
            if len(record) > MAX_LINE_LENGTH:
                return False
            record += "\n"
            spans_lines = True
            continue
        if '"' in record:
            if not _QUOTED_RECORD.fullmatch(record):
                return False
            for inside in re.findall(r'"((?:[^"]|"")*+)"', record):
                if "\n" in inside and "\t" in inside:
                    return False  # whole rows, between two stray quotes
                needed |= '"' in inside or "\n" in inside or ("\t" in inside and record.count("\t") > 1)
        all_quoted &= not record or (record[0] == record[-1] == '"' and record.count("\t") == record.count('"\t"'))
        record = ""
    if spans_lines and len(tab_counts - {None}) == 1:
        return False  # every line is a whole row by itself
    return not record and (needed or all_quoted)


FORMATS = (
    Format("text", partial(read_delimited, kind="text"), lambda source, target, _: read_aligned(source, target)),
    Format("tsv", partial(read_delimited, kind="tsv"), suffixes=(".tsv", ".tab")),
    Format("csv", partial(read_delimited, kind="csv"), suffixes=(".csv",)),
)
