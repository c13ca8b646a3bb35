"""Finding the codes that stand in plain text: placeholders, addresses, paths, emoji and line breaks."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import regex

from nmt.system.errors import NmtError
from nmt.text.segment import Code, Kind, Parts

MAX_ICU_NESTING = 10
TAG = r"""</?[A-Za-z][\w:.-]*+(?:\s++[\w:.@-]++(?:\s*=\s*(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?)*+\s*/?>|</?\d+/?>"""
_PRINTF = (
    r"%(?:\d+\$|\([\w.]+\))?[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:<PRI\w+>|(?:hh|ll|[hlLzjt](?=[diouxXfg]))?[A-Za-z@])"
)
_PICTURE = r"(?:\p{Emoji_Presentation}|\p{Extended_Pictographic}\ufe0f)"
_PLACEHOLDERS = (
    r"""(?:(?<![\w+.-])[a-z][a-z+.-]{1,15}://|\bwww\.|\bmailto:)[^\s<>"“”„«»　-〿！-～]*[\w/=#}]""",
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    r"""(?:\b[A-Za-z]:|(?<!\S)\\)\\(?:[^\s<>"]*[\w\\])?""",
    r"(?<![^\s(\"'“„«=])(?:~|\.{1,2})?/[\w.-]*\w(?:/[\w.*-]*[\w*])*/?",
    r"(?<![\w./-])[\w.-]+(?:/[\w.-]+)+\.[a-z]\w{0,4}\b",
    r"\{\{\{[^{}]*\}\}\}|\{\{(?:[^{}]|\{[^{}]*\}){0,500}+\}\}|\{%.{0,200}?%\}|[$%#]\{[^{}]*\}",
    r"\{(?:[\w.\[\]$]*(?:![rsa])?(?::[^{}]*)?|\s*[\w.$]+\s*(?:,[^{}]*)?)\}",
    r"\$\(\w+\)|\$[A-Za-z_]\w*\$?|\$\d(?![.,]?\d)",
    rf"%%|%[A-Z][A-Z_\d]++%?(?<=[A-Z\d%])(?<!%\w)|(?:(?<!\d)|(?<=%\d))(?:%\d\d?(?![\d$.])(?![sdif]\b)|{_PRINTF}|%L?\d\d?)",
    r"\[\d{1,3}\]|[‖⟦⟧⁂]",  # what nmt itself puts into a model's input
)
_KINDS = {
    "icu": r"\{\s*[\w.]+\s*,\s*(?:plural|select|selectordinal)\s*,",
    "open": r"\{\{[#^]\s*(?P<opened>[\w.]+)[^{}]*\}\}",
    "close": r"\{\{/\s*(?P<closed>[\w.]+)\s*\}\}",
    "placeholder": "|".join(_PLACEHOLDERS),
    "mark": rf"(?:[#*\d]\ufe0f?\u20e3|{_PICTURE}(?:[\ufe0f\U000e0020-\U000e007f]|\u200d\p{{Extended_Pictographic}})*)+",
    "break": r"(?<![^\S\r\n])[^\S\r\n]*+[\r\n]\s*+|(?:\\[nt])+",
}
_UNNUMBERED = regex.compile(r"%(?![%(]|\d+\$|L?\d+$|[A-Z]\w|\{).+|\{(?:[!:][^{}]*)?\}")
_ICU_BRANCH = regex.compile(r"\s*(?:offset:\s*\d+\s*)?=?[\w-]+\s*\{")


@cache
def _scanner(patterns: tuple[str, ...]) -> Any:
    own = [f"(?P<own>{pattern})" for pattern in patterns]
    return regex.compile("|".join([*own, *(f"(?P<{name}>{pattern})" for name, pattern in _KINDS.items())]))


def is_unnumbered(code: Code) -> bool:
    """Whether a program fills this placeholder by its place among the others, as with %s and {}."""
    return not code.is_tag and bool(_UNNUMBERED.fullmatch(code.text))


def find_codes(text: str, patterns: Sequence[str] = ()) -> Parts:
    """`patterns` are the user's own regular expressions for placeholders."""
    parts: Parts = []
    position = done = 0
    scanner = _scanner(tuple(patterns))
    while found := scanner.search(text, position):
        start, end = found.span()
        if found["icu"]:
            end = _closing_brace(text, start) + 1
        position = max(end, start + 1)
        if end <= start:
            continue
        kind = next(
            (Kind[name.upper()] for name in ("open", "close", "mark", "break") if found[name]), Kind.PLACEHOLDER
        )
        parts += [
            text[done:start],
            Code(kind, text[start:end], "icu" if found["icu"] else found["opened"] or found["closed"] or ""),
        ]
        done = end
    return [part for part in (*parts, text[done:]) if part]


def _closing_brace(text: str, start: int) -> int:
    """-1 if the brace at `start` is not closed."""
    depth = 0
    for brace in regex.finditer(r"'[{}][^']*'|[{}]", text, pos=start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth > 2 * MAX_ICU_NESTING:
            raise NmtError(f"An ICU message is nested more than {MAX_ICU_NESTING} deep, or its braces are not closed.")
        if not depth:
            return int(brace.start())
    return -1


def icu_branches(message: str) -> Iterator[tuple[int, int]]:
    """Where the texts of an ICU plural or select start and end."""
    position = regex.match(_KINDS["icu"], message).end()
    while branch := _ICU_BRANCH.match(message, position):
        if (end := _closing_brace(message, branch.end() - 1)) < 0:
            return
        yield branch.end(), end
        position = end + 1
