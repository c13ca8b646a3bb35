"""A model's input: the source with its terms and its near match. Training writes it with the same functions."""

from bisect import bisect_right
from dataclasses import dataclass, field

import numpy as np

from nmt.engine.decode.checks import numbers_in
from nmt.engine.decode.decoder import Hypothesis
from nmt.engine.decode.recasing import is_shouted
from nmt.engine.memory.glossary import Term
from nmt.engine.text.masking import STAND_IN, WORD, Masked
from nmt.engine.text.segment import Code

MATCH_SIGN = "‖"


def with_term(source_words: str, target: str) -> str:
    return f"{source_words} ⟦ {target} ⟧"


def match_context(translation: str) -> str:
    return f" {MATCH_SIGN} {translation}"


@dataclass
class Prompt:
    """Builds a source from a masked sentence, and remembers where each of its characters came from."""

    source: Masked
    edits: dict[int, tuple[int, str]] = field(default_factory=dict)
    """By their start in the masked text: their end and their replacement."""
    markers: list[tuple[str, str, Code | str]] = field(default_factory=list)
    """What the model should copy, the word of the masked text that it stands for, and what it becomes."""
    kept: list[tuple[int, str]] = field(default_factory=list)
    """Hidden words that the translation gets even if the model drops their stand-ins, each with its start."""
    recased: str | None = None
    """The masked text in the letter case that the model is shown."""

    @property
    def is_lowered(self) -> bool:
        return is_shouted(self.source.text)

    @property
    def needs_attention(self) -> bool:
        """Tags, and markers that the model drops, are placed by it."""
        return bool(self.source.tags or self.markers)

    def show_placeholders(self, as_written: bool) -> None:
        for found in STAND_IN.finditer(self.source.text):
            code = self.source.placeholders[int(found[1]) - 1]
            marker = (
                code.text
                if as_written and 0 < len(code.text) < 30 and not code.is_tag and " " not in code.text
                else found[0]
            )
            self.edits[found.start()] = found.end(), marker
            self.markers.append((marker, found[0], code))

    def hide(self, start: int, end: int, result: str, is_kept: bool = True) -> None:
        """Give the model a stand-in, and put `result` in its place afterwards."""
        if self.replace(start, end, marker := f"[{len(self.markers) + 1}]"):
            self.markers.append((marker, result, result))
            if is_kept:
                self.kept.append((start, result))

    def hide_numbers(self, numbers: list[str]) -> None:
        """A lost number is not put back, since the model may have written another in its place."""
        for found in numbers_in(self.source.text):
            if found[0] in numbers:
                self.hide(found.start(), found.end(), found[0], is_kept=False)

    def hide_signs(self, signs: list[str]) -> None:
        for start, character in enumerate(self.source.text):
            if character in signs:
                self.hide(start, start + 1, character)

    def show_term(self, term: Term, is_trained: bool) -> None:
        """A model that was not taught terms gets the target term in place of the source's, and mostly copies it."""
        if term.is_name:
            return
        written = self.source.text[term.start : term.end]
        self.replace(term.start, term.end, with_term(written, term.target) if is_trained else term.target)

    def replace(self, start: int, end: int, text: str) -> bool:
        is_free = not any(start < other_end and other < end for other, (other_end, _) in self.edits.items())
        self.edits |= {start: (end, text)} if is_free else {}
        return is_free

    def written(self) -> tuple[str, list[int]]:
        """The text, and for each of its characters an offset in the masked text."""
        plain = self.recased or self.source.text
        text, origins, position = "", [], 0
        for start, (end, replacement) in sorted(self.edits.items()):
            text += plain[position:start] + replacement
            origins += [
                *range(position, start),
                *(start + index * (end - start) // len(replacement) for index in range(len(replacement))),
            ]
            position = end
        return text + plain[position:], [*origins, *range(position, len(plain))]

    def word_attention(self, hypothesis: Hypothesis, target_starts: list[int]) -> np.ndarray | None:
        """[target words, words of the masked text]"""
        if hypothesis.attention is None or not target_starts:
            return None
        origins, starts = self.written()[1], [found.start() for found in WORD.finditer(self.source.text)]
        # A subword belongs to the word of its last character, or to the next word if it is only a space.
        ends = np.minimum(
            np.array(hypothesis.source_ends) * (len(origins) + 1) // hypothesis.source_ends[-1] - 2, len(origins) - 1
        )
        offsets = [origins[max(0, end)] for end in ends.tolist()]
        columns = [bisect_right(starts, offset + (self.source.text[offset] == " ")) - 1 for offset in offsets]
        rows = [
            max(0, bisect_right(target_starts, end - 1 + (hypothesis.text[end - 1 : end] == " ")) - 1)
            for end in hypothesis.target_ends
        ]
        summed = np.zeros((len(target_starts), len(starts)), np.float32)
        np.add.at(summed, (np.array(rows)[:, None], np.array(columns)), hypothesis.attention)
        counts = np.bincount(rows, hypothesis.attention.any(1), len(target_starts))
        return summed / np.maximum(1, counts)[:, None]
