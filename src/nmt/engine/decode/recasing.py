"""Text in capitals or in Title Case, written as a model knows it: "US TROOPS" as "US troops".

A vocabulary spells a word's usual form in the fewest pieces, so it can tell a name from a common word. Every character
keeps its offset.
"""

import regex

from nmt.engine.model.vocabulary import Vocabulary

TITLE_WORDS = 5  # Fewer words with capitals may well be a name.
SHORT_WORD = 3  # letters
_WORD = regex.compile(r"\b\p{L}[\p{L}\p{M}]*\b")  # not a part of B2 or MAX_SIZE
_FIRST_PART = regex.compile(r"(?<![\w'’-])\p{L}+\b")
_FORMULA_OR_MENU = regex.compile(r"[=|]|\w\(|\s[-–>▸→]\s")
_ENDING = regex.compile(r"(?<=\w['’])\p{L}{1,2}\b")  # as in "IT'S"
_SENTENCE_START = regex.compile(r"(?:^|[.!?] )\W*")


def is_shouted(text: str) -> bool:
    """All in capitals, and more than an abbreviation."""
    return text.isupper() and bool(
        regex.search(r"\p{Lu}{2,}\W+(\p{Lu}\W+)?\p{Lu}{3}|\p{Lu}{3}\W+\p{Lu}{2}|\p{Lu}{4}", text)
    )


def is_title_case(text: str) -> bool:
    """A heading may leave its short words in lower case. A sentence that does so is only full of names."""
    words = _FIRST_PART.findall(text)
    longest_lower = max((len(word) for word in words if word.islower()), default=0)
    return (
        sum(word.istitle() for word in words) >= TITLE_WORDS
        and longest_lower <= (0 if text.endswith(".") else SHORT_WORD)
        and not _FORMULA_OR_MENU.search(text)
    )


def in_usual_case(text: str, vocabulary: Vocabulary) -> str:
    """Other text stays as it is. So does Title Case where case marks let a model see through it."""
    if is_shouted(text):
        is_open = str.isupper
    elif not vocabulary.has_case_marks and is_title_case(text):
        is_open = str.istitle
    else:
        return text

    starts = {found.end() for found in _SENTENCE_START.finditer(text)}

    def usual(found: regex.Match[str]) -> str:
        word = found[0]
        if not is_open(word) or word == "I" or {len(word.lower()), len(word.capitalize())} != {len(word)}:
            return str(word)
        if _ENDING.match(text, found.start()):
            return str(word.lower())
        forms = [word.capitalize(), word] if found.start() in starts else [word.lower(), word.capitalize(), word]
        return str(min(forms, key=vocabulary.rarity))

    return str(_WORD.sub(usual, text))
