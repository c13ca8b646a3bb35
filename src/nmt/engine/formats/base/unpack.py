"""Opening compressed files and archives, by their content.

What is unpacked gets a numbered name in a scratch folder. A member's own name is only ever a label,
so no archive can write anywhere else.
"""

import bz2
import gzip
import lzma
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any

from backports import zstd

from nmt.system.errors import NmtError
from nmt.system.progress import Progress

# Text packs about 4 to 1, and translation memories about 20 to 1.
MAX_EXPANSION = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 200 * 2**30
MAX_NESTING = 4

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}
_DAMAGE = (
    EOFError,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


@dataclass(frozen=True)
class CorpusFile:
    name: str
    """What messages call it."""
    path: Path

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)

    @property
    def plain_name(self) -> str:
        return re.sub(r"(\.(gz|bz2|xz|zst))+$", "", self.name, flags=re.IGNORECASE)


STANDARD_INPUT = CorpusFile("standard input", Path("/dev/stdin"))


def seekable(file: CorpusFile, scratch: Path) -> CorpusFile:
    """Readers look at a file more than once, so a pipe is copied first."""
    if file.path.is_file() and not file.path.is_relative_to("/dev"):
        return file
    with file.path.open("rb") as pipe, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
        shutil.copyfileobj(pipe, copy)
    return CorpusFile(file.name, Path(copy.name))


def unpacked_limit(packed_bytes: int) -> int:
    return min(MAX_UNPACKED_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed_bytes))


def is_hidden(member: str) -> bool:
    """Files that systems and editors leave beside the real ones."""
    return any(part.startswith((".", "__MACOSX", "~$")) for part in member.split("/") if part not in (".", ".."))


def is_chosen(member: str, patterns: list[str]) -> bool:
    if not patterns:
        return not is_hidden(member)
    return any(matches(member, pattern) for pattern in patterns)


def matches(member: str, pattern: str) -> bool:
    return f"/{member}".endswith(f"/{pattern}") or fnmatchcase(f"/{member}", f"*/{pattern}")


def unpack(file: CorpusFile, members: list[str], scratch: Path) -> list[CorpusFile]:
    """The plain files that `file` is or holds."""
    return _Unpacking(file, scratch).expand(file, members, 0)


class _Unpacking:
    def __init__(self, outer: CorpusFile, scratch: Path) -> None:
        self._outer, self._scratch = outer, scratch
        self._packed = outer.path.stat().st_size
        self._unpacked = 0

    def expand(self, file: CorpusFile, members: list[str], depth: int) -> list[CorpusFile]:
        if depth > MAX_NESTING:
            raise NmtError(f"{file.name} is packed more than {MAX_NESTING} levels deep. Unpack it yourself.")
        try:
            with file.path.open("rb") as raw:
                found, rest = self._open(file, raw, members)
        except (*_DAMAGE, OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            raise NmtError(f"{file.name} is damaged or cut short ({error}). Get it again.") from None
        if found == [file]:
            return found
        return [
            plain
            for inner in sorted(found, key=lambda each: each.name)
            for plain in self.expand(inner, rest, depth + 1)
        ]

    def _open(self, file: CorpusFile, raw: IO[bytes], members: list[str]) -> tuple[list[CorpusFile], list[str]]:
        """One level of unpacking, and the patterns that are still to be applied."""
        head = file.head(512)
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return self._unzip(file, raw, members), []
        opener = next((opener for magic, opener in _DECOMPRESSORS.items() if re.match(magic, head)), None)
        stream = opener(raw) if opener else raw
        is_tar = stream.read(512)[257:263] in (b"ustar\0", b"ustar ")
        stream.seek(0)
        if is_tar:
            return list(self._untar(file, stream, members)), []
        return [self._copy(file.name, stream, raw) if opener else file], members

    def _unzip(self, file: CorpusFile, raw: IO[bytes], members: list[str]) -> list[CorpusFile]:
        with zipfile.ZipFile(raw) as archive:
            is_document = not {"xl/workbook.xml", "word/document.xml"}.isdisjoint(archive.namelist())
            entries = [
                entry
                for entry in archive.infolist()
                if not entry.is_dir() and (is_document or is_chosen(entry.filename, members))
            ]
            self._check(self._unpacked + sum(entry.file_size for entry in entries), self._packed)
            if is_document:
                return [file]
            if any(entry.flag_bits & 1 for entry in entries):
                raise NmtError(f"{file.name} needs a password. Unpack it yourself.")
            return [self._copy(f"{file.name}/{entry.filename}", archive.open(entry)) for entry in entries]

    def _untar(self, file: CorpusFile, stream: IO[bytes], members: list[str]) -> Iterator[CorpusFile]:
        declared = self._unpacked
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for entry in archive:
                declared += entry.size
                self._check(declared, self._packed)
                if entry.isfile() and is_chosen(entry.name, members) and (content := archive.extractfile(entry)):
                    yield self._copy(f"{file.name}/{entry.name.removeprefix('./')}", content)
        while block := stream.read(2**20):  # a compressor's checksum comes at the very end
            declared += len(block)
            self._check(declared, self._packed)

    def _copy(self, name: str, stream: IO[bytes], packed: IO[bytes] | None = None) -> CorpusFile:
        descriptor, path = tempfile.mkstemp(dir=self._scratch)
        with os.fdopen(descriptor, "wb") as copy, Progress(f"unpacking {name}", unit="bytes") as progress:
            while block := stream.read(2**20):
                progress.advance(copy.write(block))
                self._unpacked += len(block)
                self._check(self._unpacked, self._packed)
                if packed:
                    self._check(progress.done, packed.tell())
        return CorpusFile(name, Path(path))

    def _check(self, unpacked: int, packed: int) -> None:
        if unpacked > unpacked_limit(packed):
            raise NmtError(
                f"{self._outer.name} unpacks to more than the limit: {MAX_EXPANSION} times its size, or "
                f"{MAX_UNPACKED_BYTES >> 30} GiB. If it really is a corpus, unpack it yourself and name its files."
            )
