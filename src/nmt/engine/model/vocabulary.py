"""A model's vocabulary: how text becomes pieces, and which row of the embedding each piece has."""

import codecs
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from sentencepiece import SentencePieceProcessor

from nmt.engine.model import case_marks
from nmt.system.storage import Record

SUBWORDS = "subwords.model"
TARGET_SUBWORDS = "subwords.target.model"  # only where the sides have a model each, as in Marian
PIECES = "vocabulary.json"  # only where the pieces differ from the subword model's own
SPECIAL_PIECES = ["<unk>", "<s>", "</s>"]


class PieceList(Record):
    pieces: list[str]
    prefix: list[str] = []
    """What stands before every source: T5's task, or the target language of a multilingual model."""


@dataclass(frozen=True)
class Vocabulary:
    source: SentencePieceProcessor
    target: SentencePieceProcessor
    listed: PieceList | None = None

    @classmethod
    def load(cls, folder: Path) -> Self:
        source = target = SentencePieceProcessor(model_file=str(folder / SUBWORDS))
        if (folder / TARGET_SUBWORDS).exists():
            target = SentencePieceProcessor(model_file=str(folder / TARGET_SUBWORDS))
        return cls(source, target, PieceList.load(folder / PIECES) if (folder / PIECES).exists() else None)

    def save(self, folder: Path) -> None:
        (folder / SUBWORDS).write_bytes(self.source.serialized_model_proto())
        if self.target is not self.source:
            (folder / TARGET_SUBWORDS).write_bytes(self.target.serialized_model_proto())
        if self.listed:
            self.listed.save(folder / PIECES)

    @cached_property
    def pieces(self) -> list[str]:
        return self.listed.pieces if self.listed else self.source.id_to_piece(list(range(len(self.source))))

    @cached_property
    def ids(self) -> dict[str, int]:
        return {piece: index for index, piece in enumerate(self.pieces)}

    @property
    def prefix(self) -> list[str]:
        return self.listed.prefix if self.listed else []

    @property
    def prefix_text(self) -> str:
        """As it is written before a sentence, with its space."""
        return f"{''.join(self.prefix).replace('▁', ' ').strip()} ".lstrip()

    @cached_property
    def has_case_marks(self) -> bool:
        """Their pieces follow the special ones."""
        return bool(self.source.id_to_piece(len(SPECIAL_PIECES)) == case_marks.PIECES[0])

    def shown(self, text: str) -> str:
        """As the subword models have to get it."""
        return case_marks.marked(text) if self.has_case_marks else text

    def source_pieces(self, text: str) -> list[str]:
        return self.source.encode(self.shown(text), out_type=str)

    def target_pieces(self, text: str) -> list[str]:
        return self.target.encode(self.shown(text), out_type=str)

    def rarity(self, word: str) -> tuple[bool, int, float]:
        """A key that sorts the source's words from the usual to the unknown."""
        ids = self.source.encode(self.shown(word))
        return self.source.unk_id() in ids, len(ids), -sum(map(self.source.get_score, ids))

    def texts(self, pieces: list[str]) -> list[str]:
        """The text that each piece completes. It is empty for a mark, and for a byte in the middle of a character."""
        decoder, texts = codecs.getincrementaldecoder("utf-8")("ignore"), []
        for piece in pieces:
            is_byte = len(piece) == 6 and piece.startswith("<0x")
            texts.append(decoder.decode(bytes.fromhex(piece[3:5])) if is_byte else piece.replace("▁", " "))
        return case_marks.restored(texts) if self.has_case_marks else texts


def copy_vocabulary(source: Path, destination: Path) -> None:
    for name in (SUBWORDS, TARGET_SUBWORDS, PIECES):
        if (source / name).exists() and source != destination:
            shutil.copyfile(source / name, destination / name)
