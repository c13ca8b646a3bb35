"""Glossaries: which terms stand in a source, and whether a translation uses them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import regex

from nmt.engine.formats.reading import read_file
from nmt.engine.text.masking import WORD
from nmt.engine.text.placeholders import identifiers_in
from nmt.system.storage import write_lines

GLOSSARY = "glossary.jsonl"  # in a model's folder
_KEYBOARD = str.maketrans("’ʼ‐‑\u00a0\u202f", "''--  ")
_ENDINGS = ("s", "es")
_DO_NOT_TRANSLATE = {"", "dnt", "do not translate", "don't translate"}


@dataclass(frozen=True)
class Term:
    """A glossary's entry, at its place in a source."""

    start: int
    end: int
    target: str
    is_fixed: bool
    """Whether it must stay as it is."""
    is_name: bool = False
    """An identifier or the like. A model mostly copies it, and so sees it until it fails to."""

    def is_used(self, translation: str) -> bool:
        """An inflected form counts: each word may end otherwise, or be part of a compound."""
        if self.is_fixed:
            return self.target in translation
        folded, words = _folded(translation), regex.findall(r"\w+", _folded(self.target))
        stems = [word if len(word) < 5 else word[: max(4, len(word) - 2)] for word in words]
        return all(regex.search(rf"\b{stem}" if len(stem) < 4 and stem.isascii() else stem, folded) for stem in stems)


def _plainly(text: str) -> str:
    """With the apostrophes, hyphens and spaces of a keyboard. Every offset stays."""
    return text.translate(_KEYBOARD)


def _folded(text: str) -> str:
    """German plurals often add an umlaut."""
    return _plainly(text).casefold().translate(str.maketrans("äöü", "aou"))


class Glossary:
    def __init__(self, entries: Iterable[tuple[str, str]] = ()) -> None:
        """An entry whose target is empty or equals its source is not to be translated. A later entry wins."""
        self.entries = [
            (source, source if target.lower() in _DO_NOT_TRANSLATE else target)
            for source, target in entries
            if source.strip()
        ]
        self._by_words: dict[tuple[str, ...], list[tuple[str, str]]] = {}
        for source, target in self.entries:
            self._by_words.setdefault(tuple(WORD.findall(_plainly(source).lower())), []).append((source, target))
        self._longest = max(map(len, self._by_words), default=0)

    @classmethod
    def read(cls, path: Path, languages: tuple[str, str], is_shared: bool = False) -> Self:
        return cls(
            pair
            for chunk in read_file(path, languages, needs_targets=False, is_shared=is_shared)
            for pair in zip(chunk["source"], chunk["target"], strict=True)
        )

    def joined(self, later: "Glossary") -> "Glossary":
        return Glossary([*self.entries, *later.entries]) if self.entries else later

    def save(self, path: Path) -> None:
        write_lines(
            path,
            [json.dumps({"source": source, "target": target}, ensure_ascii=False) for source, target in self.entries],
        )

    def find(self, text: str) -> list[Term]:
        """From left to right, the longest first. A term also finds its plural in -s."""
        terms, first = [], 0
        words = list(WORD.finditer(_plainly(text))) if self.entries else []
        lower = [word[0].lower() for word in words]
        while first < len(words):
            for last in range(min(len(words), first + self._longest) - 1, first - 1, -1):
                if term := self._term(text, lower[first : last + 1], words[first].start(), words[last].end()):
                    terms.append(term)
                    first = last
                    break
            first += 1
        return terms

    def find_with_names(self, text: str) -> list[Term]:
        """The terms, and between them the names that must stay as they are."""
        terms = self.find(text)
        free = [
            span
            for span in identifiers_in(text)
            if not any(span[0] < each.end and each.start < span[1] for each in terms)
        ]
        return sorted(
            [*terms, *(Term(*span, text[slice(*span)], True, True) for span in free)], key=lambda each: each.start
        )

    def _term(self, text: str, words: list[str], start: int, end: int) -> Term | None:
        written = text[start:end]
        for ending in ("", *(each for each in _ENDINGS if words[-1].endswith(each) and len(words[-1]) > len(each) + 2)):
            entries = self._by_words.get((*words[:-1], words[-1].removesuffix(ending)), [])
            # A name must have its own capitals: Writer is a program, and a writer is not.
            fitting = [each for each in entries if _plainly(written).startswith(_plainly(each[0]))] or [
                (source, target)
                for source, target in entries
                if source.islower() or (source != target and not source.isupper())
            ]
            if fitting:
                source, target = fitting[-1]
                return Term(start, end, written if source == target else target, source == target)
        return None
