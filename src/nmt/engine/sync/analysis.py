"""How much work a job is, by its matches in the memory, and how much people change of the machine's text."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import regex
from rapidfuzz.distance import Levenshtein

from nmt.engine.decode.stretches import Stretch
from nmt.engine.memory.memory import Memory
from nmt.engine.sync.lock import MEMORY, WHOLE
from nmt.engine.sync.repository import Repository
from nmt.engine.text import sentences
from nmt.engine.text.masking import WORD
from nmt.engine.text.units import Unit

NEAR = {"95-99%": 0.95, "85-94%": 0.85, "75-84%": 0.75, "50-74%": 0.5}
BANDS = ("exact", "repeated", *NEAR, "new")


@dataclass
class WordCount:
    """Over several files, so that a segment of an earlier one counts as repeated."""

    memory: Memory
    language: str
    _seen: set[str] = field(default_factory=set)

    def of(self, units: Iterable[Unit]) -> Counter[str]:
        counts = Counter[str]()
        pending = [leaf for unit in units for leaf in Stretch.root(unit, self.memory.preparation.normalize).leaves()]
        # As the engine does, the memory is asked for a paragraph before its sentences.
        for cutter in (sentences.blocks, sentences.lines, partial(sentences.sentences, language=self.language), None):
            hits = self.memory.exact([each.masked for each in pending], [each.unit for each in pending])
            counts["exact"] += sum(_words(each) for each, hit in zip(pending, hits, strict=True) if hit)
            pending = [each for each, hit in zip(pending, hits, strict=True) if not hit]
            pending = [piece for each in pending for piece in each.cut(cutter)] if cutter else pending
        for stretch, match in zip(pending, self.memory.near([each.masked.text for each in pending]), strict=True):
            band = next((name for name, least in NEAR.items() if match and match.similarity >= least), "new")
            counts["repeated" if stretch.masked.text in self._seen else band] += _words(stretch)
            self._seen.add(stretch.masked.text)
        return counts


def _words(stretch: Stretch) -> int:
    """In a script without spaces, each character counts. Numbers, signs and placeholders do not."""
    return sum(
        bool(regex.search(r"\p{L}", word))
        for word in WORD.findall(regex.sub(r"(?<=\w)['’-](?=\w)", "", stretch.masked.text))
    )


@dataclass
class Edits:
    strings: int = 0
    changed: int = 0
    edits: int = 0
    words: int = 0
    """Of the final texts, punctuation included."""


def edits_by_model(repository: Repository) -> dict[tuple[str, str], Edits]:
    """By language and version, for the strings that are in the files now."""
    found: dict[tuple[str, str], Edits] = defaultdict(Edits)
    for language in repository.settings.target_langs:
        for string in (each for job in repository.jobs(language) for each in repository.open(job).bundle.strings):
            draft, model = string.draft if string.is_persons else (string.text, string.by)
            if draft and string.text and model != MEMORY and string.key != WHOLE:
                own, written, final = found[language, model], WORD.findall(draft), WORD.findall(string.text)
                own.strings += 1
                own.changed += string.text != draft
                own.edits += Levenshtein.distance(written, final)
                own.words += len(final)
    return dict(sorted(found.items()))
