"""Whether a program can use a translation in its source's place.

This one judge serves the engine's output, the memory's hits, corrections and `nmt sync --check`. A fault that the
source has too is none: then the string is not of the kind that it was taken for.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

import regex

from nmt.engine.text import app_codes, grammars, icu
from nmt.engine.text.grammars import Grammar, argument_fault
from nmt.engine.text.markup import Platform, Syntax
from nmt.engine.text.messages import Message, MessageError, icu_message, java_message
from nmt.engine.text.placeholders import directives_in
from nmt.engine.text.segment import Code, Kind, Parts, codes_of, pairs_of, plain
from nmt.engine.text.units import Unit

OFTEN = 5  # a plural form that serves so many numbers has to show the number, as msgfmt demands
_HAS_SYNTAX = regex.compile(r"[%{}$:<@^|\[`*'_]|\b1\b")
_INLINE_ELEMENTS = frozenset("a b big code em font g i mark q s small span strong sub sup u".split())
_LINK = regex.compile(r"\]\(|<a\s")
_DATE_PART = regex.compile(r"%[-_0]?[BHIMSYbjmy]")
_TRANSLATED_ROLES = ("abbr", "dfn", "emphasis", "guilabel", "menuselection", "strong")  # of Sphinx
# As aapt2 counts a string's substitutions. One that looks like a field of a date ends its check.
_SUBSTITUTION = regex.compile(r"%[%n](*SKIP)(*FAIL)|%(?=.)(?:(\d+)(\$)?|<\$?)?[-#+ ,(\d]*(.?)", regex.DOTALL)


def may_have_syntax(text: str) -> bool:
    return bool(_HAS_SYNTAX.search(text))


def fault_of(unit: Unit, target: Parts) -> str | None:
    """Why the unit's program could not use this translation, or would show it wrongly. None if all is well."""
    source, text, syntax = plain(unit.source), plain(target), unit.syntax
    has_codes = syntax.patterns or codes_of(unit.source) or codes_of(target)
    if not has_codes and not may_have_syntax(source + text):
        return None
    may_omit = unit.form is not None and unit.numbers < OFTEN and grammars.may_omit(syntax.flag, unit.plural)
    fault = string_fault(source, text, syntax, may_omit)
    if fault and unit.plural and unit.plural != source:  # "an hour ago" may be translated with the number
        fault = string_fault(unit.plural, text, syntax, may_omit) and fault
    if not fault and unit.numbers > 1 and _says_one(text, unit.plural, syntax):
        fault = "this form serves other numbers too, so it cannot say 1"
    if fault:
        return f"check its placeholders: {fault}"
    if fault := tag_fault(syntax.refine(unit.source), syntax.refine(target), syntax.platform):
        return f"check its tags: {fault}"
    return None


def _says_one(text: str, plural: str, syntax: Syntax) -> bool:
    has_number = bool(directives_in(plural, syntax.grammar)) and not directives_in(text, syntax.grammar)
    return has_number and bool(regex.search(r"\b1\b", text)) and not regex.search(r"\b1\b", plural)


def string_fault(source: str, target: str, syntax: Syntax, may_omit: bool = False) -> str | None:
    """About its placeholders and its separators."""
    if syntax.platform and app_codes.is_date_pattern(source):  # each language has its own
        return None
    for pattern in syntax.patterns:
        wanted, given = ([found[0] for found in regex.finditer(pattern, side)] for side in (source, target))
        if fault := _names_fault(set(wanted), set(wanted), set(given), may_omit):
            return fault
    if syntax.platform is Platform.ANDROID and _is_ambiguous(target) and not _is_ambiguous(source):
        return "Android wants several placeholders numbered, as %1$s and %2$s are"
    if syntax.flag == "java":
        return _message_fault(source, target, java_message, may_omit)
    if syntax.grammar:
        return _format_fault(source, target, syntax.grammar, may_omit)
    if syntax.platform in (Platform.ICU, Platform.FLUTTER) or icu.has_message(source + target):
        read = partial(icu_message, has_quotes=syntax.platform is not Platform.FLUTTER)
        if _refusal(source, read) is None:
            return _message_fault(source, target, read, may_omit, syntax.platform is Platform.ICU)
    return _separator_fault(source, target, syntax) or _fault_by_looks(source, target, may_omit)


def _names_fault(known: set[str], needed: set[str], given: set[str], may_omit: bool) -> str | None:
    if unknown := sorted(given - known):
        return f"the source has no {unknown[0]}"
    missing = sorted(needed - given)
    return f"{missing[0]} is missing" if missing and not may_omit else None


def _refusal(text: str, read: Callable[[str], Message]) -> str | None:
    try:
        read(text)
    except MessageError as error:
        return str(error)
    return None


def _message_fault(
    source: str, target: str, read: Callable[[str], Message], may_omit: bool, has_strict_tags: bool = False
) -> str | None:
    def braced(names: Iterable[str]) -> set[str]:
        return {f"{{{name}}}" for name in names}

    if _refusal(source, read):
        return None
    if refusal := _refusal(target, read):
        return refusal
    wanted, given = read(source), read(target)
    if given.hides and not wanted.hides:
        return "an apostrophe is read as a quotation mark. Write '' or ’"
    if fault := _names_fault(braced(wanted.arguments), braced(wanted.shown), braced(given.shown), may_omit):
        return fault
    if fault := _names_fault(braced(wanted.arguments), set(), braced(given.choices), may_omit):
        return fault
    if has_strict_tags and given.stray_tags and not wanted.stray_tags:
        return f"{given.stray_tags[0]} has no partner in its place"
    for name, keys in given.choices.items():
        if wanted.choices.get(name) and (unknown := sorted(keys - wanted.choices[name])):
            return f"the source's select has no {unknown[0]}"
    return None


def _format_fault(source: str, target: str, grammar: Grammar, may_omit: bool) -> str | None:
    if grammar.refusal(source):  # such as a format for dates, which xgettext has taken for printf's
        return None
    return grammar.refusal(target) or argument_fault(
        grammar.directives(source), grammar.directives(target), may_omit, grammar
    )


def _is_ambiguous(text: str) -> bool:
    found = list(_SUBSTITUTION.finditer(text))
    if any(each[3] and not each[2] and each[3] in "DFKMWZkmwyz" for each in found):
        return False
    return len(found) > 1 and not all(each[2] for each in found)


def _separator_fault(source: str, target: str, syntax: Syntax) -> str | None:
    if not syntax.platform:
        return None
    if app_codes.has_intervals(source) and not app_codes.has_intervals(target):
        return "its intervals are not written as (1)[…];(2-inf)[…];"
    bars = set(regex.findall(r"\|+", source))
    if len(bars) == 1 and (other := sorted(set(regex.findall(r"\|+", target)) - bars)):
        return f"its forms are parted by {other[0]}, and not by {bars.pop()}"
    return None


def _fault_by_looks(source: str, target: str, may_omit: bool) -> str | None:
    """For a string whose kind is not known."""
    wanted, given = _directives(source), _directives(target)
    if any(map(_DATE_PART.fullmatch, wanted)):  # each language has its own format for dates
        return None
    if "$1" not in wanted:  # then $5 is a price
        wanted = [each for each in wanted if not regex.fullmatch(r"\$\d", each)]
    # In a string that has none of their kind, :voir, $US and %50 are text.
    signs = {each[0] for each in wanted}
    given = [each for each in given if each[0] in signs or not regex.fullmatch(r"[:$]\w+[:$]?|%\d+", each)]
    return argument_fault(wanted, given, may_omit)


def _directives(text: str) -> list[str]:
    """Those inside tags too. Each is without what a translator may choose, such as the format of a number."""
    found: list[str] = []
    for code in codes_of(Syntax().parse(text)):
        if code.is_tag or code.kind is Kind.PLACEHOLDER:
            found += directives_in(code.text, None)
    return list(map(_essence, found))


def _essence(directive: str) -> str:
    if found := regex.fullmatch(r"(?s)\{\{+[-&]?\s*([^,|{}\s]+).*\}\}", directive):
        return f"{{{{{found[1]}}}}}"
    if found := regex.fullmatch(r"(?s)(\$t\([^,)]*).*", directive):
        return f"{found[1]})"
    if found := regex.fullmatch(r"(?s):([\w:-]+):`(?:.*<(.*)>|(.*))`", directive):
        return f":{found[1]}:" if found[1] in _TRANSLATED_ROLES else f":{found[1]}:`{found[2] or found[3]}`"
    return str(regex.sub(r"(?<=^\{)\s+|\s+(?=\}$)", "", directive))


def tag_fault(source: Parts, target: Parts, platform: Platform | None = None) -> str | None:
    """Why the target's tags do not do what the source's do. A word in angle brackets, as <Enter> is, is no tag."""
    wanted, given = (
        [code for code in codes_of(side) if code.is_tag and code.name != app_codes.EMPHASIS]
        for side in (source, target)
    )
    elements = _INLINE_ELEMENTS | {code.name for code in wanted + given if code.kind is Kind.CLOSE}
    if missing := _tags(wanted, elements) - _tags(given, elements):
        return f"{next(iter(missing))} is missing"
    if platform is Platform.ICU and not _unpaired(wanted):  # FormatJS takes every word in angle brackets for a tag
        elements |= {code.name for code in given}
    quoted = {name for part in source if isinstance(part, str) for name in regex.findall(r"<(\w+) ", part)}  # <a …>
    if stray := _tags(_unpaired(given), elements - quoted) - _tags(_unpaired(wanted), elements):
        return f"{next(iter(stray))} has no partner in its place"
    # An app gives a meaning only to the tags of its source, and to a few of HTML's.
    known = (
        {code.name for code in wanted} | {app_codes.LINK} | (set() if platform is Platform.ICU else _INLINE_ELEMENTS)
    )
    if platform and (unknown := [code for code in given if code.kind is Kind.CLOSE and code.name not in known]):
        return f"the source has no <{unknown[0].name}>"
    return "a ** has no partner" if _has_stray_stars(target) and not _has_stray_stars(source) and platform else None


def page_fault(source: str, target: str) -> str | None:
    """For a paragraph of Markdown or HTML as its file spells it. Emphasis is the translator's to choose."""
    if len(_LINK.findall(target)) < len(_LINK.findall(source)):
        return "a link is missing"
    if target.count("`") % 2 > source.count("`") % 2:
        return "a ` has no partner"
    if "<" not in target:
        return None
    wanted, given = (
        _tags(_unpaired([code for code in codes_of(Syntax().parse(side)) if code.is_tag]), _INLINE_ELEMENTS)
        for side in (source, target)
    )
    return next((f"{tag} has no partner in its place" for tag in given - wanted), None)


def _tags(codes: list[Code], elements: frozenset[str]) -> Counter[str]:
    """Line breaks are the translator's to choose."""
    found: Counter[str] = Counter()
    for code in codes:
        if code.name == app_codes.LINK:
            found["a link"] += 1
        elif code.kind in (Kind.OPEN, Kind.CLOSE) and code.name in elements:
            found[f"</{code.name}>" if code.kind is Kind.CLOSE else f"<{code.name}>"] += 1
        elif code.kind in (Kind.PLACEHOLDER, Kind.MARK) and code.name:
            found[f"<{code.name}/>"] += 1
    return found


def _unpaired(codes: list[Code]) -> list[Code]:
    paired = {code for pair in pairs_of(codes).items() for code in pair}
    return [code for code in codes if code.kind in (Kind.OPEN, Kind.CLOSE) and code not in paired]


def _has_stray_stars(parts: Parts) -> bool:
    return any("**" in part for part in parts if isinstance(part, str))
