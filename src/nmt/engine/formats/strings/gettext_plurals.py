"""gettext's plural rules."""

import gettext
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from babel import localedata

from nmt.engine.text import languages

MAX_FORMS = 10
_TWO_FORMS = "nplurals=2; plural=(n != 1);"
# Where Babel differs from the table of gettext's msginit, which catalogs follow.
_OWN_RULES = {
    **dict.fromkeys(("ca", "es", "he", "hu", "it", "no", "pt", "tr"), _TWO_FORMS),
    **dict.fromkeys(("fr", "pt-BR"), "nplurals=2; plural=(n > 1);"),
    **dict.fromkeys(("cs", "sk"), "nplurals=3; plural=(n==1) ? 0 : (n>=2 && n<=4) ? 1 : 2;"),
    "ga": "nplurals=3; plural=n==1 ? 0 : n==2 ? 1 : 2;",
    "lv": "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n != 0 ? 1 : 2);",
}


def rule_of(tag: str) -> str:
    from babel.messages.plurals import get_plural  # slow to import

    language = "pt-BR" if languages.match(tag, "pt-BR") is languages.Match.EXACT else languages.base(tag)
    return _OWN_RULES.get(language) or (
        get_plural(language).plural_forms if localedata.exists(language) else _TWO_FORMS
    )


@dataclass(frozen=True)
class Plurals:
    count: int = 2
    one: int = 0
    """The form for one thing. Arabic, for one, starts with the form for none."""
    several: int = 1
    is_one_shared: bool = False
    """Whether that form also serves larger numbers, as Russian's does 21."""
    numbers: tuple[int, ...] = (1, 199)
    """For each form, how many of the numbers below 200 it serves."""

    @classmethod
    def parse(cls, rule: str) -> Self | None:
        try:
            count = int(re.findall(r"nplurals\s*=\s*(\d+)", rule)[0])
            form: Callable[[int], int] = gettext.c2py(re.findall(r"\bplural\s*=([^;]+)", rule)[0])
            several = form(5) if form(5) != form(1) else count - 1
            forms = list(map(form, range(200)))
            numbers = tuple(map(forms.count, range(min(count, MAX_FORMS))))
            return cls(len(numbers), form(1), several, form(1) in forms[2:], numbers)
        except (IndexError, ValueError, ZeroDivisionError):
            return None
