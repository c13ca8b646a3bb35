"""Taking lines from a stream as they arrive, a bounded number at a time."""

import codecs
import os
import re
from collections.abc import Iterator

from nmt.formats.decoding import unicode_encoding
from nmt.system.errors import NmtError
from nmt.system.progress import say

BLOCK_BYTES = 2**16
MAX_LINES = 2000


def arriving_lines(descriptor: int, encoding: str | None) -> Iterator[list[str]]:
    """Never waits for more than one line, so a person or a program can converse with the reader."""
    block = os.read(descriptor, BLOCK_BYTES)
    encoding = encoding or unicode_encoding(block) or "utf-8-sig"
    try:
        "".encode(encoding)
    except LookupError:
        raise NmtError(f"There is no encoding {encoding!r}. Use one such as cp1252 or shift_jis.") from None
    decoder = codecs.getincrementaldecoder(encoding)()
    rest, count = "", 0
    has_line_feeds = has_returns = False
    while True:
        try:
            text = rest + decoder.decode(block, final=not block)
        except UnicodeError as error:
            number = (
                count + 1 + (error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0)
            )
            raise NmtError(
                f"standard input:{number}: not valid {encoding.removesuffix('-sig')}. Convert it to UTF-8, or name its "
                "encoding, as in --encoding cp1252."
            ) from None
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
        if not block:
            return
        block = os.read(descriptor, BLOCK_BYTES)
