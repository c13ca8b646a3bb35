"""What a format is, and what its reader is given."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from nmt.formats.decoding import TextFile, check_lengths
from nmt.formats.options import ReadOptions
from nmt.formats.unpack import CorpusFile
from nmt.text.languages import Match, match

CHUNK_CHARACTERS = 2**23
Pairs = Iterator[tuple[str, str]]


class Tagged(str):
    """A segment's plain text that also remembers its inline codes, as a fragment of XML."""

    xml: str

    @classmethod
    def of(cls, plain: str, xml: str) -> str:
        if "<" not in xml:
            return plain
        tagged = cls(plain)
        tagged.xml = xml
        return tagged


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    source_lang: str
    target_lang: str
    scratch: Path
    skipped: Counter[str] = field(default_factory=Counter)
    """Entries that are no pair, by reason. Readers count here whatever they pass over."""
    seen_languages: set[str] = field(default_factory=set)
    min_match: Match = Match.CLOSE

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    def fits(self, tag: str, wanted: str) -> bool:
        return match(tag, wanted) >= self.min_match

    def takes_unfinished(self, reason: str) -> bool:
        """Whether a translation that is marked as unfinished is read. If not, it is counted."""
        if not self.options.keep_unfinished:
            self.skipped[reason] += 1
        return self.options.keep_unfinished

    def text(self, file: CorpusFile, declared: str | None = None) -> TextFile:
        return TextFile.open(file, self.languages, self.options.encoding, declared)

    def oriented(self, pair: tuple[str, str], tags: tuple[str, str]) -> Pairs:
        """The pair, turned round if its own tags say so, or nothing if they name other languages."""
        self.seen_languages.update(tags)
        for step in (1, -1):
            if all(not tag or self.fits(tag, wanted) for tag, wanted in zip(tags[::step], self.languages, strict=True)):
                yield pair if step == 1 else (pair[1], pair[0])
                return
        self.skipped["other languages"] += 1


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[CorpusFile, Request], Pairs] | None = None
    """Reads a file that holds both sides."""
    read_sides: Callable[[TextFile, TextFile, Request], Iterator[pl.DataFrame]] | None = None
    """Reads a source file and its target file."""
    magic: tuple[bytes, ...] = ()
    """The first four bytes of a binary format."""
    xml_roots: tuple[str, ...] = ()
    recognises: Callable[[str], bool] | None = None
    """Whether the start of a text is in this format."""
    suffixes: tuple[str, ...] = ()
    """Used where the content tells nothing."""
    states_languages: bool = False


def chunks_of(pairs: Pairs, name: str) -> Iterator[pl.DataFrame]:
    before = 0
    while True:
        sources, targets, size = [], [], 0
        for source, target in pairs:
            sources.append(source)
            targets.append(target)
            size += len(source) + len(target) + 32
            if size > CHUNK_CHARACTERS:
                break
        if not sources:
            return
        chunk = pl.DataFrame({"source": list(map(str, sources)), "target": list(map(str, targets))})
        for side in chunk:
            check_lengths(side, f"{name}, pair", before)
        if Tagged in {*map(type, sources), *map(type, targets)}:
            for name, texts in (("source_xml", sources), ("target_xml", targets)):
                chunk = chunk.with_columns(pl.Series(name, [getattr(text, "xml", None) for text in texts], pl.String))
        before += len(chunk)
        yield chunk
