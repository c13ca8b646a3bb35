"""The file that makes a model folder self-contained."""

import mmap
import zlib
from pathlib import Path
from typing import Self

from nmt.corpus.tokens import TextLimits
from nmt.params.schema import Decode, Model
from nmt.progress import say
from nmt.storage import DamagedError, Record

CARD = "nmt.json"
COPY_AGAIN = "Copy the whole folder again, or restore it with `dvc checkout --force`."


class ModelCard(Record):
    text: TextLimits
    model: Model
    decode: Decode
    vocab_size: int
    steps: list[int]
    """The checkpoints whose weights were averaged."""
    run: str = ""
    """Identifies the last checkpoint of the run."""
    checksums: dict[str, int] = {}
    """The CRC-32 of each file that translating reads."""

    def with_checksums(self, folder: Path) -> Self:
        return self.model_copy(update={"checksums": {path.name: _crc32(path) for path in sorted(folder.iterdir())}})

    def verify(self, folder: Path) -> None:
        for name, checksum in self.checksums.items():
            if _crc32(folder / name) != checksum:
                raise DamagedError(f"{folder / name} is damaged. {COPY_AGAIN}")
        if not self.checksums and _has_hole(folder / "model.bin", self.model.width):
            say(f"Warning: {folder / 'model.bin'} has a block of zeros, so it is probably damaged. {COPY_AGAIN}")


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**22):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _has_hole(path: Path, width: int) -> bool:
    """For a card without checksums. A model's longest run of zeros is half of its first position encoding."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(bytes(max(500, 2 * width + 256))) >= 0
