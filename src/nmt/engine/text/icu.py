"""ICU's plural and select messages. One is a placeholder in its sentence, and each branch is a segment of its own."""

from itertools import groupby

import regex

from nmt.engine.text.plurals import CATEGORIES, plural_counts, plural_rule
from nmt.engine.text.segment import Code, Kind, Parts, codes_of, joined, text_of
from nmt.system.errors import NmtError

NAME = "icu"
MAX_NESTING = 10
BRANCH_PATTERNS = ("#", r"'[{}#][^']*'")
_CODE = "\ufffc"  # stands for a code while a segment is searched as one string
_HEAD = regex.compile(r"\{\s*[\w.]+\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?")
_SELECTOR = regex.compile(r"\s*(=?[\w-]+)\s*\{")
_CHOICE_HEAD = regex.compile(r"\{\d+,\s*choice\s*,")
_LIMIT = regex.compile(r"((?:^|\|)\s*-?(?:[\d.]+|∞)\s*[#<≤])")
_EXACT = {"zero": "=0", "one": "=1", "two": "=2"}
Branches = list[tuple[str, Parts]]  # each with what stands before it, such as " one {"


def has_message(text: str) -> bool:
    return bool(_HEAD.search(text))


def with_choices(parts: Parts) -> Parts:
    """The same for Java's choice, whose branches have no braces."""
    found: Parts = []
    for part in parts:
        while isinstance(part, str) and (head := _CHOICE_HEAD.search(part)):
            end = _closing_brace(part, head.start())
            before, *pieces = _LIMIT.split(part[head.end() : end])
            if not end or before:
                break
            branches: Branches = [(limit, [text]) for limit, text in zip(pieces[::2], pieces[1::2], strict=True)]
            found += [part[: head.start()], _message(head[0], branches, "}")]
            part = part[end + 1 :]
        found.append(part)
    return joined(found)


def with_messages(parts: Parts) -> Parts:
    """Each message as one code, whose `inner` has its syntax and its branches in turn."""
    if not any(isinstance(part, str) and _HEAD.search(part) for part in parts):
        return parts
    items: Parts = [item for part in parts for item in (part if isinstance(part, str) else [part])]
    flat = "".join(item if isinstance(item, str) else _CODE for item in items)
    found: Parts = []
    done = position = 0
    while head := _HEAD.search(flat, position):
        branches, position = [], head.end()
        end = _closing_brace(flat, head.start())
        while end and (selector := _SELECTOR.match(flat, position)):
            position = _closing_brace(flat, selector.end() - 1) + 1
            branches.append((selector[0], joined(items[selector.end() : position - 1])))
        if branches and not flat[position:end].strip():
            found += [*items[done : head.start()], _message(head[0], branches, flat[position : end + 1])]
            done = position = end + 1
    return joined([*found, *items[done:]])


def _closing_brace(text: str, start: int) -> int:
    """0 if the brace at `start` is not closed."""
    depth = 0
    for brace in regex.finditer(r"'[{}][^']*'|[{}]", text, pos=start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth > 2 * MAX_NESTING:
            raise NmtError(f"An ICU message is nested more than {MAX_NESTING} deep, or its braces are not closed.")
        if not depth:
            return int(brace.start())
    return 0


def _message(head: str, branches: Branches, tail: str) -> Code:
    def syntax(text: str) -> Code:
        return Code(Kind.BOUNDARY, text, NAME)

    inner: Parts = [syntax(head)]
    for selector, branch in branches:
        inner += [syntax(selector), *branch]
        if selector.endswith("{"):
            inner.append(syntax("}"))
    inner.append(syntax(tail))
    return Code(Kind.PLACEHOLDER, text_of(inner), NAME, inner=tuple(inner))


def _is_syntax(part: str | Code) -> bool:
    return isinstance(part, Code) and part.name == NAME and not part.inner


def branches_of(message: Code) -> Branches:
    found: Branches = []
    for is_syntax, run in groupby(message.inner[1:-1], _is_syntax):
        if is_syntax:
            found += [(text, []) for part in run if (text := text_of([part])) != "}"]
        else:
            found[-1][1].extend(run)
    return found


def translated(message: Code, branches: list[Parts], language: str) -> Code:
    """The message with these translations of its branches, and with the plural categories of `language`."""
    head, tail = text_of([message.inner[0]]), text_of([message.inner[-1]])
    selectors = [selector for selector, _ in branches_of(message)]
    if _CHOICE_HEAD.match(head):
        return _message(head, list(zip(selectors, map(_in_a_choice, branches), strict=True)), tail)
    written = {
        _SELECTOR.match(selector)[1]: (selector, _quoted(branch))
        for selector, branch in zip(selectors, branches, strict=True)
    }
    kind = _HEAD.match(head)[1]
    if kind != "select" and "other" in written and (rule := plural_rule(language, kind == "selectordinal")):
        selector, other = written["other"]
        counts, own = plural_counts(language, kind == "selectordinal"), {}
        for name in (name for name in CATEGORIES if name in rule.tags or name == "other"):
            # Russian's `one` also serves 21, and French's 0, so they need the number, which "One file" lacks.
            if name in written and (counts[name] <= 1 or len(codes_of(written[name][1])) >= len(codes_of(other))):
                own[name] = written[name]
            elif _EXACT.get(name) not in written:  # Flutter takes =1 for `one`, and would use the later of the two
                own[name] = selector.replace("other", name), other
        written = {name: each for name, each in written.items() if name not in CATEGORIES} | own
    return _message(head, list(written.values()), tail)


def _in_a_choice(branch: Parts) -> Parts:
    """Java reads a choice twice, so an apostrophe would have to be written four times."""
    return [regex.sub("'+", "’", regex.sub("[|#<≤{}]", "", part)) if isinstance(part, str) else part for part in branch]


def renamed(translation: Code, old: Code, new: Code) -> Code | None:
    """The translation of `old` for `new`, if these differ in no more than their argument's name."""
    if _CHOICE_HEAD.match(new.text):
        return translation if new.text == old.text else None
    (name, rest), before = new.text.split(",", 1), old.text.split(",", 1)[1]
    head = name + "," + text_of(translation.inner[:1]).split(",", 1)[1]
    return _message(head, branches_of(translation), text_of(translation.inner[-1:])) if rest == before else None


def _quoted(branch: Parts) -> Parts:
    """Text must not open or close a branch. An apostrophe before a brace or # would quote it."""
    return [
        regex.sub(r"(?<!')'$", "''", regex.sub("[{}]", "", part)) if isinstance(part, str) else part for part in branch
    ]
