"""Two text files, line for line."""

from collections.abc import Iterator
from itertools import chain

import polars as pl

from nmt.formats.decoding import TextFile
from nmt.system.errors import NmtError


def read_aligned(source: TextFile, target: TextFile) -> Iterator[pl.DataFrame]:
    streams = source.line_chunks(), target.line_chunks()
    empty = pl.Series(dtype=pl.String)
    held, paired = [empty, empty], 0
    while True:
        held = [lines if len(lines) else next(stream, empty) for lines, stream in zip(held, streams, strict=True)]
        count = min(map(len, held))
        if not count:
            break
        yield pl.DataFrame({"source": held[0][:count], "target": held[1][:count]})
        held, paired = [lines[count:] for lines in held], paired + count

    # Blank lines at the end of one file shift nothing. Any other surplus does.
    totals, surplus = [], False
    for lines, stream in zip(held, streams, strict=True):
        totals.append(paired)
        for chunk in chain([lines], stream):
            totals[-1] += len(chunk)
            surplus |= bool((chunk.str.strip_chars() != "").any())
    if surplus:
        raise NmtError(
            f"{source.file.name} has {totals[0]:,} lines, but {target.file.name} has {totals[1]:,}, so line "
            f"{paired + 1:,} has no partner. Make each line of one file the translation of that line in the other."
        )
