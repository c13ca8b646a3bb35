"""Format strings: what is a directive under each of gettext's format flags, and whether two strings agree in theirs."""

from dataclasses import dataclass, field

import regex

from nmt.engine.text.segment import Parts

ESCAPES = ("%%", "{{", "}}")  # directives that take no argument
_WIDTH = r"(?:\*(?:\d+\$)?|\d+)?(?:\.(?:\*(?:\d+\$)?|\d*))?"
_C = rf"%(?:\d+\$)?[-+ #0'I]*{_WIDTH}(?:<PRI\w+>|[hlLqjzZt]*[A-Za-z@%])"
_BRACES = r"(?P<braces>\{(?:[^{}]|(?&braces))*+\})"
_PERCENT = {"%": "%%"}
_AS_TEXT = {"%": "A percent sign is written %%", "{": "A brace is written {{"}
_FIELD = r"(?s)\{\{.*|\}\}|\{[\w.\[\]'\"-]*(?:![rsa]|, *-?\d+)?(?::.*)?\}"  # of Python's and .NET's formats
_JAVA_CONVERSIONS = (
    r"(?:-?[1-9]\d*)?(?:(?:\.\d+)?[sSbBhH]|[cC]|[tT][HIklMSLNpzZsQBbhAaCYyjmdeRTrDFc])",
    r"(?![^1-9.]*[-0](?![-+ #0,(]*[1-9]))(?:[-+ 0,(]*\d*d|[-#0]*\d*[oxX]|[-+ #0,(]*\d*(?:\.\d+)?[eEfgGaA])",
)
_JAVA_VALID = rf"%[%n]|%(?:[1-9]\d*\$|<)?+(?:{'|'.join(_JAVA_CONVERSIONS)})"
_POSITION = regex.compile(r"%(\d+)\$")
_AGAIN = regex.compile(r"%<[^>]*")  # Java's, for the argument before it
_NAME = regex.compile(r"%\((.*)\)|%[^<{]*(?:<(?!PRI)(\w+)>|\{(\w+)\})|\{([^{}:!,]+)[^{}]*\}$")
_UNNUMBERED = regex.compile(r"%(?![%({]|\d+\$|L?\d+$|[A-Z][A-Z_\d]|\w+%$|.*(?:<(?!PRI)|\{)).+|\{(?:[!:][^{}]*)?\}")


@dataclass(frozen=True)
class Grammar:
    directive: str
    escapes: dict[str, str] = field(default_factory=dict)
    """How text has to spell a sign that would otherwise be syntax."""
    valid: str = ""
    """Matches the directives that the platform takes, if it does not take all that are found."""
    is_java: bool = False
    """Java's formatter takes any argument for %s."""
    may_mix: bool = False
    """Whether numbered directives may stand beside others."""

    def refusal(self, text: str) -> str | None:
        """Why the platform cannot read this as a format, whatever its arguments are."""
        for directive in self.directives(text) if self.valid else ():
            if not regex.fullmatch(self.valid, directive):
                return f"{directive} is no placeholder. {_AS_TEXT[directive[0]]}"
        for sign in (each for each in _AS_TEXT if self.escapes.get(each)):
            if sign in regex.sub(self.directive, "", text):
                return f"a {sign} starts no placeholder. {_AS_TEXT[sign]}"
        return None

    def directives(self, text: str) -> list[str]:
        return [found[0] for found in regex.finditer(self.directive, text)]

    def unescaped(self, parts: Parts) -> Parts:
        return _replaced(parts, {spelling: sign for sign, spelling in self.escapes.items() if spelling})

    def escaped(self, parts: Parts) -> Parts:
        return _replaced(self.unescaped(parts), self.escapes)


_DOTNET = Grammar(rf"\{{\{{\w*\}}\}}|\{{\{{|\}}\}}|{_BRACES}", {"{": "{{", "}": "}}"}, _FIELD)
_QT = Grammar(r"%L?(?:\d\d?|n)")
GRAMMARS = {
    "c": Grammar(_C, _PERCENT, r"%%|.*(?:[diouxXeEfFgGaAcCsSpnm]|<PRI\w+>)"),
    **dict.fromkeys(("objc", "perl", "awk", "lua", "tcl"), Grammar(_C, _PERCENT)),
    "gcc-internal": Grammar(r"%(?:\d+\$)?[q+#lw]*(?:\.\*?\d*\$?)?[A-Za-z%<>']", _PERCENT),
    "boost": Grammar(rf"%\d+%|%\|[^|]*\||{_C}", _PERCENT),
    "python": Grammar(
        rf"%(?P<name>\((?:[^()]|(?&name))*+\))?[-+ #0]*{_WIDTH}[hlL]?[A-Za-z%]", _PERCENT, r"(?s).*[diouxXeEfFgGcrsa%]"
    ),
    "php": Grammar(r"%(?:\d+\$)?(?:[-+ 0]|'.)*\d*(?:\.\d+)?l?[A-Za-z%]", _PERCENT, may_mix=True),
    "javascript": Grammar(r"%(?:\d+\$)?[-+ 0I]*\d*(?:\.\d*)?[A-Za-z%]", _PERCENT),
    "ruby": Grammar(rf"%(?:[-+ #0]|\d+\$|<\w+>)*{_WIDTH}(?:<\w+>(?:\.\d+)?)?(?:\{{\w+\}}|[A-Za-z%\n])", _PERCENT),
    "java-printf": Grammar(
        r"%(?:\d+\$|<)?[-+ #0,(]*\d*(?:\.\d+)?[tT]?[A-Za-z%]", _PERCENT, _JAVA_VALID, is_java=True, may_mix=True
    ),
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
    # These fill unnumbered directives from a tuple, which must be used up.
    if flag in ("python", "ruby", "python-brace"):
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


def arguments(directives: list[str]) -> dict[int | str, list[str]]:
    """The directives by the position or the name of their argument."""
    found: dict[int | str, list[str]] = {}
    count = 0
    own: int | str = 0
    for directive in (each for each in directives if each not in ESCAPES):
        if is_unnumbered(directive):
            own = count = count + 1
        elif not _AGAIN.fullmatch(directive):
            name = _NAME.match(directive)
            own = position(directive) or (name[name.lastindex] if name else directive)
        found.setdefault(own, []).append(directive)
    return found


def _type_of(directive: str) -> str:
    """Its size and its conversion, with one letter for the conversions that take the same argument."""
    found = regex.search(r"<PRI.(\w+)>$|[hlLqjzZt]*[A-Za-z@]$", directive)
    return (found[1] or found[0].translate(str.maketrans("ioxXeEgGFr", "duuufffffs"))) if found else ""


def _java_type(directive: str) -> str:
    """Empty for a conversion that takes anything."""
    if regex.search("[tT].$", directive):
        return "time"
    return next((kind for kind in ("dox", "efga", "c") if directive[-1].lower() in kind), "")


def _fits(directive: str, of_source: list[str], is_java: bool) -> bool:
    if is_java:
        return _java_type(directive) in ("", *map(_java_type, of_source))
    if all(each.startswith("%{") for each in of_source):  # Ruby's, which %<name>s also spells
        return directive[0] == "%"
    return directive[0] != "%" or _type_of(directive) in map(_type_of, of_source)


def argument_fault(
    source: list[str], target: list[str], may_omit: bool = False, grammar: Grammar | None = None
) -> str | None:
    """Why a program could not fill the target's directives with the source's arguments. None if it can."""
    is_java = bool(grammar and grammar.is_java)
    if is_java:  # its %n is a line break
        source, target = ([each for each in side if each != "%n"] for side in (source, target))
    wanted, given = arguments(source), arguments(target)
    for argument, directives in given.items():
        if argument not in wanted:
            return f"the source has no {directives[0]}"
        if misfits := [each for each in directives if not _fits(each, wanted[argument], is_java)]:
            return f"{misfits[0]} stands for the source's {wanted[argument][0]}"
    if not may_omit and (missing := [own[0] for argument, own in wanted.items() if argument not in given]):
        return f"{missing[0]} is missing"
    is_mixed = any(map(is_unnumbered, target)) and any(map(position, target))
    if is_mixed and source != target and not (grammar and grammar.may_mix):
        return "it numbers some of its placeholders, but not all"
    return None
