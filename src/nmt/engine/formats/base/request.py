"""What a format is, and what its reader is given."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nmt.engine.formats.base.decoding import TextFile
from nmt.engine.formats.base.document import Document
from nmt.engine.formats.base.options import ReadOptions
from nmt.engine.formats.base.pairs import Chunk, Pair, Pairs, Position
from nmt.engine.formats.base.trust import Trust, found
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.text.languages import Match, match
from nmt.engine.text.units import State
from nmt.system.errors import NmtError


class OtherLanguagesError(NmtError):
    """A table names its columns, and the wanted languages are not among them."""


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    source_lang: str
    target_lang: str
    scratch: Path
    skipped: Counter[str] = field(default_factory=Counter)
    """Entries that are no pair, by reason. Readers count here whatever they pass over."""
    seen_languages: set[str] = field(default_factory=set)
    position: Position = field(default_factory=Position)
    min_match: Match = Match.CLOSE
    needs_targets: bool = True
    """In a glossary, a row may have a source alone."""

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    def fits(self, tag: str, wanted: str) -> bool:
        return match(tag, wanted) >= self.min_match

    def takes(self, state: State, has_target: bool, unfinished: str) -> bool:
        """Whether an entry is a pair. If not, it is counted. `unfinished` is the format's word for a draft."""
        if state is State.OBSOLETE:
            reason = "obsolete"
        elif not has_target:
            reason = "untranslated"
        elif state is not State.DONE and not self.options.keep_unfinished:
            reason = unfinished
        else:
            return True
        self.skipped[reason] += 1
        return False

    def text(self, file: CorpusFile, declared: str | None = None) -> TextFile:
        return TextFile.open(file, self.languages, self.options.encoding, declared)

    def oriented(self, pair: tuple[str, str] | Pair, tags: tuple[str, str]) -> Pairs:
        """The pair, turned round if its own tags say so, or nothing if they name other languages."""
        self.seen_languages.update(tags)
        for step in (1, -1):
            if all(not tag or self.fits(tag, wanted) for tag, wanted in zip(tags[::step], self.languages, strict=True)):
                yield pair if step == 1 else pair.swapped() if isinstance(pair, Pair) else (pair[1], pair[0])
                return
        self.skipped["other languages"] += 1


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[CorpusFile, Request], Pairs] | None = None
    """Reads a file that holds both sides."""
    read_sides: Callable[[TextFile, TextFile, Request], Iterator[Chunk]] | None = None
    """Reads a source file and its target file."""
    document: type[Document] | None = None
    """Translates a file in place. Where there is no `read`, it also pairs a source file with its target file."""
    has_pairs: bool = True
    """Whether a corpus may be in this format."""
    magic: tuple[bytes, ...] = ()
    """The first four bytes of a binary format."""
    xml_roots: tuple[str, ...] = ()
    recognises: Callable[[str], bool] | None = None
    """Whether the start of a text is in this format."""
    suffixes: tuple[str, ...] = ()
    """Used where the content tells nothing."""
    names: tuple[str, ...] = ()
    """Files that are of this format whatever they hold."""
    states_languages: bool = False
    trust: Callable[[CorpusFile], Trust] = found
    """What a local file of this format is taken for."""

    @property
    def has_one_side(self) -> bool:
        """Whether a file of this format may hold only one language."""
        return bool(self.read_sides or self.pairing_document)

    @property
    def pairing_document(self) -> type[Document] | None:
        return None if self.read else self.document
