"""Reading a message as FormatJS, Flutter or Java's MessageFormat does, to learn what it takes or why it is refused."""

from dataclasses import dataclass, field

import regex

from nmt.engine.text.plurals import CATEGORIES

MAX_DEPTH = 20
_ARGUMENT = regex.compile(r"\{\s*([\w.$]+)\s*(?:,\s*(\w+)\s*)?")
_SELECTOR = regex.compile(r"\s*(=-?\d+|[\w-]+)\s*\{")
_STYLE = regex.compile(r"(?:,\s*[^{}\s](?:[^{}']|'[^']*')*+)?\}")
_TAG = regex.compile(r"<(/?)([\w.-]+)>|</")
_QUOTED = regex.compile(r"'(?:[^']|'')*+'?")
_JAVA_ARGUMENT = regex.compile(r"(?si)(\d+)(?:,\s*(number|date|time|choice)\s*(?:,(.*))?)?")
_CHOICE = regex.compile(r"(?s)\s*(-?(?:\d+(?:\.\d*)?|∞))\s*([#<≤])((?:[^#<≤']|'[^']*'?)*)")


class MessageError(ValueError):
    """Why the platform refuses a message."""


@dataclass
class Message:
    shown: set[str] = field(default_factory=set)
    """The arguments whose values appear in the text."""
    choices: dict[str, set[str]] = field(default_factory=dict)
    """The arguments that choose a branch. One of a `select` has its keys."""
    stray_tags: list[str] = field(default_factory=list)
    """Those without a partner in their own branch."""
    hides: bool = False
    """Whether an apostrophe makes text of some syntax, or is itself left out."""

    @property
    def arguments(self) -> set[str]:
        return self.shown | set(self.choices)


class _IcuReader:
    def __init__(self, text: str, has_quotes: bool) -> None:
        self.text, self.has_quotes, self.position, self.message = text, has_quotes, 0, Message()

    def read(self, plural: str | None, depth: int) -> None:
        """Up to the end, or to the brace that closes the branch. `plural` is the argument that # stands for."""
        if depth > MAX_DEPTH:
            raise MessageError("it is nested too deep")
        opened: list[str] = []
        while self.position < len(self.text):
            sign, following = self.text[self.position], self.text[self.position + 1 : self.position + 2]
            if sign == "}":  # FormatJS ends a tag's content here, also outside a branch
                self.message.stray_tags += opened
                if depth:
                    return
            if sign == "{":
                self._argument(depth)
            elif sign == "'" and self.has_quotes and following == "'":
                self.position += 2
            elif sign == "'" and self.has_quotes and following and following in ("{}<>#" if plural else "{}<>"):
                self.position, self.message.hides = _QUOTED.match(self.text, self.position).end(), True
            elif tag := _TAG.match(self.text, self.position):
                if tag[1] and opened[-1:] == [f"<{tag[2]}>"]:
                    opened.pop()
                else:
                    opened.append(tag[0])
                self.position = tag.end()
            else:
                if sign == "#" and plural:
                    self.message.shown.add(plural)
                self.position += 1
        if depth:
            raise MessageError("a brace is not closed")
        self.message.stray_tags += opened

    def _argument(self, depth: int) -> None:
        if not (found := _ARGUMENT.match(self.text, self.position)):
            raise MessageError("a brace starts no argument")
        name, kind, self.position = found[1], found[2], found.end()
        if kind in ("plural", "selectordinal", "select"):
            self._branches(name, kind, depth)
            return
        if kind not in (None, "number", "date", "time"):
            raise MessageError(f"{kind} is no kind of argument")
        end = (_STYLE if kind else regex.compile(r"\}")).match(self.text, self.position)
        if not end:
            raise MessageError("a brace is not closed")
        self.message.shown.add(name)
        self.position = end.end()

    def _branches(self, name: str, kind: str, depth: int) -> None:
        if not (start := regex.compile(r",(?:\s*offset:\s*\d+)?").match(self.text, self.position)):
            raise MessageError(f"the {kind} has no branches")
        self.position, selectors = start.end(), list[str]()
        while found := _SELECTOR.match(self.text, self.position):
            if found[1] in selectors:
                raise MessageError(f"it has two branches {found[1]}")
            if kind != "select" and found[1] not in CATEGORIES and found[1][0] != "=":
                raise MessageError(f"{found[1]} is no plural category")
            selectors.append(found[1])
            self.position = found.end()
            self.read(None if kind == "select" else name, depth + 1)
            self.position += 1
        if not (end := regex.compile(r"\s*\}").match(self.text, self.position)):
            raise MessageError("a brace is not closed")
        if "other" not in selectors:
            raise MessageError(f"the {kind} has no branch other")
        self.message.choices.setdefault(name, set()).update(selectors if kind == "select" else ())
        self.position = end.end()


def icu_message(text: str, has_quotes: bool = True) -> Message:
    """Flutter reads an apostrophe as text."""
    reader = _IcuReader(text, has_quotes)
    reader.read(None, 0)
    return reader.message


def java_message(text: str, depth: int = 0) -> Message:
    message = Message()
    for token in regex.finditer(r"''|'(?:[^']|'')*+'?|(?P<braces>\{(?:[^{}']|'[^']*'|(?&braces))*+\})|\{", text):
        if token[0] == "{":
            raise MessageError("a brace is not closed")
        if token["braces"]:
            _java_argument(token[0][1:-1], message, depth)
        elif token[0] != "''" and not regex.fullmatch(r"'(?!.*\{\d)[^']*[{}][^']*'", token[0]):
            message.hides = True
    return message


def _java_argument(text: str, message: Message, depth: int) -> None:
    if not (found := _JAVA_ARGUMENT.fullmatch(text)) or depth > MAX_DEPTH:
        raise MessageError(f"{{{text[:30]}}} is no argument")
    name, kind = found[1], (found[2] or "").lower()
    if kind != "choice":
        message.shown.add(name)
        return
    message.choices.setdefault(name, set())
    limits = []
    for choice in filter(None, (found[3] or "").split("|")):
        if not (branch := _CHOICE.fullmatch(choice)):
            raise MessageError(f"the choice {choice[:30]!r} lacks its number and #")
        limits.append((float(branch[1].replace("∞", "inf")), branch[2] == "<"))
        if "{" in branch[3]:
            inner = java_message(branch[3].replace("''", "'"), depth + 1)
            message.shown |= inner.shown
            message.hides |= inner.hides
    if not limits:
        raise MessageError("the choice has no branches")
    if limits != sorted(set(limits)):
        raise MessageError("the numbers of its choices do not rise")
