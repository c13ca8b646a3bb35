"""A language's code, as a setting."""

import re
from typing import Annotated

from pydantic import AfterValidator


def check_language(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*", code):
        raise ValueError(f"{code!r} is not a language code. Use one such as en, de or pt-BR")
    return code


Language = Annotated[str, AfterValidator(check_language)]


def check_patterns(patterns: list[str]) -> list[str]:
    for pattern in patterns:
        try:
            re.compile(f"x|(?:{pattern})")
        except re.error as error:
            raise ValueError(f"{pattern!r} is no regular expression: {error.msg}.") from None
    return patterns
