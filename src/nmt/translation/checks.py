"""What can be seen to be wrong with a translation, without a reference."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum

import regex

from nmt.text import icu
from nmt.text.grammars import argument_fault
from nmt.text.markup import Syntax
from nmt.text.masking import STAND_IN
from nmt.text.placeholders import directives_in
from nmt.text.segment import Code, Kind, Parts
from nmt.translation.glossary import Term

_NUMBER = regex.compile(r"\d+(?:[.,'’]\d+|[ \u00a0\u202f]\d{3}\b)*")
_REPEATS = regex.compile(r"\b(\w+)(?:\W+\1\b){2}|\b(\w+(?:\W+\w+){1,7})(?:\W+\2\b){2}|(\p{L})\3{4}|(\p{L}{2,12}?)\4{3}")
_DATE_PART = regex.compile(r"%[-_0]?[BHIMSYbjmy]")
_IDEOGRAPH = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")


class Problem(Enum):
    """The value is how much it counts against a hypothesis."""

    CUT = 8
    REPETITION = 6
    PLACEHOLDER = 5
    NUMBER = 4
    TERM = 3
    GUESS = 2
    WORDY = 1
    LENGTH = 0


@dataclass(frozen=True)
class Fault:
    problem: Problem
    message: str


def _digits(number: str) -> str:
    return "".join(str(int(digit)) for digit in number if digit.isdecimal())


def numbers_in(text: str) -> list[regex.Match]:
    return list(_NUMBER.finditer(STAND_IN.sub(lambda found: " " * len(found[0]), text)))


def changed_numbers(source: str, target: str) -> list[str]:
    """The source's numbers whose digits the target lacks. Separators may differ, as in 1,000.5 and 1.000,5."""
    found = [number[0] for number in numbers_in(target)]
    whole = Counter(map(_digits, found))
    groups = Counter(_digits(group) for number in found for group in regex.findall(r"\d+", number))
    changed = []
    for number in (each[0] for each in numbers_in(source)):
        own = Counter(map(_digits, regex.findall(r"\d+", number)))
        if whole[_digits(number)] > 0:
            whole[_digits(number)] -= 1
            groups -= own
        elif own <= groups:
            groups -= own
        else:
            changed.append(number)
    return changed


def _size(text: str) -> float:
    return len(text) + 1.5 * len(_IDEOGRAPH.findall(text))


def faults_of(source: str, target: str, is_cut: bool = False) -> list[Fault]:
    faults = [Fault(Problem.NUMBER, f"changed number: {number}") for number in changed_numbers(source, target)]
    if is_cut:
        faults.append(Fault(Problem.CUT, "cut off at the length limit"))
    if (repeated := _REPEATS.search(target)) and not _REPEATS.search(source):
        faults.append(Fault(Problem.REPETITION, f"repetition: {repeated[0][:40]}"))
    if not 0.55 * _size(source) - 6 <= _size(target) <= 2 * _size(source) + 15 or not target.strip():
        faults.append(Fault(Problem.LENGTH, "suspicious length"))
    return faults


def missed_terms(terms: list[Term], target: str) -> list[str]:
    return [f"missed term: {term.target}" for term in terms if not term.is_used(target)]


def string_fault(source: str, target: str, syntax: Syntax, may_omit: bool = False) -> str | None:
    """Why a program could not use the target in the source's place. None if it can."""
    if syntax.grammar:
        return argument_fault(syntax.grammar.directives(source), syntax.grammar.directives(target), may_omit)
    plain = Syntax(patterns=syntax.patterns)
    wanted, given = (_directives(plain.parse(side), plain) for side in (source, target))
    if any(map(_DATE_PART.fullmatch, wanted)):  # each language has its own format for dates
        return None
    return argument_fault(wanted, given, may_omit)


def _directives(parts: Parts, syntax: Syntax) -> list[str]:
    """Those inside tags and the branches of ICU messages too."""
    found: list[str] = []
    for code in (part for part in parts if isinstance(part, Code)):
        if code.inner:
            if any(selector[:-1].strip() == "other" for selector, _ in icu.branches_of(code)):  # or it is no message
                found.append("{" + code.text[1:].partition(",")[0].strip() + "}")
            found += [
                each for _, branch in icu.branches_of(code) for each in _directives(syntax.refine(branch), syntax)
            ]
        elif any(regex.fullmatch(pattern, code.text) for pattern in syntax.patterns):
            found.append(code.text)
        elif code.is_tag or code.kind is Kind.PLACEHOLDER:
            found += directives_in(code.text, None)
    return found
