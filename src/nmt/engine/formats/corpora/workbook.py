"""Excel workbooks."""

import datetime
import re
import warnings
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any
from zipfile import BadZipFile

from nmt.engine.formats.base.pairs import Pairs
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.corpora.table import HEAD_ROWS, Row, filled, find_header, table_pairs
from nmt.system.errors import NmtError
from nmt.system.progress import say


def read_xlsx(file: CorpusFile, request: Request) -> Pairs:
    import openpyxl  # slow to import, and every format is loaded to detect one

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
    try:
        with file.path.open("rb") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            for sheet in _choose_sheets(book.worksheets, request, file.name):
                yield from table_pairs(_rows(sheet, file.name), request, f"{file.name}[{sheet.title}]", delimited=False)
    except (KeyError, ValueError, SyntaxError, BadZipFile, zlib.error) as error:
        raise NmtError(f"{file.name} is not a readable workbook ({error}). Save it again as xlsx or CSV.") from None


def _choose_sheets(sheets: list[Any], request: Request, name: str) -> list[Any]:
    titles = ", ".join(sheet.title for sheet in sheets)
    if wanted := request.options.sheet:
        if chosen := [sheet for sheet in sheets if sheet.title == wanted]:
            return chosen
        raise NmtError(f"{name} has no sheet {wanted!r}. Set `sheet` (--sheet) to one of: {titles}.", names_option=True)
    heads = {sheet: head for sheet in sheets if (head := list(islice(filled(_rows(sheet, name)), HEAD_ROWS)))}
    tables = [sheet for sheet, head in heads.items() if find_header(head, request, name) is not None]
    tables = tables or [sheet for sheet, head in heads.items() if any(len(cells) > 1 for _, cells in head)]
    if len(tables) > 1 and find_header(heads[tables[0]], request, name) is None:
        raise NmtError(
            f"{name} has several sheets, and no header tells them apart. Set `sheet` (--sheet) to one of: {titles}.",
            names_option=True,
        )
    for sheet in heads:
        if tables and sheet not in tables:
            say(f"Warning: {name}: the sheet {sheet.title!r} is not read: it has no columns for both languages.")
    return tables or list(heads)


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record too small a size, which would cut the sheet
    for number, row in enumerate(sheet.iter_rows(), 1):
        try:
            cells = [_as_shown(cell) for cell in row]
        except UnicodeError:
            raise NmtError(
                f"{name}[{sheet.title}]:{number}: a broken character, such as half of an emoji. Fix or remove it."
            ) from None
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _as_shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        # Excel escapes UTF-16 code units, so an emoji is two escapes.
        return (
            re.sub("_x([0-9A-Fa-f]{4})_", lambda unit: chr(int(unit[1], 16)), value or "")
            .encode("utf-16", "surrogatepass")
            .decode("utf-16")
        )
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, int | float) and (shape := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format)):
        whole, decimals, percent = shape.groups("")
        width = len(whole) + len(decimals) + bool(decimals)
        return f"{value * (100 if percent else 1):0{width}.{len(decimals)}f}{percent}"
    return str(value)


FORMATS = (Format("xlsx", read_xlsx, magic=(b"PK\x03\x04",), trust=approved),)
