"""Translating with a model folder."""

import codecs
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import ctranslate2
import sentencepiece

from nmt.model.architecture import MAX_POSITIONS
from nmt.model.card import CARD, SUBWORDS, ModelCard
from nmt.model.settings import Decode
from nmt.system import machine
from nmt.system.errors import NmtError
from nmt.system.settings import checked
from nmt.text import languages
from nmt.text.normalize import check_texts, prepare_lines
from nmt.translation.splitting import Pieces, split_long

BATCH_TOKENS = 4096  # source subwords times beam size
LENGTH_STEP = 8
LENGTH_MARGIN = 10


class Translator:
    """A trained model. `beam_size` defaults to the one that the model was selected with."""

    def __init__(self, folder: str | os.PathLike[str], *, device: str = "auto", beam_size: int | None = None) -> None:
        # Resolved once, so that all files are of one version even if the production link moves meanwhile.
        given, folder = folder, Path(folder).resolve()
        self.folder = folder
        if not (folder / CARD).is_file():
            raise NmtError(f"{given} holds no model. Train one with `dvc repro`, or fetch it with `dvc pull`.")
        if device not in ("auto", "cpu", "cuda"):
            raise NmtError(f"There is no device {device!r}. Use auto, cpu or cuda.")
        checked(Decode, {"beam_size": beam_size})
        if device == "cuda" and not machine.gpu_count():
            raise NmtError("No CUDA device was found. Use the device `cpu` or `auto`.")
        self.card = ModelCard.load(folder / CARD)
        self._beam_size = beam_size or self.card.decode.beam_size
        on_gpu = device != "cpu" and machine.gpu_count() > 0
        try:
            self.card.verify(folder)
            self._subwords = sentencepiece.SentencePieceProcessor(model_file=str(folder / SUBWORDS))
            self._engine = ctranslate2.Translator(
                str(folder),
                device="cuda" if on_gpu else "cpu",
                inter_threads=1 if on_gpu else machine.core_count(),
                intra_threads=1,
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise NmtError(f"{folder} cannot be loaded: {error}. Copy the whole folder again.") from None

    def translate(self, lines: Iterable[str]) -> list[str]:
        """One translation for each line, in order. An empty line stays empty."""
        if isinstance(lines, str):
            raise TypeError("translate takes a list of strings; put a single one in a list")
        limits, lines = self.card.text, list(lines)
        check_texts(lines)
        encoded = self._subwords.encode(prepare_lines(lines, limits.normalize), out_type=str)
        parts = [self._split(pieces) for pieces in encoded]
        translated = iter(self._search([part for line in parts for part in line]))
        joint = languages.joiner(limits.target_lang)
        # Byte pieces can spell a line break, which must not reach the output.
        return prepare_lines([joint.join(next(translated) for _ in line) for line in parts], normalize=False)

    def _split(self, pieces: Pieces) -> list[Pieces]:
        limits, texts = self.card.text, pieces
        if len(pieces) > limits.longest_source:
            decoder = codecs.getincrementaldecoder("utf-8")("replace")
            texts = [
                decoder.decode(bytes.fromhex(piece[3:5])) if self._subwords.is_byte(self._subwords[piece]) else piece
                for piece in pieces
            ]
        return split_long(pieces, texts, limits.longest_source, limits.usual_source)

    def _search(self, sources: list[Pieces]) -> list[str]:
        # A sentence's limit depends on its own length alone, so its neighbours cannot change its translation.
        by_length = defaultdict(list)
        for index, pieces in enumerate(sources):
            by_length[-(-len(pieces) // LENGTH_STEP) * LENGTH_STEP].append(index)
        pending: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for length, indices in by_length.items():
            results = self._engine.translate_batch(
                [sources[index] for index in indices],
                max_batch_size=max(1, BATCH_TOKENS // (length * self._beam_size)),
                beam_size=self._beam_size,
                length_penalty=self.card.decode.length_penalty,
                max_input_length=0,
                max_decoding_length=min(MAX_POSITIONS, int(length * self.card.text.length_ratio) + LENGTH_MARGIN),
                disable_unk=True,
                asynchronous=True,
            )
            pending.update(zip(indices, results, strict=True))
        return [self._subwords.decode(pending[index].result().hypotheses[0]) for index in range(len(sources))]
