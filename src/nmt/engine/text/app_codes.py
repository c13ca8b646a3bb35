"""Syntax that an app's strings have beside tags and placeholders: light markup, and the separators of plural forms."""

from itertools import pairwise

import regex

from nmt.engine.text.placeholders import TAG
from nmt.engine.text.segment import Code, Kind, Parts

EMPHASIS, LINK, SEPARATOR = "emphasis", "link-markup", "separator"  # names of codes
_DATE_FIELD = r"(?:y{1,4}|Y{2,4}|M{1,4}|L{3,4}|d{1,4}|Do|D{1,2}|E{1,4}|H{1,2}|h{1,2}|m{1,2}|s{1,2}|S{3}|[aAzZ]{1,4})"
# As CLDR, Java and Day.js write them. One field has to be no word, and no letter by itself.
_DATE_PATTERN = regex.compile(
    rf"(?=.*(?:yy|YY|MM|dd|DD|EEE|HH|mm|M/d|d/M))(?:{_DATE_FIELD}|'[^']*'|[\s,./:-])++(?<!^mm|^MM)"
)
_DATA = r"\bdata:[\w.+-]+/[\w.+-]+(?:;[\w=-]+)*,[^\s\"')<>]+"
_NO_PROSE = regex.compile(r"#(?:[0-9a-fA-F]{3,4}){1,2}|(?:(?:ctrl|cmd|alt|shift|meta|mod)\+)+\w+")  # colours, keys
_RANGE = r"\(\d+(?:-(?:\d+|inf))?\)"
_INTERVALS = regex.compile(rf"(?s)\s*{_RANGE}\[.*\];?\s*")  # of i18next's plugin
_AROUND_INTERVALS = regex.compile(rf"((?:\];?\s*|^\s*){_RANGE}\[|\];?\s*$)")
_CONDITION = r"(?:\{\d+\}|[\[\]]\d+, ?(?:\d+|\*|Inf)[\[\]])\s*"  # as Laravel and Symfony start a form
_OTHER_SYNTAX = rf"(?P<braces>\{{(?:[^{{}}]|(?&braces)){{0,2000}}+\}})|{TAG}|:[\w:-]+:`[^`]+`"
_MARKUP = (
    rf"(?:{_OTHER_SYNTAX})(*SKIP)(*FAIL)",
    # reStructuredText's and Markdown's links, and Apple's automatic agreement
    r"(?P<open>`)(?P<link>[^`<\s][^`<]{0,500}?)(?P<close>\s<[^<>`]+>`__?)",
    r"(?P<open>[!^]?\[)(?P<link>[^\[\]]{1,500})(?P<close>\]\((?:[^()]|\([^()]*\)){1,2000}+\))",
    r"(?P<open>\*{2,3}|~~)(?P<emphasis>[^\s*](?:.{0,500}?[^\s*])??)(?P<close>(?P=open))",
    r"(?<![\w*])(?P<open>\*)(?P<emphasis>\p{L}(?:[^*\n]{0,500}[\w.!?])?)(?P<close>\*)(?![\w*])",
    rf"(?P<literal>``[^`]+``|`[^`\s'](?:[^`'\n]*[^`\s'])?`_{{0,2}}|{_DATA}|__\w+__|\[\[[\w. ]+\]\])",
)
_BARS = r"(?P<bars>(?<!\s)\s*+\|+\s*" + f"(?:{_CONDITION})?)"
_SCANNERS = {
    False: regex.compile("|".join(_MARKUP)),
    True: regex.compile("|".join([*_MARKUP, _BARS])),
}
_UNKNOWN = regex.compile(r"\{\s*[$\w.…]+\s*(?:,|->|\||\()")


def is_date_pattern(text: str) -> bool:
    return len(text) <= 80 and bool(_DATE_PATTERN.fullmatch(text.strip()))


def has_intervals(text: str) -> bool:
    return bool(_INTERVALS.fullmatch(text))


def app_codes(text: str, has_bars: bool) -> Parts:
    """With `has_bars`, a bar parts plural forms, as in vue-i18n, Polyglot and Laravel."""
    if is_date_pattern(text) or _NO_PROSE.fullmatch(text):
        return [Code(Kind.PLACEHOLDER, text)]
    if has_intervals(text):
        pieces = enumerate(_AROUND_INTERVALS.split(text))
        return [Code(Kind.BOUNDARY, piece, SEPARATOR) if place % 2 else piece for place, piece in pieces if piece]
    return _marked_up(text, has_bars)


def _marked_up(text: str, has_bars: bool) -> Parts:
    parts: Parts = []
    done = 0
    for found in _SCANNERS[has_bars].finditer(text):
        parts.append(text[done : found.start()])
        done = found.end()
        if found["open"]:
            name = LINK if found["link"] else EMPHASIS
            parts.append(Code(Kind.OPEN, found["open"], name, is_tag=True))
            parts += _marked_up(found["link"] or found["emphasis"], has_bars=False)
            parts.append(Code(Kind.CLOSE, found["close"], name, is_tag=True))
        elif found["literal"]:
            parts.append(Code(Kind.PLACEHOLDER, found[0]))
        else:
            parts.append(Code(Kind.BOUNDARY, found[0], SEPARATOR))
    return [part for part in (*parts, text[done:]) if part]


def unknown_construct(parts: Parts) -> str | None:
    """What looks like a program's syntax, though it was not found to be a code."""
    found = _UNKNOWN.search("".join(part if isinstance(part, str) else "…" for part in parts))
    return found[0] if found else None


def with_safe_apostrophes(parts: Parts) -> Parts:
    """In ICU's messages, an apostrophe before a brace, a tag or # would hide it. A curly one is right everywhere."""
    safe = list(parts)
    for place, (part, following) in enumerate(pairwise(parts)):
        if isinstance(part, str) and isinstance(following, Code) and following.text.startswith(("<", "{", "#")):
            safe[place] = regex.sub(r"(?<=\p{L})'$", "’", part)
    return safe
