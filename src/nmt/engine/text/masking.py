"""A sentence as a model sees it: without its tags, and with [1], [2] and so on in place of its placeholders."""

from dataclasses import dataclass, field

import regex

from nmt.engine.text.grammars import is_unnumbered, position
from nmt.engine.text.normalize import prepare_lines
from nmt.engine.text.placeholders import ADDRESS
from nmt.engine.text.segment import Code, Kind, Parts, pairs_of

STAND_IN = regex.compile(r"\[(\d+)\]")
WORD = regex.compile(
    r"\[\d+\]|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*|"
    r"[[\p{L}\p{M}\d\u200c\u200d]--[\p{Han}\p{Hiragana}\p{Katakana}]]+|\S",
    regex.V1,
)
_PLAIN = regex.compile(r"[ -%'-~¡-¬®-ɏ‐-‧€]*")  # needs no normalising, but for its spaces


def stand_in(number: int) -> str:
    return f"[{number}]"


@dataclass(frozen=True)
class Tag:
    code: Code
    offset: int
    """In the masked text."""
    space_before: bool
    space_after: bool


@dataclass(frozen=True)
class Masked:
    text: str
    placeholders: list[Code] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)

    @property
    def tag_codes(self) -> list[Code]:
        return [tag.code for tag in self.tags]


def mask(parts: Parts, normalize: bool = True, numbers: dict[Code, int] | None = None) -> Masked:
    """`numbers` gives a target's placeholders the numbers that they have in its source."""
    text, placeholders, tags = "", [], []
    for index, part in enumerate(parts):
        if isinstance(part, str):
            part = _prepared(part, normalize)
            text += part.lstrip(" ") if text[-1:] in ("", " ") else part
        elif part.kind is Kind.PLACEHOLDER:
            placeholders.append(part)
            text += stand_in(numbers[part] if numbers else len(placeholders))
        else:
            before, after = parts[index - 1] if index else None, parts[index + 1] if index + 1 < len(parts) else None
            spaces = isinstance(before, str) and before[-1:].isspace(), isinstance(after, str) and after[:1].isspace()
            tags.append(Tag(part, len(text), *spaces))
            text += " " if part.kind in (Kind.BREAK, Kind.BOUNDARY) and text[-1:] not in ("", " ") else ""
    return Masked(text.rstrip(" "), placeholders, tags)


def _prepared(text: str, normalize: bool) -> str:
    if _PLAIN.fullmatch(text) and "  " not in text:
        return text
    # The bars keep the spaces at both ends. What normalising brings to light must not pass for a stand-in.
    return str(STAND_IN.sub(r"(\1)", prepare_lines([f"|{text}|"], normalize)[0][1:-1]))


def corresponding(source: list[Code], target: list[Code]) -> dict[Code, Code]:
    """For each code of a translation, its code in the source: an equal one, or else the next one left of its kind.

    `%2$s` goes with the source's second `%s`, and a closing code follows its opening one.
    """
    unnumbered = dict(enumerate((code for code in source if not code.is_tag and is_unnumbered(code.text)), 1))
    found = {code: unnumbered[number] for code in target if (number := position(code.text)) in unnumbered}
    for key in (lambda code: code.text, lambda code: (code.kind, code.is_tag, code.name == ADDRESS)):
        unused: dict[object, list[Code]] = {}
        taken = set(found.values())
        for code in reversed(source):
            if code not in taken:
                unused.setdefault(key(code), []).append(code)
        found |= {code: unused[key(code)].pop() for code in target if code not in found and unused.get(key(code))}
    closings = pairs_of(source)
    for opening, closing in pairs_of(target).items():
        found.pop(closing, None)
        if found.get(opening) in closings:
            found[closing] = closings[found[opening]]
    return found


def mask_pair(source: Parts, target: Parts, normalize: bool = True) -> tuple[Masked, Masked]:
    """A placeholder of the target that the source lacks stays as text."""
    masked = mask(source, normalize)
    own = [part for part in target if isinstance(part, Code) and part.kind is Kind.PLACEHOLDER]
    order = {code: number for number, code in enumerate(masked.placeholders, 1)}
    numbers = {code: order[other] for code, other in corresponding(masked.placeholders, own).items()}
    kept = [
        part.text * (not part.is_tag)
        if isinstance(part, Code) and part.kind is Kind.PLACEHOLDER and part not in numbers
        else part
        for part in target
    ]
    return masked, mask(kept, normalize, numbers)
