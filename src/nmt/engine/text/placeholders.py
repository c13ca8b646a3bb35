"""Finding the codes that stand in plain text: placeholders, addresses, paths, emoji and line breaks."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import regex

from nmt.engine.text.grammars import Grammar
from nmt.engine.text.segment import Code, Kind, Parts

ADDRESS = "address"  # the name of a URL, an e-mail address or a path, which a translator may localise
TAG = r"""</?[A-Za-z][\w:.-]*+(?:\s++[\w:.@-]++(?:\s*=\s*(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?)*+\s*/?>|</?\d+/?>"""
_STAR = r"\*(?:\d+\$)?"
_PRINTF = (
    rf"%(?:\d+\$|\(\w[\w. -]*\)|<\w+>)?[-+#0']*(?:\d+|{_STAR})?(?:\.(?:\d+|{_STAR}))?"
    r"(?:<PRI\w+>|(?:hh|ll|[hlLzjtq](?=[diouxXfgsc]))?[A-Za-z@])"
)
_NUMBERED = r"%\d\d?(?![\d$.])(?!(?:hh|ll|[hlzjt])?[sdifuxXocp]\b)"  # Qt's %1, but not C's %5u
_PICTURE = r"(?:\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]|\p{Emoji_Presentation})"
_ADDRESSES = (
    r"""(?:(?<![\w+.-])[a-z][a-z+.-]{1,15}://|\bwww\.|\bmailto:)[^\s<>"“”„«»　-〿！-～]*[\w/=#}]""",
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    r"""(?:\b[A-Za-z]:|(?<!\S)\\)\\(?:[^\s<>"]*[\w\\])?""",
    r"(?<![^\s(\"'“„«=])(?:~|\.{1,2})?/[\w.-]*\w(?:/[\w.*-]*[\w*])*/?",
    r"(?<![\w./-])[\w.-]+(?:/[\w.-]+)+\.[a-z]\w{0,4}\b",
)
_PLACEHOLDERS = (
    r"\{\s*-[\w.-]+(?:\([^{}]*\))?\s*\}",  # a term of Fluent
    r"\$t\([^()]*\)|(?<!\w):[\w:-]+:`[^`]+`|(?<![^\s(\"'“„«]):[a-z_]\w+:?|&&",  # i18next, Sphinx, Laravel
    r"%#@\w+@|%[a-z_]\w{2,}%(?![\w%])|%\d\d?%(?![\w%(])",  # Apple, Symfony, Boost
    r"\{\{\{[^{}]*\}\}\}|\{\{(?:[^{}]|\{[^{}]*\}){0,500}+\}\}|\{%.{0,200}?%\}|[$%#]\{[^{}]*\}",
    r"\{(?:[\w.\[\]$]*(?:![rsa])?(?::[^{}]*)?|\s*[\w.$]+\s*(?:,[^{}]*)?)\}",
    r"\$\(\w+\)|\$[A-Za-z_]\w*\$?|\$\d(?![.,]?\d)",
    rf"%%|%[A-Z][A-Z_\d]++%?(?<=[A-Z\d%])(?<!%\w)|(?:(?<!\d)|(?<=%\d))(?:{_NUMBERED}|{_PRINTF}|%L?\d\d?)",
    r"\[\d{1,3}\]|[‖⟦⟧⁂]",  # what nmt itself puts into a model's input
)
_KINDS = {
    "open": r"\{\{[#^]\s*(?P<opened>[\w.]+)[^{}]*\}\}",
    "close": r"\{\{/\s*(?P<closed>[\w.]+)\s*\}\}",
    ADDRESS: "|".join(_ADDRESSES),
    "placeholder": "|".join(_PLACEHOLDERS),
    "mark": rf"(?:[#*\d]\ufe0f?\u20e3|{_PICTURE}(?:[\ufe0f\U000e0020-\U000e007f]|\u200d\p{{Extended_Pictographic}})*)+",
    "break": r"(?<![^\S\r\n])[^\S\r\n]*+[\r\n]\s*+|(?:\\[nt])+",
}
_IDENTIFIER = regex.compile(
    r"(?<![\w.-])[\w-]{2,}(?:\.[\w-]+)*\.[a-z][a-z\d]{1,5}\b"  # a file's name
    r"|\b(?:\w+_\w*|_\w+|\w*\p{Ll}\p{Lu}\w+)\b|(?<![\w~])~\d+"
)


@cache
def _scanner(patterns: tuple[str, ...]) -> Any:
    own = [f"(?P<own>{pattern})" for pattern in patterns]
    return regex.compile("|".join([*own, *(f"(?P<{name}>{pattern})" for name, pattern in _KINDS.items())]))


def find_codes(text: str, patterns: Sequence[str] = ()) -> Parts:
    """`patterns` are the user's own regular expressions for placeholders."""
    parts: Parts = []
    done = 0
    for found in (each for each in _scanner(tuple(patterns)).finditer(text) if each[0]):
        kind = next(
            (Kind[name.upper()] for name in ("open", "close", "mark", "break") if found[name]), Kind.PLACEHOLDER
        )
        name = ADDRESS if found[ADDRESS] else found["opened"] or found["closed"] or ""
        parts += [text[done : found.start()], Code(kind, found[0], name)]
        done = found.end()
    return [part for part in (*parts, text[done:]) if part]


def directives_in(text: str, grammar: Grammar | None) -> list[str]:
    """The placeholders that a program fills. Without a grammar, they are told by their looks."""
    if grammar:
        return grammar.directives(text)
    codes = (part for part in find_codes(text) if isinstance(part, Code) and part.kind is Kind.PLACEHOLDER)
    return [code.text for code in codes if code.name != ADDRESS and code.text != "&&" and code.text[0] != "["]


def identifiers_in(text: str) -> list[tuple[int, int]]:
    """Where names stand that a model must copy: max_size, setup.py, JavaScript, and ~5."""
    return [found.span() for found in _IDENTIFIER.finditer(text)]
