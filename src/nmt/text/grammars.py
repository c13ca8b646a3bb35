"""Format strings: what is a directive under each of gettext's format flags, and whether two strings agree in theirs."""

from dataclasses import dataclass, field

import regex

from nmt.text.segment import Parts

ESCAPES = ("%%", "{{", "}}")  # directives that take no argument
_WIDTH = r"(?:\*(?:\d+\$)?|\d+)?(?:\.(?:\*(?:\d+\$)?|\d*))?"
_C = rf"%(?:\d+\$)?[-+ #0'I]*{_WIDTH}(?:<PRI\w+>|[hlLqjzZt]*[A-Za-z@%])"
_BRACES = r"(?P<braces>\{(?:[^{}]|(?&braces))*+\})"
_PERCENT = {"%": "%%"}
_POSITION = regex.compile(r"%(\d+)\$")
_NAME = regex.compile(r"%\((.*)\)|%[^<{]*(?:<(?!PRI)(\w+)>|\{(\w+)\})|\{([^{}:!,]+)[^{}]*\}$")
_UNNUMBERED = regex.compile(r"%(?![%({]|\d+\$|L?\d+$|[A-Z][A-Z_\d]|\w+%$|.*(?:<(?!PRI)|\{)).+|\{(?:[!:][^{}]*)?\}")


@dataclass(frozen=True)
class Grammar:
    directive: str
    escapes: dict[str, str] = field(default_factory=dict)
    """How text has to spell a sign that would otherwise be syntax."""

    def directives(self, text: str) -> list[str]:
        return [found[0] for found in regex.finditer(self.directive, text)]

    def unescaped(self, parts: Parts) -> Parts:
        return _replaced(parts, {spelling: sign for sign, spelling in self.escapes.items() if spelling})

    def escaped(self, parts: Parts) -> Parts:
        return _replaced(self.unescaped(parts), self.escapes)


_DOTNET = Grammar(rf"\{{\{{\w*\}}\}}|\{{\{{|\}}\}}|{_BRACES}", {"{": "{{", "}": "}}"})
_QT = Grammar(r"%L?(?:\d\d?|n)")
GRAMMARS = {
    **dict.fromkeys(("c", "objc", "perl", "awk", "lua", "tcl"), Grammar(_C, _PERCENT)),
    "gcc-internal": Grammar(r"%(?:\d+\$)?[q+#lw]*(?:\.\*?\d*\$?)?[A-Za-z%<>']", _PERCENT),
    "boost": Grammar(rf"%\d+%|%\|[^|]*\||{_C}", _PERCENT),
    "python": Grammar(rf"%(?P<name>\((?:[^()]|(?&name))*+\))?[-+ #0]*{_WIDTH}[hlL]?[A-Za-z%]", _PERCENT),
    "php": Grammar(r"%(?:\d+\$)?(?:[-+ 0]|'.)*\d*(?:\.\d+)?l?[A-Za-z%]", _PERCENT),
    "javascript": Grammar(r"%(?:\d+\$)?[-+ 0I]*\d*(?:\.\d*)?[A-Za-z%]", _PERCENT),
    "ruby": Grammar(rf"%(?:[-+ #0]|\d+\$|<\w+>)*{_WIDTH}(?:<\w+>(?:\.\d+)?)?(?:\{{\w+\}}|[A-Za-z%\n])", _PERCENT),
    "java-printf": Grammar(r"%(?:\d+\$|<)?[-+ #0,(]*\d*(?:\.\d+)?[tT]?[A-Za-z%]", _PERCENT),
    # In MessageFormat an apostrophe starts a quotation, inside which braces are text.
    "java": Grammar(rf"'[^'{{}}]*'(*SKIP)(*FAIL)|'[^'{{}}]*[{{}}][^']*'?|{_BRACES}", {"'": "''", "{": "", "}": ""}),
    **dict.fromkeys(("python-brace", "csharp"), _DOTNET),
    **dict.fromkeys(("qt", "qt-plural", "kde"), _QT),
}


def _replaced(parts: Parts, table: dict[str, str]) -> Parts:
    for old, new in table.items():
        parts = [part.replace(old, new) if isinstance(part, str) else part for part in parts]
    return parts


def may_omit(flag: str, plural: str) -> bool:
    """Whether the singular of this plural message may leave arguments out."""
    if flag in (
        "python",
        "ruby",
        "python-brace",
    ):  # they fill unnumbered directives from a tuple, which must be used up
        return not any(map(is_unnumbered, GRAMMARS[flag].directives(plural)))
    return flag != "qt"


def is_unnumbered(directive: str) -> bool:
    """Whether a program fills it by its place among the others, as with %s and {}."""
    return bool(_UNNUMBERED.fullmatch(directive))


def numbered(directive: str, number: int) -> str:
    return f"%{number}${directive[1:]}"


def position(directive: str) -> int | None:
    """The number in `%2$s`."""
    return int(found[1]) if (found := _POSITION.match(directive)) else None


def arguments(directives: list[str]) -> dict[int | str, str]:
    """Each directive by the position or the name of its argument."""
    found: dict[int | str, str] = {}
    count = 0
    for directive in (each for each in directives if each not in ESCAPES):
        count += is_unnumbered(directive)
        name = _NAME.match(directive)
        own = (
            count if is_unnumbered(directive) else position(directive) or (name[name.lastindex] if name else directive)
        )
        found.setdefault(own, directive)
    return found


def _type_of(directive: str) -> str:
    """Its size and its conversion, with one letter for the conversions that take the same argument."""
    found = regex.search(r"<PRI.(\w+)>$|[hlLqjzZt]*[A-Za-z@]$", directive)
    return (found[1] or found[0].translate(str.maketrans("ioxXeEgGFr", "duuufffffs"))) if found else ""


def argument_fault(source: list[str], target: list[str], may_omit: bool = False) -> str | None:
    """Why a program could not fill the target's directives with the source's arguments. None if it can."""
    wanted, given = arguments(source), arguments(target)
    for argument, directive in given.items():
        if argument not in wanted:
            return f"the source has no {directive}"
        if directive[0] == "%" and _type_of(directive) != _type_of(wanted[argument]):
            return f"{directive} stands for the source's {wanted[argument]}"
    if not may_omit and (missing := [directive for argument, directive in wanted.items() if argument not in given]):
        return f"{missing[0]} is missing"
    if any(map(is_unnumbered, target)) and any(map(position, target)) and source != target:
        return "it numbers some of its placeholders, but not all"
    return None
