"""From a file's bytes to its lines. Only a line feed ends a line, unless the file has none at all."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.text import languages
from nmt.system.errors import FileError
from nmt.system.progress import say

BLOCK_BYTES = 8 * 2**20
MAX_LINE_LENGTH = 2**20  # characters

SAMPLE_BYTES = 2**16
ODD_BYTE = re.compile(rb"[\0\x80-\xff]")  # before the first of them, the encoding makes no difference
# Mac Roman is there to be told from Windows-1252. It is too rare to be believed.
_CANDIDATES = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "mac-roman"]
HINT = "Save it as UTF-8, or name its encoding with `encoding` (--encoding)."


def _detected(sample: bytes) -> str:
    import chardet  # slow to import, and ASCII does not need it

    found = chardet.detect(sample, include_encodings=_CANDIDATES)["encoding"]
    return codecs.lookup(found or "utf-8").name.removesuffix("-sig")


def encoding_of(block: bytes, name: str, spoken: tuple[str, ...], declared: str | None = None) -> str:
    """For the first block of a file or a stream that is not ASCII. What cannot be told fails as UTF-8, with its line.

    `declared` is the file's own word, which editors often leave stale.
    """
    odd = ODD_BYTE.search(block)
    sample = block[block.rfind(b"\n", 0, odd.start()) + 1 :][:SAMPLE_BYTES] if odd else b""
    if (found := _detected(sample) if odd else "ascii").startswith("utf"):
        return found
    if not odd and str(declared).lower() in ("ascii", "us-ascii"):
        return "ascii"
    if is_legacy(declared):  # as in browsers, what calls itself Latin-1 is Windows-1252
        return "cp1252" if codecs.lookup(str(declared)).name == "iso8859-1" else str(declared)
    # Nearly any bytes are valid Windows-1252, those of another script and of damaged UTF-8 too.
    lines = [line for line in sample.splitlines() if not line.isascii()]
    is_damaged = sum("\ufffd" not in line.decode(errors="replace") for line in lines) > len(lines) / 20
    if found != "cp1252" or is_damaged or not all(languages.is_encodable(tag, found) for tag in spoken):
        return "utf-8"
    example = " ".join([word for word in b" ".join(lines).decode(found, "replace").split() if not word.isascii()][:4])
    say(f"Warning: {name} is not UTF-8, and is read as Windows-1252, as in {example[:80]!r}. If that is wrong: {HINT}")
    return found


def head_text(file: CorpusFile) -> str:
    """Enough to tell its format by."""
    head = file.head(SAMPLE_BYTES)
    is_wide = b"\0" in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return head.decode(_detected(head) if is_wide else "utf-8", "replace").lstrip("\ufeff")


@dataclass(frozen=True)
class TextFile:
    file: CorpusFile
    encoding: str

    @classmethod
    def open(
        cls, file: CorpusFile, spoken: tuple[str, ...], encoding: str | None = None, declared: str | None = None
    ) -> "TextFile":
        """`encoding` is the user's word, and `declared` the file's own."""
        if encoding:
            return cls(file, encoding)
        with file.path.open("rb") as stream:
            blocks = iter(lambda: stream.read(BLOCK_BYTES) + stream.readline(SAMPLE_BYTES), b"")
            first = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        return cls(file, encoding_of(first, file.name, spoken, declared))

    def blocks(self) -> Iterator[str]:
        """The text, without a byte-order mark."""
        with self.file.path.open("rb") as file:
            blocks = codecs.iterdecode(iter(lambda: file.read(BLOCK_BYTES), b""), self.encoding)
            try:
                for number, block in enumerate(blocks):
                    yield block if number else block.removeprefix("\ufeff")
            except UnicodeError:
                raise FileError(
                    self.file.name, self._bad_line(), f"not valid {self.encoding}. {HINT}", names_option=True
                ) from None

    def _bad_line(self) -> int:
        try:
            with self.file.path.open(encoding=self.encoding, errors="replace", newline="\n") as file:
                pieces = iter(lambda: file.readline(MAX_LINE_LENGTH), "")
                return next((number for number, line in enumerate(pieces, 1) if "\ufffd" in line), 1)
        except UnicodeError:
            return 1

    def line_chunks(self) -> Iterator[list[str]]:
        """Lines without their line feeds. A carriage return may remain."""
        rest, count, ending = "", 0, ""
        for block in self.blocks():
            ending = ending or ("\r" if "\n" not in block and "\r" in block else "\n")
            lines = block.split(ending)
            lines[0] = rest + lines[0]
            check_lengths(lines, self.file.name, count)
            rest = lines.pop()
            if lines:
                count += len(lines)
                yield lines
        if rest.strip("\x1a"):  # DOS's end-of-file mark
            yield [rest]

    def lines(self) -> Iterator[str]:
        return (line.rstrip("\r").replace("\r", " ") for chunk in self.line_chunks() for line in chunk)


def check_lengths(texts: list[str], name: str, before: int) -> None:
    if max(map(len, texts)) > MAX_LINE_LENGTH:
        number = next(number for number, text in enumerate(texts, before + 1) if len(text) > MAX_LINE_LENGTH)
        raise FileError(
            name,
            number,
            f"longer than the limit of {MAX_LINE_LENGTH:,} characters. Split the text into one sentence a line.",
        )


def is_legacy(encoding: str | None) -> bool:
    try:
        "".encode(encoding or "utf-8")
        return not codecs.lookup(encoding or "utf-8").name.startswith(("utf", "ascii"))
    except LookupError:
        return False
