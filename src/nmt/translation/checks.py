"""What can be seen to be wrong with a translation, without a reference."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

import regex

from nmt.text import icu
from nmt.text.grammars import argument_fault
from nmt.text.markup import Syntax
from nmt.text.masking import STAND_IN, mask
from nmt.text.placeholders import directives_in
from nmt.text.segment import Code, Kind, Parts, codes_of, pairs_of
from nmt.translation.glossary import Term

_NUMBER = regex.compile(r"\d+(?:[.,'’]\d+|[ \u00a0\u202f]\d{3}\b)*")
_REPEATS = regex.compile(r"\b(\w+)(?:\W+\1\b){2}|\b(\w+(?:\W+\w+){1,7})(?:\W+\2\b){2}|(\p{L})\3{4}|(\p{L}{2,12}?)\4{3}")
_SIGN = regex.compile(r"[[\p{Sm}\p{So}^\\]--[+~°×−]]", regex.V1)  # the others may be written as words or otherwise
_INLINE_ELEMENTS = frozenset("a b big code em font g i mark s small span strong sub sup u".split())
_DATE_PART = regex.compile(r"%[-_0]?[BHIMSYbjmy]")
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


def _size(text: str) -> float:
    return len(text) + 1.5 * len(_IDEOGRAPH.findall(text))


def faults_of(source: str, target: str, is_cut: bool = False) -> list[Fault]:
    faults = [Fault(Problem.NUMBER, f"changed number: {number}") for number in changed_numbers(source, target)]
    faults += [Fault(Problem.SIGN, f"lost sign: {sign}") for sign in lost_signs(source, target)]
    if is_cut:
        faults.append(Fault(Problem.CUT, "cut off at the length limit"))
    if (repeated := _REPEATS.search(target)) and not _REPEATS.search(source):
        faults.append(Fault(Problem.REPETITION, f"repetition: {repeated[0][:40]}"))
    if not 0.55 * _size(source) - 6 <= _size(target) <= 2 * _size(source) + 15 or not target.strip():
        faults.append(Fault(Problem.LENGTH, "suspicious length"))
    return faults


def missed_terms(terms: list[Term], target: str) -> list[str]:
    return [f"missed term: {term.target}" for term in terms if not term.is_used(target)]


def tag_fault(source: Parts, target: Parts) -> str | None:
    """Why the target's tags do not do what the source's do. A word in angle brackets, as <Enter> is, is no tag."""
    wanted, given = ([code for code in codes_of(side) if code.is_tag] for side in (source, target))
    elements = _INLINE_ELEMENTS | {code.name for code in wanted + given if code.kind is Kind.CLOSE}

    def names(codes: Iterable[Code], kinds: tuple[Kind, ...]) -> Counter[str]:
        tags = (code for code in codes if code.kind in kinds and code.name in elements)
        return Counter(f"</{code.name}>" if code.kind is Kind.CLOSE else f"<{code.name}>" for code in tags)

    def unpaired(codes: list[Code]) -> Counter[str]:
        paired = {code for pair in pairs_of(codes).items() for code in pair}
        return names((code for code in codes if code not in paired), (Kind.OPEN, Kind.CLOSE))

    def empty(codes: list[Code]) -> Counter[str]:
        return Counter(f"<{code.name}/>" for code in codes if code.name and code.kind in (Kind.PLACEHOLDER, Kind.MARK))

    enclosing = (Kind.OPEN, Kind.CLOSE)
    if missing := (names(wanted, enclosing) + empty(wanted)) - (names(given, enclosing) + empty(given)):
        return f"{next(iter(missing))} is missing"
    if stray := unpaired(given) - unpaired(wanted):
        return f"{next(iter(stray))} has no partner in its place"
    return None


def number_warnings(source: Parts, target: Parts) -> list[str]:
    """For a person's text. Digits inside codes do not count."""
    changed = changed_numbers(mask(source).text, mask(target).text)
    return [f"changed number: {number}" for number in changed]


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
