"""Finding the source and the target among a table's headings or a record's keys."""

import re

from nmt.corpus import languages
from nmt.corpus.formats.request import Request
from nmt.errors import NmtError

_ROLES = (
    {"source", "src", "original", "msgid"},
    {"target", "tgt", "trg", "translation", "translated", "reference", "msgstr"},
)
_FILLERS = {"text", "sentence", "segment", "string"}
_OTHER_HEADINGS = {"id", "key", "comment", "comments", "note", "notes", "context", "score"}
CURE = "Name the source and target columns with `columns` (--columns)."


def _words(heading: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", heading.lower()) if word not in _FILLERS]


def _fit(heading: str, side: int, request: Request) -> int:
    """How surely a heading means this side. A language outranks `source`, which is often a credit."""
    language, words = request.languages[side], _words(heading)
    plain = [word for word in words if word not in _ROLES[0] | _ROLES[1]]
    if not plain:
        return int(len(words) == 1 and words[0] in _ROLES[side])
    if (
        len(plain) > 4
        or (_OTHER_HEADINGS & set(plain[1:]) and not heading.endswith("-ID"))
        or heading.rstrip().endswith((".", "?", "!"))
    ):
        return 0
    named = languages.names(language, request.languages)
    before, bracketed = [*re.split(r"[(\[]| - ", heading, maxsplit=1), ""][:2]
    tag = "-".join(word for word in plain if word not in named)
    is_tag = (
        re.fullmatch(r"[a-z]{2,3}(-(hans|hant|latn|cyrl|arab|deva))?(-([a-z]{2}|\d{3}))?", tag)
        and " " not in before.strip()
    )
    if (is_tag or len(plain) == 1 or bracketed) and (close := languages.closeness(tag, language)):
        return 2 + close
    return 2 * (" ".join(plain) in named or bool(bracketed and before.strip().lower() in named))


def find_columns(headings: list[str], request: Request, place: str) -> tuple[int, int] | None:
    """The positions of the two sides, or None if these are not headings that name both."""
    if wanted := request.corpus.columns:
        folded = [heading.strip().lower() for heading in headings]
        if any(isinstance(column, str) and column.strip().lower() not in folded for column in wanted):
            return None
        source, target = (
            column - 1 if isinstance(column, int) else folded.index(column.strip().lower()) for column in wanted
        )
        return (source, target) if max(source, target) < len(headings) else None
    return named_columns(headings, request, place)


def named_columns(headings: list[str], request: Request, place: str) -> tuple[int, int] | None:
    candidates = []
    for side in (0, 1):
        fits = [_fit(heading, side, request) for heading in headings]
        candidates.append([index for index, fit in enumerate(fits) if fit and fit == max(fits)])
    if not all(candidates) or candidates[0] == candidates[1]:
        return None
    for language, found in zip(request.languages, candidates, strict=True):
        if len(found) > 1 and not request.corpus.columns:
            raise NmtError(
                f"{place}: {' and '.join(repr(headings[index]) for index in found)} could each be {language}. {CURE}"
            )
    return candidates[0][0], candidates[1][0]


def looks_like_headings(cells: list[str]) -> bool:
    known = _ROLES[0] | _ROLES[1] | _OTHER_HEADINGS | _FILLERS
    words = {re.sub(r"[-_][A-Z]{2}$", "", cell.strip()).lower() for cell in cells}
    return sum(word in known or languages.is_language(word) for word in words) >= 2
