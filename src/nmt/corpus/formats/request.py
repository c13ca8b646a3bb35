"""What every reader is given."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nmt.corpus.decoding import TextFile
from nmt.corpus.languages import Match, match
from nmt.corpus.unpack import CorpusFile
from nmt.params.data import Corpus

Pairs = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Request:
    corpus: Corpus
    source_lang: str
    target_lang: str
    scratch: Path
    skipped: Counter[str] = field(default_factory=Counter)
    """Entries that are no pair, by reason. Readers count here whatever they pass over."""
    seen_languages: set[str] = field(default_factory=set)
    least_match: Match = Match.CLOSE

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    def fits(self, tag: str, wanted: str) -> bool:
        return match(tag, wanted) >= self.least_match

    def takes_unfinished(self, reason: str) -> bool:
        """Whether a translation that is marked as unfinished is read. If not, it is counted."""
        if not self.corpus.keep_unfinished:
            self.skipped[reason] += 1
        return self.corpus.keep_unfinished

    def text(self, file: CorpusFile, declared: str | None = None) -> TextFile:
        return TextFile.open(file, self.languages, self.corpus.encoding, declared)

    def oriented(self, pair: tuple[str, str], tags: tuple[str, str]) -> Pairs:
        """The pair, turned round if its own tags say so, or nothing if they name other languages."""
        self.seen_languages.update(tags)
        for step in (1, -1):
            if all(not tag or self.fits(tag, wanted) for tag, wanted in zip(tags[::step], self.languages, strict=True)):
                yield pair if step == 1 else (pair[1], pair[0])
                return
        self.skipped["other languages"] += 1
