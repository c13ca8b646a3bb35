"""What can be seen to be wrong with a translation, without a reference."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum

import regex

from nmt.engine.memory.glossary import Term
from nmt.engine.text.doubts import Cause, Doubt
from nmt.engine.text.masking import STAND_IN, mask
from nmt.engine.text.segment import Parts

_NUMBER = regex.compile(r"\d+(?:[.,'’]\d+|[ \u00a0\u202f]\d{3}\b)*")
_REPEATS = regex.compile(r"\b(\w+)(?:\W+\1\b){2}|\b(\w+(?:\W+\w+){1,7})(?:\W+\2\b){2}|(\p{L})\3{4}|(\p{L}{2,12}?)\4{3}")
_SIGN = regex.compile(r"[[\p{Sm}\p{So}^\\]--[+~°×−]]", regex.V1)  # the others may be written as words or otherwise
_IDEOGRAPH = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")


class Problem(Enum):
    """The value is how much it counts against a hypothesis."""

    CUT = 8
    REPETITION = 6
    PLACEHOLDER = 5
    NUMBER = 4
    SIGN = 3.5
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


def lost_signs(source: str, target: str) -> list[str]:
    """Such as < and ©, which no language translates."""
    return list(Counter(_SIGN.findall(source)) - Counter(_SIGN.findall(target)))


def size_of(text: str) -> float:
    return len(text) + 1.5 * len(_IDEOGRAPH.findall(text))


def faults_of(source: str, target: str, is_cut: bool = False) -> list[Fault]:
    faults = [Fault(Problem.NUMBER, Doubt(Cause.CHANGED_NUMBER, number)) for number in changed_numbers(source, target)]
    faults += [Fault(Problem.SIGN, Doubt(Cause.LOST_SIGN, sign)) for sign in lost_signs(source, target)]
    if is_cut:
        faults.append(Fault(Problem.CUT, Doubt(Cause.CUT)))
    if (repeated := _REPEATS.search(target)) and not _REPEATS.search(source):
        faults.append(Fault(Problem.REPETITION, Doubt(Cause.REPETITION, repeated[0])))
    if not 0.55 * size_of(source) - 6 <= size_of(target) <= 2 * size_of(source) + 15 or not target.strip():
        faults.append(Fault(Problem.LENGTH, Doubt(Cause.LENGTH)))
    return faults


def missed_terms(terms: list[Term], target: str) -> list[str]:
    return [Doubt(Cause.MISSED_TERM, term.target) for term in terms if not term.is_used(target)]


def number_warnings(source: Parts, target: Parts) -> list[str]:
    """For a person's text. Digits inside codes do not count."""
    changed = changed_numbers(mask(source).text, mask(target).text)
    return [Doubt(Cause.CHANGED_NUMBER, number) for number in changed]
