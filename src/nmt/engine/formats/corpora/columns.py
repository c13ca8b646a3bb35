"""Finding the source and the target among a table's headings or a record's keys."""

import re
from collections.abc import Sequence
from enum import IntEnum

from nmt.engine.formats.base.request import Request
from nmt.engine.text import languages
from nmt.engine.text.languages import Match
from nmt.system.errors import NmtError

_ROLES = (
    {"source", "src", "original", "msgid"},
    {"target", "tgt", "trg", "translation", "translated", "reference", "msgstr"},
)
_FILLERS = {"text", "sentence", "segment", "string"}
_OTHER_HEADINGS = {"id", "key", "comment", "comments", "note", "notes", "context", "score"}
# Language codes that also head a column of keys or of row numbers.
_KEY_HEADINGS = {"id", "no", "nr", "sn", "sl", "sr"}
_KEY = re.compile(
    r"#?\d[\d.:/-]*|\w+://\S+|/?[\w$-]+([._/:#]+[\w$-]+)+|[a-z]+([A-Z][a-z]+)+|[A-Za-z-]*\d[\w-]*", re.ASCII
)
HINT = "Name the source and target columns with `columns` (--columns)."
Rows = Sequence[Sequence[str]]


class _Fit(IntEnum):
    """How surely a heading means one side. A language outranks `source`, which is often a credit."""

    NONE = 0
    PROBABLY_KEYS = 1
    ROLE = 2
    POSSIBLY_KEYS = 3
    LOOSE = 4
    NAME = 5
    EXACT_NAME = 6
    TAG = 7
    EXACT_TAG = 8


def looks_like_keys(cells: Sequence[str]) -> bool:
    """Whether a column holds identifiers, row numbers or addresses, and not text."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    return bool(filled) and sum(bool(_KEY.fullmatch(cell)) for cell in filled) >= 0.7 * len(filled)


def column(rows: Rows, index: int) -> list[str]:
    return [cells[index] for cells in rows if index < len(cells)]


def _fit(heading: str, side: int, request: Request, cells: list[str]) -> _Fit:
    language = request.languages[side]
    words = [word for word in re.findall(r"[^\W_]+", heading.lower()) if word not in _FILLERS]
    plain = [word for word in words if word not in _ROLES[0] | _ROLES[1]]
    if not plain:
        return _Fit.ROLE if len(words) == 1 and words[0] in _ROLES[side] else _Fit.NONE
    if (
        len(plain) > 5
        or (_OTHER_HEADINGS & set(plain[1:]) and not heading.endswith(("-ID", "(id)", "[id]")))
        or heading.rstrip().endswith((".", "?", "!"))
    ):
        return _Fit.NONE
    if len(words) == 1 and words[0] in _KEY_HEADINGS and languages.match(words[0], language):
        if looks_like_keys(cells):
            return _Fit.NONE
        return _Fit.POSSIBLY_KEYS if any(" " in cell.strip() for cell in cells) else _Fit.PROBABLY_KEYS

    before, bracketed = [*re.split(r"[(\[]| - ", heading, maxsplit=1), ""][:2]
    tag = "-".join(word for word in plain if not languages.match_name(word, language, request.languages))
    is_tag = re.fullmatch(r"[a-z]{2,3}(-(hans|hant|latn|latin|cyrl|arab|deva))?(-([a-z]{2}|\d{3}))?", tag)
    if (is_tag and " " not in before.strip()) or len(plain) == 1 or bracketed:
        if fit := languages.match(tag, language):
            return {Match.LOOSE: _Fit.LOOSE, Match.CLOSE: _Fit.TAG, Match.EXACT: _Fit.EXACT_TAG}[fit]
        if is_tag and "-" in tag and languages.base(tag) == languages.base(language):
            return _Fit.NONE  # "Chinese (zh-TW)" where zh-CN is wanted
    fillers = "|".join(_FILLERS | _ROLES[0] | _ROLES[1])
    name = re.sub(rf"(?<![^\W_])({fillers})(?![^\W_])|[:*]", " ", heading.lower()).strip(" _-.([])")
    fit = languages.match_name(name, language, request.languages)
    return (_Fit.NONE, _Fit.LOOSE, _Fit.NAME, _Fit.EXACT_NAME)[fit]


def find_columns(headings: list[str], request: Request, place: str, below: Rows = ()) -> tuple[int, int] | None:
    """The positions of the two sides, or None if these headings do not name both. `below` are the next rows."""
    if wanted := request.options.columns:
        folded = [heading.strip().lower() for heading in headings]
        if any(isinstance(each, str) and each.strip().lower() not in folded for each in wanted):
            return None
        source, target = (each - 1 if isinstance(each, int) else folded.index(each.strip().lower()) for each in wanted)
        return (source, target) if max(source, target) < len(headings) else None
    found = named_columns(headings, request, place, below)
    if found and _fit(headings[found[1]], 1, request, column(below, found[1])) > _Fit.ROLE:
        request.seen_languages.update(request.languages)
    return found


def named_columns(headings: list[str], request: Request, place: str, below: Rows = ()) -> tuple[int, int] | None:
    candidates = []
    for side in (0, 1):
        fits = [_fit(heading, side, request, column(below, index)) for index, heading in enumerate(headings)]
        candidates.append([index for index, fit in enumerate(fits) if fit and fit == max(fits)])
    if not all(candidates) or candidates[0] == candidates[1]:
        return None
    for language, found in zip(request.languages, candidates, strict=True):
        if len(found) > 1 and not request.options.columns:
            raise NmtError(
                f"{place}: {' and '.join(repr(headings[index]) for index in found)} could each be {language}. {HINT}",
                names_option=True,
            )
    return candidates[0][0], candidates[1][0]


def usual_headings(request: Request) -> set[str]:
    """The commonest headings of the two sides, in lower case: a quick test for a header in the middle of a table."""
    tags = {each.lower() for tag in request.languages for each in (tag, languages.base(tag))}
    return _ROLES[0] | _ROLES[1] | tags | {languages.english_name(tag).lower() for tag in request.languages}


def is_language_heading(heading: str) -> bool:
    name = heading.partition("(")[0].strip()
    return name not in _KEY_HEADINGS and (languages.is_tag(name) or languages.is_language(name))


def looks_like_headings(cells: list[str]) -> bool:
    known = _ROLES[0] | _ROLES[1] | _OTHER_HEADINGS | _FILLERS
    words = {re.sub(r"[-_]([A-Z]{2}|[A-Z][a-z]{3})$|\s*\(.*\)$", "", cell.strip()).lower() for cell in cells}
    return sum(word in known or languages.is_language(word) for word in words) >= 2
