"""Writing text in lower case with marks for its capitals, so that Save, SAVE and save share their pieces.

Any text comes back exactly. A letter whose capital would not, such as İ, stays as it is. Exported models get
this file's text in their translate.py, so it uses only the standard library.
"""

import re
from collections.abc import Callable
from itertools import accumulate, pairwise

CAPITAL, CAPITALS, LITERAL = "\ue000", "\ue001", "\ue002"  # for the next letter, the whole word, and a mark as text
PIECES = [f"▁{CAPITAL}", f"▁{CAPITALS}", CAPITAL, CAPITALS]
_WORD = r"[^\W\d_]+"
_TO_MARK = re.compile(rf"{_WORD}|[{CAPITAL}-{LITERAL}]")
_MARKED = re.compile(rf"(?s){LITERAL}(.?)|{CAPITAL} ?([^\W\d_]?)|{CAPITALS} ?((?:{_WORD})?)")
_CHANGES: tuple[Callable[[str], str], ...] = str, str.title, str.upper


def marked(text: str) -> str:
    return _TO_MARK.sub(_marked, text)


def _marked(found: re.Match[str]) -> str:
    word, start = found[0], found.start()
    if word in (CAPITAL, CAPITALS, LITERAL):
        return LITERAL + word
    if word == word.lower():
        return word
    # A mark at the start of a word is a word of its own, so that the pieces after it are those of the lower case.
    gap = " " if found.string[start - 1 : start] in ("", " ") else ""
    lower = word.lower()
    if len(lower) == len(word) > 1 and "".join(map(str.upper, lower)) == word:
        return CAPITALS + gap + lower
    return _letter(word[0], gap) + "".join(_letter(letter, "") for letter in word[1:])


def _letter(letter: str, gap: str) -> str:
    lower = letter.lower()
    is_capital = lower != letter and len(lower) == 1 and lower.title() == letter and lower.isalpha()
    return CAPITAL + gap + lower if is_capital else letter


def restored(parts: list[str]) -> list[str]:
    """For each part of a marked text, such as a piece, the text that it stands for. A mark stands for none."""
    text = "".join(parts)
    characters = list(text)
    for found in _MARKED.finditer(text):
        group = found.lastindex or 1
        start, end = found.span(group)
        change = _CHANGES[group - 1]
        characters[found.start() : end] = [""] * (start - found.start()) + list(map(change, text[start:end]))
    return ["".join(characters[start:end]) for start, end in pairwise(accumulate(map(len, parts), initial=0))]
