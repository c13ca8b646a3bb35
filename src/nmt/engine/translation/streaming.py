"""Taking lines from a stream as they arrive, a bounded number at a time."""

import codecs
import os
import re
from collections.abc import Iterator
from itertools import chain

from nmt.engine.formats.base.decoding import HINT, ODD_BYTE, encoding_of
from nmt.system.errors import NmtError
from nmt.system.processes import heed_ctrl_c
from nmt.system.progress import say

BLOCK_BYTES = 2**16
MAX_LINES = 2000


def _texts(descriptor: int, language: str, encoding: str | None) -> Iterator[str]:
    """The last one is empty."""
    blocks, count = iter(lambda: os.read(descriptor, BLOCK_BYTES), b""), 0
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    for block in chain(blocks, [b""]):
        if not decoder and (odd := ODD_BYTE.search(block)):
            while (
                not re.search(rb"[\r\n]", block[odd.start() :])
                and len(block) < 2 * BLOCK_BYTES
                and (more := next(blocks, b""))
            ):
                block += more
            decoder = codecs.getincrementaldecoder(encoding := encoding_of(block, "standard input", (language,)))()
        try:
            text = decoder.decode(block, final=not block) if decoder else block.decode()
        except UnicodeError as error:
            count += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
            raise NmtError(f"standard input:{count + 1}: not valid {encoding}. {HINT}") from None
        if (text := text if count else text.removeprefix("\ufeff")) or not block:
            yield text
        count += text.count("\n")


def arriving_lines(descriptor: int, language: str, encoding: str | None) -> Iterator[list[str]]:
    """Never waits for more than one line, so a person or a program can converse with the reader."""
    heed_ctrl_c()
    rest, count = "", 0
    has_line_feeds = has_returns = False
    for block in _texts(descriptor, language, encoding):
        text = rest + block
        # As in a corpus file, a carriage return ends a line only where no line feed does.
        has_line_feeds |= "\n" in text and not has_returns
        has_returns |= not has_line_feeds and "\r" in text[:-1]
        *lines, rest = re.split(r"\r\n|\r(?=.)|\n", text) if has_returns else text.split("\n")
        for number, line in enumerate(lines, count + 1):
            if "\r" in line.strip("\r"):
                say(f"Warning: standard input:{number}: a carriage return inside the line is read as a space.")
        if not block and rest:
            lines.append(rest)
        count += len(lines)
        for start in range(0, len(lines), MAX_LINES):
            yield lines[start : start + MAX_LINES]
