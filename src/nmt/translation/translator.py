"""The public class for translating with a model folder."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from nmt.model.card import CARD
from nmt.model.memories import find_memory
from nmt.model.settings import Decode, EngineSettings
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.settings import checked
from nmt.text.markup import Format, Syntax
from nmt.text.normalize import check_texts, prepare_lines
from nmt.translation.decoder import Decoder
from nmt.translation.engine import Engine, Translation
from nmt.translation.glossary import GLOSSARY, Glossary
from nmt.translation.memory import Memory, Preparation

File = str | os.PathLike[str]
MEMORY_HINT = "`dvc pull` fetches it in a clone, and `nmt models export --with-memory` hands it on."


class Translator:
    """A trained model, with its memory and its glossary.

    `beam_size` defaults to the one that the model was selected with. `memory` adds files of pairs, of which the
    last outranks the others, and False turns all memories off. `patterns` are regular expressions for further codes.
    """

    def __init__(
        self,
        folder: File,
        *,
        device: str = "auto",
        beam_size: int | None = None,
        memory: bool | File | Sequence[File] = True,
        glossary: File | Sequence[File] | None = None,
        patterns: Sequence[str] = (),
    ) -> None:
        # Resolved once, so that all files are of one version even if the production link moves meanwhile.
        self.folder = Path(folder).resolve()
        if not (self.folder / CARD).is_file():
            raise NmtError(f"{folder} holds no model. Train one with `dvc repro`, or fetch it with `dvc pull`.")
        if device not in ("auto", "cpu", "cuda"):
            raise NmtError(f"There is no device {device!r}. Use auto, cpu or cuda.")
        checked(Decode, {"beam_size": beam_size})
        decoder = Decoder(self.folder, device, beam_size)
        self.card = decoder.card
        self.languages = self.card.text.source_lang, self.card.text.target_lang
        own = checked(EngineSettings, {"patterns": patterns}).patterns
        memories = Memory(Preparation(self.card.text.normalize, (*own, *self.card.engine.patterns)))
        if memory is not False:
            if own_memory := find_memory(self.folder):
                memories = memories.with_entries(pl.read_parquet(own_memory, glob=False), is_shipped=True)
            elif self.card.memory is not None:
                say(f"Note: {folder} translates without its memory, which is not beside it. {MEMORY_HINT}")
        for path in _paths(memory):
            memories = memories.with_file(path, self.languages)
        shipped = [self.folder / GLOSSARY] * (self.folder / GLOSSARY).exists()
        terms = [
            entry for path in (*shipped, *_paths(glossary)) for entry in Glossary.read(path, self.languages).entries
        ]
        self.engine = Engine(decoder, memories, Glossary(terms))

    def translate(self, lines: Iterable[str], *, format: str = "text") -> list[str]:
        """One line for each string, in order. An empty string stays empty. `format` is text, html or xml."""
        results = self.engine.translate(prepare_lines(_checked(lines), normalize=False), _syntax(format))
        return prepare_lines([each.text for each in results], normalize=False)  # a correction may have line breaks

    def translate_detailed(self, segments: Iterable[str], *, format: str = "text") -> list[Translation]:
        """Also says where each translation came from and how far to trust it. White space and line breaks stay."""
        return self.engine.translate(_checked(segments), _syntax(format))


def _paths(given: bool | File | Sequence[File] | None) -> list[Path]:
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    return [] if given is None or isinstance(given, bool) else list(map(Path, given))


def _syntax(format: str) -> Syntax:
    if format not in list(Format):
        raise NmtError(f"There is no format {format!r}. Use text, html or xml.")
    return Syntax(Format(format))


def _checked(lines: Iterable[str]) -> list[str]:
    if isinstance(lines, str):
        raise TypeError("translate takes a list of strings; put a single one in a list")
    check_texts(listed := list(lines))
    return listed
