"""Tables for the terminal, for Markdown and for spreadsheets. The first row has the headings."""

import csv
import io
import re

Rows = list[list[str]]


def table(rows: Rows) -> str:
    """The first column is set left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for label, *cells in rows)


def markdown(rows: Rows) -> str:
    def escaped(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~]", lambda sign: f"&#{ord(sign[0])};", " ".join(cell.split()))

    headings, *body = (f"| {' | '.join(map(escaped, row))} |" for row in rows)
    return "\n".join([headings, "|---" * len(rows[0]) + "|", *body])


def spreadsheet(rows: Rows) -> str:
    """CSV. Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    text = io.StringIO()
    formula = re.compile(r"[=@\t\r]|[+-](?![\d.]+$)")
    csv.writer(text, lineterminator="\n").writerows(
        [[("'" if formula.match(cell) else "") + cell for cell in row] for row in rows]
    )
    return text.getvalue()
