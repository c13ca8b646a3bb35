"""The access keys of menus and buttons, as in ~Close, _Printer and E&xit."""

from dataclasses import dataclass

import regex

from nmt.engine.text.segment import Parts

_CANDIDATE = regex.compile(r"(?P<before>\p{L}*)(?P<sign>[~_&])(?P<after>\p{L}[\p{L}\d]*)(?P<next>.?)")
_APPENDED = regex.compile(r"\s?\(([~_&])([A-Za-z\d])\)")
_OPERAND = regex.compile(r"""(?r)(\p{L}\d+|[)\]]|\S["'])$""")  # as before the sign in A1&B1 and "<"&MAX(A1)
MAX_WORDS = 12
# Short words with which identifiers start and end.
_FIRST_WORDS = set("db id io ip is my no n os to ui x y z".split())
_LAST_WORDS = set("db dir file id ip key list name path size type url".split())


@dataclass(frozen=True)
class AccessKey:
    sign: str
    letter: str


def take_access_key(parts: Parts, known: AccessKey | None = None) -> tuple[Parts, AccessKey | None]:
    """The parts without their one access key, if they have one. A translation has its source's, which is `known`."""
    texts = [(index, part) for index, part in enumerate(parts) if isinstance(part, str)]
    whole = " ".join(text for _, text in texts)
    for index, text in texts if regex.search("[~_&]", whole) else ():
        if found := _APPENDED.search(text):
            return [*parts[:index], text.replace(found[0], "", 1), *parts[index + 1 :]], AccessKey(found[1], found[2])
        for found in _CANDIDATE.finditer(text):
            if _is_key(found, whole) or (known and found["sign"] == known.sign and whole.count(known.sign) == 1):
                rest = text[: found.start("sign")] + text[found.end("sign") :]
                return [*parts[:index], rest, *parts[index + 1 :]], AccessKey(found["sign"], found["after"][0])
    return parts, None


def _is_key(found: regex.Match, whole: str) -> bool:
    before, sign, after = found["before"], found["sign"], found["after"]
    if len(regex.findall(rf"{sign}(?!\s)", whole)) > 1 or (sign == "&" and found["next"] in (";", "=")):
        return False
    if not before and _OPERAND.search(found.string, 0, found.start()):
        return False
    if sign == "~" or not before:
        return sign == "~" or len(whole.split()) <= 3 * MAX_WORDS
    # Inside a word, the sign may belong to a name: file_name, R&D.
    is_label = len(whole.split()) <= MAX_WORDS and (whole.lstrip()[:1].isupper() or min(len(before), len(after)) < 2)
    if not (is_label and after.islower() and after.isalpha()):
        return False
    if sign == "_" and (before in _FIRST_WORDS or after in _LAST_WORDS):
        return False
    return bool(before.istitle() or min(len(before), len(after)) <= (3 if sign == "&" else 2))


def put_access_key(parts: Parts, key: AccessKey) -> Parts:
    """Before the same letter if the translation has it, or else before its first."""
    letter = regex.escape(key.letter)
    for pattern in (rf"(?i)\b{letter}", rf"(?i){letter}", r"[A-Za-z]", r"[\p{Lu}\p{Ll}]"):
        for index, part in enumerate(parts):
            if isinstance(part, str) and (found := regex.search(pattern, part)):
                return [*parts[:index], part[: found.start()] + key.sign + part[found.start() :], *parts[index + 1 :]]
    return [*parts, f"({key.sign}{key.letter.upper()})"]  # as is the custom in Chinese, Japanese and Korean
