"""From a model's hypothesis to a translation that has exactly the source's codes."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, replace

import regex

from nmt.engine.decode.checks import Fault, Problem, faults_of, missed_terms
from nmt.engine.decode.decoder import Hypothesis
from nmt.engine.decode.placement import REORDERED, Alignment, Word, complete, compose, in_order, place_tags, words_of
from nmt.engine.decode.prompts import Prompt
from nmt.engine.memory.glossary import Term
from nmt.engine.text.doubts import Cause, Doubt
from nmt.engine.text.grammars import ESCAPES
from nmt.engine.text.markup import Syntax
from nmt.engine.text.masking import STAND_IN, WORD, stand_in
from nmt.engine.text.segment import Code, Kind, Parts, codes_of, joined, text_of

_SCRAP = r"\[ ?\p{L}{0,2}\d{1,3}(?: ?\]|[^\w\s.,:;!?\[])?|\b\p{L}{0,2}\d{1,3}\]"  # as [1- and [N1] are of [1]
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
        text = "".join(word.space_before + word.text for word in words).strip()
        faults = faults_of(source.text, text, hypothesis.is_cut)
        lost, by_start = _lost(prompt, words), {term.start: term for term in terms}
        for start, word in lost:
            cause = Cause.GUESSED_TERM if by_start.pop(start, None) else Cause.GUESSED_PLACE
            faults.append(Fault(Problem.GUESS, Doubt(cause, word)))
        faults += [Fault(Problem.TERM, message) for message in missed_terms(list(by_start.values()), text)]
        present: Parts = [word.part for word in words if isinstance(word.part, Code)]
        faults += [
            Fault(Problem.PLACEHOLDER, Doubt(Cause.GUESSED_PLACE, code.text))
            for code in source.placeholders
            if code not in present
        ]
        if text_of(in_order(present, source.placeholders)) != text_of(present):
            faults.append(Fault(Problem.PLACEHOLDER, REORDERED))
        faults += [Fault(Problem.PLACEHOLDER, Doubt(Cause.INVENTED_CODE, each)) for each in invented[:3]]
        return cls(prompt, hypothesis, words, starts, text, faults, lost)

    @property
    def cost(self) -> float:
        return sum(fault.problem.value for fault in self.faults)

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(fault.message for fault in self.faults))

    def finished(self) -> Parts:
        source, words = self.prompt.source, list(self.words)
        if self.prompt.is_lowered:
            words = [word if word.part else replace(word, text=word.text.upper()) for word in words]
        present, placed = {word.part for word in words}, []
        missing = [code for code in source.placeholders if code not in present]
        if source.tags or missing or self.lost:
            attention = self.prompt.word_attention(self.hypothesis, self.starts)
            alignment = Alignment.of(words_of(source.text), words, attention)
            complete(source, alignment, missing)
            for start, word in self.lost:
                alignment.insert(Word(word, " ", word), len(WORD.findall(source.text[:start])))
            placed = place_tags(source, alignment)
        return in_order(compose(words, placed), source.placeholders)


def _read(prompt: Prompt, text: str, syntax: Syntax) -> tuple[list[Word], list[int], list[str]]:
    """The words of a hypothesis, with their starts, and the codes that it made up or repeated."""
    unused: dict[str, list[tuple[str, Code | str]]] = {}
    for marker, word, result in reversed(prompt.markers):
        unused.setdefault(marker, []).append((word, result))
    own = [
        regex.escape(marker) + (r"(?!\d)" if marker[-1].isdigit() else "")
        for marker in sorted(unused, key=len, reverse=True)
    ]
    prose = STAND_IN.sub(" ", prompt.source.text)
    # A stray sign would change the meaning of a format string, and a stray bracket is what is left of a stand-in.
    forbidden = set("[]%{}$\\<>" if prompt.source.placeholders else "[]") - set(prose)
    forbidden |= (set("*`|{}") if syntax.platform else set()) - set(prose)
    forbidden -= set(syntax.grammar.escapes) if syntax.grammar else set()
    words, starts, invented, position, space = [], [], [], 0, ""
    for part in Syntax(patterns=(*own, _SCRAP, *syntax.patterns)).parse(text):
        piece = marker = text_of([part])
        if isinstance(part, Code) and piece not in unused and regex.fullmatch(_SCRAP, piece):
            meant = stand_in(int(regex.sub(r"\D", "", piece)))
            marker = piece if meant in text else meant
        is_text = isinstance(part, str) or (piece in prose and not unused.get(marker))
        for found in WORD.finditer(piece) if is_text else regex.finditer("(?s).+", piece):
            start = position + found.start()
            space = " " if text[start - 1 : start] == " " else space
            if is_text and found[0] not in forbidden:
                words.append(Word(found[0], space))
            elif not is_text and unused.get(marker):
                word, result = unused[marker].pop()
                words.append(Word(word, space, result))
            else:
                if not is_text:
                    invented.append(piece)
                    space = " " if text[position + len(piece) :][:1].isalnum() else space
                continue
            starts.append(start)
            ate_space = not is_text and piece != marker and text[position + len(piece) :][:1].isalnum()
            space = " " if ate_space else ""
        position += len(piece)
    return words, starts, invented


def _lost(prompt: Prompt, words: list[Word]) -> list[tuple[int, str]]:
    written, lost = Counter(word.part for word in words), []
    for start, word in prompt.kept:
        written[word] -= 1
        if written[word] < 0:
            lost.append((start, word))
    return lost


def readable(parts: Parts, syntax: Syntax) -> Parts:
    """Make sure that a program finds the same codes again: no text may run into one, or form a new one."""
    parts = [unicodedata.normalize("NFC", part) if isinstance(part, str) else part for part in parts]
    if reads_back(parts, syntax):
        return parts
    spaced: Parts = []
    for index, part in enumerate(parts):
        stands_out = isinstance(part, Code) and not part.is_tag and part.kind is not Kind.BREAK
        needs_room = stands_out and not reads_back(parts[max(0, index - 1) : index + 2], syntax)
        spaced += [" ", part, " "] if needs_room else [part]
    if not reads_back(spaced, syntax):
        spaced = [regex.sub(r"[^\w\s,.!?]", "", part) if isinstance(part, str) else part for part in spaced]
    tidy = [regex.sub(" +", " ", part) if isinstance(part, str) else part for part in joined(spaced)]
    return [part for index, part in enumerate(tidy) if part != " " or 0 < index < len(tidy) - 1]


def reads_back(parts: Parts, syntax: Syntax) -> bool:
    if not (wanted := _codes_in_text(parts)) and not syntax.grammar:
        return True
    text = joined([part if isinstance(part, str) or part.native or part.inner else part.text for part in parts])
    return _codes_in_text(syntax.refine(text)) == wanted


def _codes_in_text(parts: Parts) -> str:
    """As one string, since an empty pair of tags reads as one code."""
    codes = (code for code in codes_of(parts) if code.native is None and code.text not in ESCAPES)
    return "".join(
        code.text if code.is_tag else f"\0{code.text}\0" for code in codes if code.is_tag or code.kind is not Kind.BREAK
    )
