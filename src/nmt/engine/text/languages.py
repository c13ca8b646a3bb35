"""Recognising a language in a tag, a column's heading or a file's name, by the Unicode CLDR data in Babel."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache

from babel import Locale, localedata
from babel.core import get_global

# gettext's modifiers and Windows' old suffixes, which stand for scripts.
_SCRIPT_NAMES = {"latin": "Latn", "cyrillic": "Cyrl", "devanagari": "Deva", "chs": "Hans", "cht": "Hant"}
_UNSPACED_SCRIPTS = {"Hans", "Hant", "Hani", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}
_TAG = re.compile(r"[a-z]{2,3}([-_][a-z]{4})?([-_]([a-z]{2}|\d{3}))?(@\w+)?", re.IGNORECASE)


class Match(IntEnum):
    NONE = 0
    LOOSE = 1
    """The same language, but probably another script, as `zh` and `zh-TW`. Used only where nothing fits better."""
    CLOSE = 2
    """The same language and script, and one tag says more than the other, as `en` and `en-US`."""
    EXACT = 3


@dataclass(frozen=True)
class _Tag:
    language: str
    script: str
    """The script that the tag states, or else the likely one."""
    states_script: bool
    details: frozenset[str]
    """The region and the variants."""


@lru_cache(maxsize=4096)
def _parse(tag: str) -> _Tag:
    first, *rest = re.split("[-_@]", re.sub(r"\.[\w-]+", "", tag.strip().lower()))  # without `.UTF-8`
    language, *implied = str(get_global("language_aliases").get(first, first)).split("_")  # `sh` is sr_Latn
    script, details = "", set()
    for part in (_SCRIPT_NAMES.get(part, part) for part in [*implied, *rest]):
        if len(part) == 4 and part.isalpha():
            script = part.title()
        else:
            details.add("GB" if part == "uk" else part.upper())
    likely = get_global("likely_subtags")
    regional = next((likely[key] for detail in sorted(details) if (key := f"{language}_{detail}") in likely), "")
    guess = str(regional or likely.get(language, "_")).split("_")[1]
    states_script = bool(script or regional) or (language == "zh" and bool(details))
    return _Tag("no" if language == "nb" else language, script or guess, states_script, frozenset(details))


def base(tag: str) -> str:
    """The language alone, in its shortest code: `de` for `ger` and for `de-CH`."""
    return _parse(tag).language


def script(tag: str) -> str:
    return _parse(tag).script


def with_region(tag: str) -> str:
    """`de-DE` for `de`. A tag that says more than its language stays."""
    likely = str(get_global("likely_subtags").get(tag, "")).split("_")
    return f"{tag}-{likely[2]}" if likely[2:] else tag.replace("_", "-")


def english_name(tag: str) -> str:
    return str(Locale("en").languages.get(base(tag), tag))


def has_spaces(tag: str) -> bool:
    """Whether the language is written with spaces between words."""
    return script(tag) not in _UNSPACED_SCRIPTS


@cache
def is_encodable(tag: str, encoding: str) -> bool:
    """Whether an encoding has the letters of a language, going by its names for days and months."""
    if not localedata.exists(base(tag)):
        return False
    locale = Locale(base(tag))
    names = "".join([*locale.days["format"]["wide"].values(), *locale.months["format"]["wide"].values()])
    return all(letter.encode(encoding, "ignore") for letter in names if unicodedata.category(letter) in ("Ll", "Lo"))


def is_right_to_left(tag: str) -> bool:
    return script(tag) in ("Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm")


def joiner(tag: str) -> str:
    """What stands between two sentences. Thai and its neighbours have a space there, though not between words."""
    return "" if script(tag) in ("Hans", "Hant", "Hani", "Jpan") else " "


@lru_cache(maxsize=4096)
def match(tag: str, wanted: str) -> Match:
    found, asked = _parse(tag), _parse(wanted)
    if found.language != asked.language or not (found.details <= asked.details or asked.details <= found.details):
        return Match.NONE
    if found.script != asked.script:
        return Match.NONE if found.states_script and asked.states_script else Match.LOOSE
    return Match.EXACT if found == asked else Match.CLOSE


def closest(tags: Iterable[str], wanted: str, at_least: Match = Match.CLOSE) -> list[str]:
    """The tags that fit `wanted` best. If there are several, the user has to choose."""
    fits = {tag: match(tag, wanted) for tag in tags}
    best = max(fits.values(), default=Match.NONE)
    return [tag for tag, fit in fits.items() if fit == best >= at_least]


def _words(text: str) -> frozenset[str]:
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.casefold()))
    return frozenset(re.findall(r"[^\s(),\[\]_/-]+", unaccented))


def _locales(spoken: tuple[str, ...]) -> list[Locale]:
    return [Locale(code) for code in dict.fromkeys(map(base, ("en", *spoken))) if localedata.exists(code)]


@cache
def _language_names(spoken: tuple[str, ...]) -> dict[frozenset[str], str]:
    return {_words(name): code for locale in reversed(_locales(spoken)) for code, name in locale.languages.items()}


@cache
def _qualifiers(spoken: tuple[str, ...]) -> dict[frozenset[str], str]:
    found = {_words("usa"): "US", _words("uk"): "GB", _words("prc"): "CN"}
    for locale in _locales(spoken):
        for code, name in (*locale.territories.items(), *locale.scripts.items()):
            found |= {_words(name): code, _words(code): code}
    return found


@lru_cache(maxsize=4096)
def match_name(text: str, wanted: str, spoken: tuple[str, ...]) -> Match:
    """How well a name such as "Chinese (Taiwan)" fits `wanted`. It may be in English or in one of `spoken`."""
    words, names = _words(text), _language_names(spoken)
    fitting = [name for name, code in names.items() if name <= words and (name == words or base(code) == base(wanted))]
    if not fitting:
        return Match.NONE
    name = max(fitting, key=len)
    tag, rest = names[name], words - name - _words(wanted) - {base(wanted)}
    for qualifier in sorted((each for each in _qualifiers(spoken) if each <= rest), key=len, reverse=True):
        if qualifier <= rest:
            tag, rest = f"{tag}-{_qualifiers(spoken)[qualifier]}", rest - qualifier
    if rest & _words(re.split(r"[(\[]| - ", text)[0]):  # "English teacher", but not "German (formal)"
        return Match.NONE
    other_region = (base(tag), script(tag)) == (base(wanted), script(wanted))
    return match(tag, wanted) or Match(other_region)


def is_tag(text: str) -> bool:
    """Whether this is the tag of a known language. Rare three-letter codes do not count: many are also words."""
    first = re.split("[-_@]", text)[0].lower()
    known = first in Locale("en").languages if len(first) == 2 else localedata.exists(first)
    return bool(_TAG.fullmatch(text)) and known


def is_language(word: str) -> bool:
    """Whether this is the two-letter code, or the English name, of any language."""
    return (len(word) == 2 and is_tag(word)) or _words(word) in _language_names(())
