"""Two text files, line for line."""

from collections.abc import Iterator
from itertools import chain

from nmt.engine.formats.base.decoding import TextFile
from nmt.engine.formats.base.pairs import Chunk
from nmt.system.errors import NmtError


def read_aligned(source: TextFile, target: TextFile) -> Iterator[Chunk]:
    streams = source.line_chunks(), target.line_chunks()
    held: list[list[str]] = [[], []]
    paired = 0
    while True:
        held = [lines or next(stream, []) for lines, stream in zip(held, streams, strict=True)]
        count = min(map(len, held))
        if not count:
            break
        yield {"source": held[0][:count], "target": held[1][:count]}
        held, paired = [lines[count:] for lines in held], paired + count

    # Blank lines at the end of one file shift nothing. Any other surplus does.
    totals, surplus = [], False
    for lines, stream in zip(held, streams, strict=True):
        totals.append(paired)
        for chunk in chain([lines], stream):
            totals[-1] += len(chunk)
            surplus |= any(map(str.strip, chunk))
    if surplus:
        raise NmtError(
            f"{source.file.name} has {totals[0]:,} lines, but {target.file.name} has {totals[1]:,}, so line "
            f"{paired + 1:,} has no partner. Make each line of one file the translation of that line in the other."
        )
