"""Cutting a segment into the stretches that are translated one at a time. No cut adds or loses a character."""

from collections.abc import Iterable
from itertools import accumulate

import regex
import sentencex

from nmt.engine.text import languages
from nmt.engine.text.segment import Code, Kind, Parts

MAX_WORDS = 300  # in a stretch without any sentence end
MAX_CODES = 300  # in a stretch. Placing them takes their number times that of the words
_INSIDE_A_NAME = regex.compile(r"(?<=(?:^|\s)\.)\w|(?<=\w\.)[a-z]")  # as in .NET and setup.py
_WRAPPED_LINE = 40  # a shorter line was probably broken on purpose


def cut_at(parts: Parts, is_cut: Iterable[bool]) -> list[Parts]:
    """Each part that is a cut becomes a stretch of its own."""
    stretches: list[Parts] = [[]]
    for part, cut in zip(parts, is_cut, strict=True):
        stretches += [[part], []] if cut else []
        stretches[-1] += [] if cut else [part]
    return [stretch for stretch in stretches if stretch]


def blocks(parts: Parts) -> list[Parts]:
    return cut_at(parts, (isinstance(part, Code) and part.kind is Kind.BOUNDARY for part in parts))


def links(parts: Parts) -> list[Parts]:
    """Cut a row of links that have no word between them, as in a menu."""
    stretches: list[Parts] = [[]]
    count, is_inside = 0, False
    for part in parts:
        is_link = isinstance(part, Code) and part.is_tag and part.name == "a" and part.kind in (Kind.OPEN, Kind.CLOSE)
        if is_link and not is_inside:
            stretches.append([])
        elif not is_inside and regex.search(r"\w", _shown(part)):
            return [parts]
        stretches[-1].append(part)
        if is_link:
            count, is_inside = count + is_inside, not is_inside
            stretches += [] if is_inside else [[]]
    return [stretch for stretch in stretches if stretch] if count > 1 else [parts]


def lines(parts: Parts) -> list[Parts]:
    """Cut at the line breaks, but for those that only wrap a sentence."""
    shown = [_shown(part) for part in parts]
    text, ends = "".join(shown), list(accumulate(map(len, shown)))

    def is_cut(part: str | Code, end: int) -> bool:
        if not isinstance(part, Code) or part.kind is not Kind.BREAK:
            return False
        before = text[max(0, end - 200) : end - 1].rpartition("\n")[2].rstrip()
        if part.text.count("\n") + part.text.count("\\n") > 1 or not before or before[-1] in ".!?:。！？":
            return True
        goes_on = before[-1] == "," or text[end : end + 10].lstrip()[:1].islower()
        return not goes_on and not part.is_tag and len(before) < _WRAPPED_LINE

    return cut_at(parts, map(is_cut, parts, ends))


def sentences(parts: Parts, language: str) -> list[Parts]:
    text = "".join(map(_shown, parts)).replace("\n", " ")
    if not regex.search(r"\p{Sentence_Terminal}.*\w", text):
        return [parts]
    found = sentencex.get_sentence_boundaries(languages.base(language), text)
    starts = (each["start_index"] for each in found[1:])
    return _cut(parts, [start for start in starts if not _INSIDE_A_NAME.match(text, start)])


def stretches(parts: Parts) -> list[Parts]:
    """The last resort for an endless sentence."""
    text = "".join(map(_shown, parts))
    starts = [word.start() for word in regex.finditer(r"\S{1,40}", text)] if len(text) > MAX_WORDS else []
    ends = [start for start in starts if text[start - 2 : start] == ". "]
    pieces = _cut(parts, [] if len(starts) <= MAX_WORDS else ends or starts[MAX_WORDS::MAX_WORDS])
    return [stretch for piece in pieces for stretch in _with_few_codes(piece)]


def _with_few_codes(parts: Parts) -> list[Parts]:
    result: list[Parts] = [[]]
    codes = 0
    for part in parts:
        if isinstance(part, Code):
            if codes >= MAX_CODES and part.kind is not Kind.CLOSE:
                result.append([])
                codes = 0
            codes += 1
        result[-1].append(part)
    return result


def _shown(part: str | Code) -> str:
    if isinstance(part, str):
        return part
    return {Kind.PLACEHOLDER: "Name", Kind.BREAK: "\n"}.get(part.kind, "")


def _cut(parts: Parts, offsets: list[int]) -> list[Parts]:
    """A closing code at a cut stays with the text before it."""
    result: list[Parts] = [[]]
    position, pending = 0, offsets[::-1]
    for part in parts:
        if isinstance(part, Code):
            while pending and pending[-1] <= position and part.kind is not Kind.CLOSE:
                pending.pop()
                result.append([])
            result[-1].append(part)
            position += len(_shown(part))
            continue
        start = 0
        while pending and pending[-1] < position + len(part):
            end = max(start, pending.pop() - position)
            result[-1] += [part[start:end]] if end > start else []
            result.append([])
            start = end
        result[-1].append(part[start:])
        position += len(part)
    return [stretch for stretch in result if stretch]
