"""From a file's bytes to its lines. Only a line feed ends a line, unless the file has none at all."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl
from charset_normalizer import CharsetMatches, from_bytes

from nmt.formats.unpack import CorpusFile
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.text import languages

BLOCK_BYTES = 8 * 2**20
MAX_LINE_LENGTH = 2**20  # characters

SAMPLE_BYTES = 2**16
_GARBLED = re.compile("[a-zš][€‚ƒ„†‡ˆ‰Š‹ŒŽ˜Ÿ§][a-z]")  # as "für" from Mac Roman, which becomes "fŸr"
_UNICODE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_HINT = "Save it as UTF-8, or name its encoding with `encoding` (--encoding)."


def _candidates(sample: bytes, encodings: list[str]) -> CharsetMatches:
    return from_bytes(sample, cp_isolation=encodings, threshold=1, preemptive_behaviour=False, enable_fallback=False)


def unicode_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, for a file that has their byte-order mark or their many zero bytes."""
    if not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and head.count(0) <= len(head) // 20:
        return None
    # The second try is for a head that ends between the halves of an emoji.
    found = _candidates(head, _UNICODE).best() or _candidates(head[:-2], _UNICODE).best()
    return found.encoding.replace("_", "-") if found else None


def head_text(file: CorpusFile) -> str:
    head = file.head(SAMPLE_BYTES)
    return head.decode(unicode_encoding(head[:4096]) or "utf-8", "replace").lstrip("\ufeff")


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
            if not (example := _as_windows_1252(file, spoken)):
                raise
        say(
            f"Warning: {file.name} is not UTF-8, and is read as Windows-1252, as in {example!r}. "
            f"If that is wrong: {_HINT}"
        )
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
                raise NmtError(f"{self.file.name}:{self._bad_line()}: not valid {self.encoding}. {_HINT}") from None

    def blocks(self) -> Iterator[str]:
        return map(bytes.decode, self.utf8_blocks())

    def _bad_line(self) -> int:
        try:
            with self.file.path.open(encoding=self.encoding, errors="replace", newline="\n") as file:
                pieces = iter(lambda: file.readline(MAX_LINE_LENGTH), "")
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
    if (texts.str.len_bytes() > MAX_LINE_LENGTH).any() and len(
        found := (texts.str.len_chars() > MAX_LINE_LENGTH).arg_true()
    ):
        raise NmtError(
            f"{name}:{before + found[0] + 1}: longer than the limit of {MAX_LINE_LENGTH:,} characters. "
            "Split the text into one sentence a line."
        )


def is_legacy(encoding: str | None) -> bool:
    try:
        "".encode(encoding or "utf-8")
        return not codecs.lookup(encoding or "utf-8").name.startswith(("utf", "ascii"))
    except LookupError:
        return False


def _as_windows_1252(file: CorpusFile, spoken: tuple[str, ...]) -> str | None:
    """An example of the file's accented text, if Windows-1252 can write its languages and reads it well."""
    with file.path.open("rb") as stream:
        pieces = iter(lambda: stream.readline(SAMPLE_BYTES), b"")
        lines = list(islice((line for line in pieces if not line.isascii()), 500))
    guess = _candidates(b"".join(lines), ["cp1252"]).best()
    if guess is None or not all(languages.is_encodable(tag, "cp1252") for tag in spoken):
        return None
    # Nearly any bytes are valid Windows-1252, so the guess is refused for damaged UTF-8 and for garbled words.
    words = [word for word in str(guess).split() if not word.isascii()]
    in_utf8 = sum("\ufffd" not in line.decode(errors="replace") for line in lines)
    if in_utf8 > len(lines) / 20 or sum(bool(_GARBLED.search(word)) for word in words) > len(words) / 20:
        return None
    return " ".join(words[:4])[:80]
