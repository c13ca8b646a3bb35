"""From a model's hypothesis to a translation that has exactly the source's codes."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass, replace

import regex

from nmt.text.markup import Syntax
from nmt.text.masking import WORD, Masked, corresponding
from nmt.text.placeholders import is_unnumbered
from nmt.text.segment import Code, Kind, Parts, codes_of, joined, pairs_of
from nmt.translation.checks import Fault, Problem, faults_of
from nmt.translation.decoder import Hypothesis
from nmt.translation.glossary import Term
from nmt.translation.placement import Alignment, Placed, Word, complete, compose, place_tags, words_of
from nmt.translation.prompts import Prompt

_SYNTAX_SIGNS = set("%{}$\\<>")
_UNPRINTABLE = regex.compile(r"[\p{Cc}\u2028\u2029\ufffe\uffff]")


@dataclass(frozen=True)
class Draft:
    prompt: Prompt
    hypothesis: Hypothesis
    words: list[Word]
    starts: list[int]
    """Of the words, in the hypothesis."""
    text: str
    """With stand-ins."""
    faults: list[Fault]
    lost: list[tuple[int, str]]
    """What the hypothesis lacks of `prompt.kept`."""

    @classmethod
    def of(cls, prompt: Prompt, hypothesis: Hypothesis, terms: list[Term], syntax: Syntax) -> "Draft":
        source = prompt.source
        words, starts, invented = _read(prompt, _UNPRINTABLE.sub(" ", hypothesis.text), syntax)
        text = "".join(" " * word.space_before + word.text for word in words).strip()
        faults = faults_of(source.text, text, hypothesis.is_cut)
        lost, by_start = _lost(prompt, words), {term.start: term for term in terms}
        for start, word in lost:
            label = "missed term, placed by guess" if by_start.pop(start, None) else "placed by guess"
            faults.append(Fault(Problem.GUESS, f"{label}: {word[:40]}"))
        faults += [
            Fault(Problem.TERM, f"missed term: {term.target}") for term in by_start.values() if not term.is_used(text)
        ]
        present = [word.part for word in words if isinstance(word.part, Code)]
        faults += [
            Fault(Problem.PLACEHOLDER, f"placed by guess: {code.text[:40]}")
            for code in source.placeholders
            if code not in present
        ]
        unnumbered = [
            [code.text for code in codes if is_unnumbered(code) and code in present]
            for codes in (source.placeholders, present)
        ]
        if unnumbered[0] != unnumbered[1]:
            faults.append(Fault(Problem.PLACEHOLDER, "placeholders were put back into the source's order"))
        faults += [Fault(Problem.PLACEHOLDER, f"removed, as the source lacks it: {each[:40]}") for each in invented[:3]]
        return cls(prompt, hypothesis, words, starts, text, faults, lost)

    @property
    def cost(self) -> int:
        return sum(fault.problem.value for fault in self.faults)

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(fault.message for fault in self.faults))

    def finished(self, syntax: Syntax, known: Placed | None = None) -> Parts:
        """`known` is where the tags go, if a memory has them."""
        source, words = self.prompt.source, list(self.words)
        if self.prompt.is_lowered:
            words = [word if word.part else replace(word, text=word.text.upper()) for word in words]
        placed = known or []
        lacks_placeholders = sum(isinstance(word.part, Code) for word in words) < len(source.placeholders)
        if (source.tags and not known) or lacks_placeholders or self.lost:
            alignment = Alignment.of(
                words_of(source.text), words, self.prompt.word_attention(self.hypothesis, self.starts)
            )
            complete(source, alignment)
            for start, word in self.lost:
                alignment.insert(Word(word, True, word), len(WORD.findall(source.text[:start])))
            placed = place_tags(source, alignment)
        in_order = iter([code for code in source.placeholders if is_unnumbered(code)])
        words = [
            replace(word, part=next(in_order)) if isinstance(word.part, Code) and is_unnumbered(word.part) else word
            for word in words
        ]
        return _readable(compose(words, placed), syntax)


def _read(prompt: Prompt, text: str, syntax: Syntax) -> tuple[list[Word], list[int], list[str]]:
    """The words of a hypothesis, with their starts, and the codes that it made up or repeated."""
    unused: dict[str, list[tuple[str, Code | str]]] = {}
    for marker, word, result in reversed(prompt.markers):
        unused.setdefault(marker, []).append((word, result))
    own = [regex.escape(marker) + r"(?!\d)" * marker[-1].isdigit() for marker in sorted(unused, key=len, reverse=True)]
    # A stray sign would change the meaning of a format string.
    forbidden = _SYNTAX_SIGNS - set(prompt.source.text) if prompt.source.placeholders else set()
    words, starts, invented, position, spaced = [], [], [], 0, False
    for part in Syntax(patterns=(*own, *syntax.patterns)).parse(text):
        piece = part.text if isinstance(part, Code) else part
        if isinstance(part, str):
            for found in WORD.finditer(piece):
                spaced |= text[position + found.start() - 1 : position + found.start()] == " "
                if found[0] not in forbidden:
                    words.append(Word(found[0], spaced))
                    starts.append(position + found.start())
                    spaced = False
        else:
            spaced |= text[position - 1 : position] == " "
            if unused.get(piece):
                word, result = unused[piece].pop()
                words.append(Word(word, spaced, result))
                starts.append(position)
                spaced = False
            else:
                invented.append(piece)
                spaced |= text[position + len(piece) :][:1].isalnum()
        position += len(piece)
    return words, starts, invented


def _lost(prompt: Prompt, words: list[Word]) -> list[tuple[int, str]]:
    written, lost = Counter(word.part for word in words), []
    for start, word in prompt.kept:
        written[word] -= 1
        lost += [(start, word)] * (written[word] < 0)
    return lost


def _readable(parts: Parts, syntax: Syntax) -> Parts:
    """Make sure that a program finds the same codes again: no text may run into one, or form a new one."""
    wanted = _all_codes(parts)

    def is_right(candidate: Parts) -> bool:
        return _all_codes(syntax.parse(syntax.render(candidate))) == wanted

    parts = [unicodedata.normalize("NFC", part) if isinstance(part, str) else part for part in parts]
    if not wanted or is_right(parts):
        return parts
    spaced: Parts = []
    for index, part in enumerate(parts):
        stands_out = isinstance(part, Code) and not part.is_tag and part.kind is not Kind.BREAK
        needs_room = stands_out and not _parses_alone(parts, index, syntax)
        spaced += [" ", part, " "] if needs_room else [part]
    if not is_right(spaced):
        spaced = [regex.sub(r"[^\w\s,.!?]", "", part) if isinstance(part, str) else part for part in spaced]
    tidy = [regex.sub(" +", " ", part) if isinstance(part, str) else part for part in joined(spaced)]
    return [part for index, part in enumerate(tidy) if part != " " or 0 < index < len(tidy) - 1]


def _all_codes(parts: Parts) -> str:
    """As one string, since an empty pair of tags reads as one code."""
    return "".join(
        code.text if code.is_tag else f"\0{code.text}\0"
        for code in codes_of(parts)
        if code.is_tag or code.kind is not Kind.BREAK
    )


def _parses_alone(parts: Parts, index: int, syntax: Syntax) -> bool:
    around = parts[max(0, index - 1) : index + 2]
    return _all_codes(syntax.parse(syntax.render(around))) == _all_codes(around)


def tags_from_memory(source: Masked, old_source: Masked, old_target: Masked) -> Placed | None:
    """Where the memory's translation has its tags, if the new segment has tags in the same places as the old one."""
    shapes = [
        [(tag.code.kind, len(side.text[: tag.offset].rstrip())) for tag in side.tags] for side in (source, old_source)
    ]
    old_codes, translated = ([tag.code for tag in side.tags] for side in (old_source, old_target))
    twins = corresponding(old_codes, translated)
    if shapes[0] != shapes[1] or not len(twins) == len(old_codes) == len(translated):
        return None
    new = dict(zip(old_codes, source.tags, strict=True))
    pairs, old_pairs = pairs_of([tag.code for tag in source.tags]), pairs_of(translated)
    codes = {code: new[twins[code]].code for code in translated}
    codes |= {closing: pairs.get(codes[opening], closing) for opening, closing in old_pairs.items()}
    if pairs_of(list(codes.values())) != pairs or set(codes.values()) != {tag.code for tag in source.tags}:
        return None
    spans = [found.span() for found in WORD.finditer(old_target.text)]
    starts, ends, placed, gap = [start for start, _ in spans], [end for _, end in spans], [], 0
    for tag in old_target.tags:
        gap = max(
            gap, bisect_left(starts, tag.offset) if tag.code.kind is Kind.CLOSE else bisect_right(ends, tag.offset)
        )
        placed.append((gap, codes[tag.code], tag))
    return placed
