"""The options that say how a file of pairs is read."""

import codecs
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from nmt.system.settings import Section, as_list, invalid


class ReadOptions(Section):
    members: Annotated[list[str], BeforeValidator(as_list)] = []
    """Patterns that choose files inside an archive, folder or package. By default, all."""
    format: str = "auto"
    """The file format, such as `tmx`, `csv` or `text`. `auto` goes by content, then by name."""
    encoding: str | None = None
    """The text encoding. By default UTF-8, UTF-16 and Windows-1252 are told apart."""
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """What separates a table's columns. By default a tab, semicolon or comma is detected."""
    quoted: bool | None = None
    """Whether double quotes in a table enclose cells (true) or are text (false). By default, detected."""
    header: bool | None = None
    """Whether a table has a header row. By default, it has one if a row near the top names the languages."""
    columns: Annotated[list[int | str], Field(min_length=2, max_length=2)] | None = None
    """The source and target columns or JSON keys, by name or by number from 1."""
    skip_bad_rows: bool = False
    """Count and leave out table rows with too few or too many cells, instead of stopping at the first."""
    keep_unfinished: bool = False
    """Also read translations that are marked as new, fuzzy, rejected or suggested by a machine."""
    sheet: str | None = None
    """The worksheet of an xlsx file. By default, all."""
    translator: str | None = None
    """Which reference to take from a WMT file that has several."""

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if any(isinstance(column, int) and column < 1 for column in self.columns or ()):
            raise invalid("columns", "columns are counted from 1.")
        if self.columns and self.columns[0] == self.columns[1]:
            raise invalid("columns", "give two different columns.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise invalid("encoding", "no such encoding. Use one such as utf-8, cp1251 or shift_jis.") from None
        return self
