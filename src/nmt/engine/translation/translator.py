"""The public class for translating with a model folder."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from nmt.engine.model.settings import Decode, EngineSettings
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.normalize import check_texts, prepare_lines
from nmt.engine.translation.engine import Engine, Translation
from nmt.system.errors import NmtError
from nmt.system.settings import checked

File = str | os.PathLike[str]


class Translator:
    """A trained model, with its memory and its glossary.

    `beam_size` defaults to the one that the model was selected with. `memory` adds files of pairs, of which the
    last outranks the others, and False turns all memories off. `patterns` are regular expressions for further codes.
    `int8` quantises the weights as they are loaded, and `fast` uses the model's student if it has one.
    """

    def __init__(
        self,
        folder: File,
        *,
        device: str = "auto",
        beam_size: int | None = None,
        int8: bool = False,
        fast: bool = False,
        memory: bool | File | Sequence[File] = True,
        glossary: File | Sequence[File] | None = None,
        patterns: Sequence[str] = (),
    ) -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise NmtError(f"There is no device {device!r}. Use auto, cpu or cuda.")
        checked(Decode, {"beam_size": beam_size})
        own = checked(EngineSettings, {"patterns": patterns}).patterns
        engine = Engine.load(
            Path(folder),
            device,
            beam_size=beam_size,
            int8=int8,
            fast=fast,
            with_memory=memory is not False,
            patterns=own,
        )
        self._engine = engine.with_files(_paths(memory), _paths(glossary))

    def translate(self, lines: Iterable[str], *, format: str = "text") -> list[str]:
        """One line for each string, in order. An empty string stays empty. `format` is text, html or xml."""
        results = self._engine.translate(prepare_lines(_checked(lines), normalize=False), _syntax(format))
        return prepare_lines([each.text for each in results], normalize=False)  # a correction may have line breaks

    def translate_detailed(self, segments: Iterable[str], *, format: str = "text") -> list[Translation]:
        """Also says where each translation came from and how far to trust it. White space and line breaks stay."""
        return self._engine.translate(_checked(segments), _syntax(format))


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
