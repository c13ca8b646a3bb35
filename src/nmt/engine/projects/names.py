"""The names of directions, such as en-de and pt-BR-en."""

import re

# A short word in lower case starts the second language.
_LANGUAGE = r"[a-z]{2,3}(?:(?:_|-(?![a-z]{2,3}(?![A-Za-z0-9])))[A-Za-z0-9]{2,8})*"
DIRECTION = re.compile(f"({_LANGUAGE})-({_LANGUAGE})")


def direction_name(source: str, target: str) -> str:
    def spelt(tag: str) -> str:
        tag = re.sub("^[A-Za-z]+", lambda language: language[0].lower(), tag)
        return re.sub(r"-([a-z]{2,3})\b", lambda region: f"-{region[1].upper()}", tag)

    return f"{spelt(source)}-{spelt(target)}"


def languages_of(name: str) -> tuple[str, str]:
    if not (found := DIRECTION.fullmatch(name)) or found[1] == found[2]:
        raise ValueError(f"{name!r} is no direction. Give two languages, as in en-de or en-pt-BR")
    return found[1], found[2]


def opposite(name: str) -> str:
    return direction_name(*reversed(languages_of(name)))
