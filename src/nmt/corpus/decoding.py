"""From a file's bytes to its lines. Only a line feed ends a line, unless the file has none at all."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from nmt.corpus import languages
from nmt.corpus.unpack import CorpusFile
from nmt.errors import NmtError
from nmt.progress import say

BLOCK_BYTES = 8 * 2**20
LONGEST_LINE = 2**20  # characters

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WINDOWS_1252_LANGUAGES = {
    "af", "br", "ca", "da", "de", "en", "es", "et", "eu", "fi", "fil", "fo", "fr", "ga", "gd", "gl", "id", "is",
    "it", "la", "lb", "ms", "nl", "nn", "no", "oc", "pt", "sq", "sv", "sw",
}  # fmt: skip
# Inside a word, these bytes are the accented letters of Mac Roman or of DOS code pages.
_NOT_WINDOWS_1252 = re.compile(rb"[a-z][\x80-\x84\x86-\x90\x98\x9a\x9d\x9f][a-z]")
# UTF-8's accented letters and punctuation. Other valid sequences, such as é, a no-break space and », occur by chance.
_UTF8 = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x84][\x80-\xbf]")
_CURE = "Save it as UTF-8, or name its encoding with `encoding` (--encoding)."


def unicode_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, if a byte-order mark or a pattern of zero bytes shows it."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 20, 3 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


@dataclass(frozen=True)
class TextFile:
    file: CorpusFile
    encoding: str

    @classmethod
    def open(
        cls,
        file: CorpusFile,
        spoken: tuple[str, ...],
        encoding: str | None = None,
        declared: str | None = None,
    ) -> "TextFile":
        """`encoding` is the user's word. `declared` is the file's own, which editors often leave stale."""
        encoding = encoding or unicode_encoding(file.head(4096))
        if encoding:
            return cls(file, encoding)
        try:
            for _ in cls(file, "utf-8").utf8_blocks():
                pass
            return cls(file, "utf-8")
        except NmtError:
            if is_legacy(declared):
                # As in browsers: what calls itself Latin-1 is Windows-1252 in practice.
                return cls(file, str(declared) if codecs.lookup(str(declared)).name != "iso8859-1" else "cp1252")
            if not all(languages.base(tag) in _WINDOWS_1252_LANGUAGES for tag in spoken) or not _may_be_1252(file):
                raise
        say(f"Note: {file.name} is not UTF-8, and is read as Windows-1252.")
        return cls(file, "cp1252")

    def utf8_blocks(self) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of whole characters, without a byte-order mark."""
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        decoder = codecs.getincrementaldecoder(self.encoding)()
        with self.file.path.open("rb") as file:
            mark = codecs.BOM_UTF8
            try:
                while block := file.read(BLOCK_BYTES):
                    if is_utf8:
                        while b"\x80" <= file.peek(1)[:1] < b"\xc0" and len(block) < BLOCK_BYTES + 3:
                            block += file.read(1)
                        _as_series(block)  # checks it, many times faster than decoding
                    else:
                        block = decoder.decode(block).encode()
                    yield block.removeprefix(mark)
                    mark = b""
                decoder.decode(b"", final=True)
            except (UnicodeError, pl.exceptions.PolarsError):
                raise NmtError(f"{self.file.name}:{self._bad_line()}: not valid {self.encoding}. {_CURE}") from None

    def blocks(self) -> Iterator[str]:
        return map(bytes.decode, self.utf8_blocks())

    def _bad_line(self) -> int:
        try:
            with self.file.path.open(encoding=self.encoding, errors="replace", newline="\n") as file:
                pieces = iter(lambda: file.readline(LONGEST_LINE), "")
                return next((number for number, line in enumerate(pieces, 1) if "\ufffd" in line), 1)
        except UnicodeError:
            return 1

    def line_chunks(self) -> Iterator[pl.Series]:
        """Lines without their line feeds. A carriage return may remain."""
        rest, count, ending = b"", 0, ""
        for block in self.utf8_blocks():
            ending = ending or ("\r" if b"\n" not in block and b"\r" in block else "\n")
            split = _as_series(rest + block).str.split(ending).explode(empty_as_null=False)
            check_lengths(split, self.file.name, count)
            rest = split[-1].encode()
            if len(split) > 1:
                count += len(split) - 1
                yield split[:-1]
        if rest.strip(b"\x1a"):  # DOS's end-of-file mark
            yield _as_series(rest)

    def lines(self) -> Iterator[str]:
        for chunk in self.line_chunks():
            yield from chunk.str.strip_chars_end("\r").str.replace_all("\r", " ", literal=True).to_list()


def _as_series(utf8: bytes) -> pl.Series:
    return pl.Series([utf8], dtype=pl.Binary).cast(pl.String)


def check_lengths(texts: pl.Series, name: str, before: int) -> None:
    if (texts.str.len_bytes() > LONGEST_LINE).any() and len(found := (texts.str.len_chars() > LONGEST_LINE).arg_true()):
        raise NmtError(
            f"{name}:{before + found[0] + 1}: longer than the limit of {LONGEST_LINE:,} characters. "
            "Split the text into one sentence a line."
        )


def is_legacy(encoding: str | None) -> bool:
    try:
        "".encode(encoding or "utf-8")
        return not codecs.lookup(encoding or "utf-8").name.startswith(("utf", "ascii"))
    except LookupError:
        return False


def _may_be_1252(file: CorpusFile) -> bool:
    """Not if it is UTF-8 with some damage, or another code page."""
    in_utf8 = high = foreign = 0
    with file.path.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES):
            high += len(block) - len(block.decode("ascii", "ignore"))
            in_utf8 += sum(map(len, _UTF8.findall(block)))
            foreign += len(_NOT_WINDOWS_1252.findall(block))
    return in_utf8 <= high / 20 and foreign <= high / 20 and high < file.path.stat().st_size / 3
