"""Recognising a language in a tag, a column's heading or a file's name."""

import re
from collections.abc import Iterable
from functools import cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global


@cache
def _subtags(tag: str) -> tuple[str, ...]:
    first, *rest = re.split("[-_]", tag.strip().lower())
    first = str(get_global("language_aliases").get(first, first)).split("_")[0]  # deu and ger are de
    return ("no" if first == "nb" else first, *rest)


def base(tag: str) -> str:
    return _subtags(tag)[0]


def closeness(tag: str, wanted: str) -> int:
    """2 for the same tag; 1 where one only says more, as en-US and en do; else 0."""
    found, asked = _subtags(tag), _subtags(wanted)
    if found == asked:
        return 2
    return int(found[0] == asked[0] and (set(found) <= set(asked) or set(asked) <= set(found)))


def closest(tags: Iterable[str], wanted: str) -> list[str]:
    """The tags that fit `wanted` best. More than one means that the choice is the user's."""
    fits = {tag: closeness(tag, wanted) for tag in tags}
    best = max(fits.values(), default=0)
    return [tag for tag, fit in fits.items() if fit == best > 0]


@cache
def names(tag: str, spoken: tuple[str, ...]) -> frozenset[str]:
    """The language's name in English and in each of the languages `spoken`, in lower case."""
    found = set()
    for speaker in ("en", *spoken):
        try:
            found.add(Locale.parse(base(speaker)).languages.get(base(tag), "").lower())
        except (UnknownLocaleError, ValueError):
            continue
    return frozenset(found - {""})


def is_language(word: str) -> bool:
    """Whether this is the two-letter code, or the English name, of any language."""
    known = Locale("en").languages
    return (len(word) == 2 and word.lower() in known) or word.capitalize() in known.values()
