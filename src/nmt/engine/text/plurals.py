"""The plural categories of CLDR, and which form of a source each category of another language is translated from."""

import re
from collections import Counter
from functools import cache

from babel import Locale, localedata
from babel.plural import PluralRule

from nmt.engine.text import languages

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
ARGUMENT_SIGN = re.compile(r"[%{$]")


def plural_rule(tag: str, is_ordinal: bool = False) -> PluralRule | None:
    """It gives a number's category, such as `few`."""
    if not localedata.exists(languages.base(tag)):
        return None
    return Locale(languages.base(tag)).ordinal_form if is_ordinal else Locale(languages.base(tag)).plural_form


@cache
def plural_counts(tag: str, is_ordinal: bool = False) -> Counter[str]:
    """For each category, how many of the whole numbers below 200 it serves."""
    rule = plural_rule(tag, is_ordinal)
    return Counter(map(rule, range(200))) if rule else Counter()


def form_of(category: str) -> int | None:
    """As the memory numbers them. Only `one` and `other` have their like in a PO file."""
    return {"one": 0, "other": None}.get(category, 10 + CATEGORIES.index(category))


def lacks_number(text: str, other: str) -> bool:
    """As "One file" does beside "%d files"."""
    return len(ARGUMENT_SIGN.findall(text)) < len(ARGUMENT_SIGN.findall(other))


def plural_forms(source: dict[str, str], language: str, is_ordinal: bool = False) -> dict[str, str]:
    """Each category of the language, with the source's category that it is translated from."""
    if not (rule := plural_rule(language, is_ordinal)):
        return {name: name for name in source}
    # Russian's `one` also serves 21, so it needs the number, which "One file" lacks.
    is_unfit = lacks_number(source.get("one", ""), source["other"]) and "one" in map(rule, range(2, 200))
    usable = set(source) - ({"one"} if is_unfit else set())
    wanted = {*rule.tags, "other", *({"zero"} & set(source))}  # which apps use for 0 in any language
    return {name: name if name in usable else "other" for name in CATEGORIES if name in wanted}
