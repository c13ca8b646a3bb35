"""The file that makes a model folder self-contained."""

import zlib
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from nmt.engine.model.settings import Decode, EngineSettings, Model
from nmt.system.errors import NmtError
from nmt.system.settings import rare
from nmt.system.storage import DamagedError, Record

CARD = "nmt.json"
SEEN = "seen.safetensors"
COPY_AGAIN = "Copy the whole folder again, or restore it with `dvc checkout --force`."


class TextLimits(Record):
    """What a model has seen, and so how the text it translates is prepared."""

    source_lang: str
    target_lang: str
    normalize: bool
    longest_source: int
    """Subwords in the longest training source. A longer line is translated in parts."""
    usual_source: int
    """Subwords that 95% of training sources do not exceed: the size of those parts."""
    length_ratio: float
    """A translation stops at this many times its source's subwords, plus a margin."""


class Skills(BaseModel):
    """What a model was taught, and what was measured of it on the dev set."""

    translates: bool = rare(True)
    """False for a published model that has learnt no task yet."""
    stand_ins: bool = False
    matches: bool = False
    terms: bool = False
    patterns: list[str] = []
    splits_paragraphs: bool = True
    confidence: list[float] = []
    """The weights of the features of confidence."""

    @classmethod
    def taught(cls, settings: EngineSettings) -> Self:
        return cls(**settings.model_dump(include={"stand_ins", "matches", "terms", "patterns"}))


class ModelCard(Record):
    version: int = 4
    text: TextLimits
    model: Model
    decode: Decode
    vocab_size: int
    steps: list[int]
    """The checkpoints whose weights were averaged. None, for the model that training started from."""
    wide_beam: int = rare(1)
    """For a sentence that fails a check or has a close match, where `decode.beam_size` is smaller."""
    run: str = ""
    """Identifies the last checkpoint of the run."""
    engine: Skills = Skills()
    aligns_late: bool = False
    """Whether a subword's source shows in the attention of the step after it, which has that subword as its input."""
    checksums: dict[str, int] = {}
    """The CRC-32 of each file that translating reads."""
    memory: int | None = None
    """The CRC-32 of its translation memory, which lies outside the folder."""

    @property
    def beam_size(self) -> int:
        """Until `select` has settled `auto`, the search is greedy."""
        return 1 if self.decode.beam_size == "auto" else self.decode.beam_size

    @classmethod
    def of(cls, folder: Path) -> Self:
        if not (folder / CARD).is_file():
            raise NmtError(f"{folder} holds no model. Train one with `dvc repro`, or fetch it with `dvc pull`.")
        return cls.load(folder / CARD)

    def with_checksums(self, folder: Path) -> Self:
        return self.model_copy(update={"checksums": {path.name: crc32(path) for path in sorted(folder.iterdir())}})

    def verify(self, folder: Path) -> None:
        for name, checksum in self.checksums.items():
            if crc32(folder / name) != checksum:
                raise DamagedError(f"{folder / name} is damaged. {COPY_AGAIN}")


def crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**22):
            checksum = zlib.crc32(block, checksum)
    return checksum
