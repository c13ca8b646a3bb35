"""A team's habits in apostrophes, quotation marks and no-break spaces, learnt from its translations."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import regex

from nmt.engine.text.segment import Code, Parts

MIN_EXAMPLES, MIN_SHARE = 2, 2 / 3
SIGNS = ":;!?%»"
NO_BREAK = ("\u00a0", "\u202f")
_CODE = "\ufffc"  # stands for a code while a segment is searched as one string
_SPACE = "[ \u00a0\u202f]?"
_QUOTATION = regex.compile(rf"(?<![^\s(\[{_CODE}'’])[\"“„«]{_SPACE}([^\"“”„«»]+?){_SPACE}[\"“”»](?!\w)")
_HABITS = {  # each with the signs of which a text needs one
    "'": ("'’", r"\p{L}(['’])\p{L}"),
    '"': ('"“”«»', r'(?:^|[\s(’])(["“„«»])[^"“”„«»]+(["“”«»])'),
    "«": ("«", f"«({_SPACE})"),
    **{sign: (sign, rf"(?<=[\w)])({_SPACE})[{sign}](?:[\s.,]|$)") for sign in SIGNS},
}
Counts = Counter[tuple[str, str]]  # by habit and spelling


def count_habits(texts: list[str]) -> Counts:
    counts: Counts = Counter()
    for habit, (signs, pattern) in _HABITS.items():
        rows = {row for sign in signs for row, text in enumerate(texts) if sign in text}  # far quicker than a search
        found = map(regex.compile(pattern).search, (texts[row] for row in rows))
        counts.update((habit, "".join(each.groups())) for each in found if each)
    return counts


@dataclass(frozen=True)
class Typography:
    spellings: dict[str, str] = field(default_factory=dict)
    """For each habit in which the texts clearly agree."""

    @classmethod
    def of(cls, counts: Counts) -> Self:
        totals: Counter[str] = Counter()
        for (habit, _), count in counts.items():
            totals[habit] += count
        return cls(
            {
                habit: spelling
                for (habit, spelling), count in counts.items()
                if count >= max(MIN_EXAMPLES, MIN_SHARE * totals[habit])
            }
        )

    def applied(self, parts: Parts) -> Parts:
        codes, own = [part for part in parts if isinstance(part, Code)], self.spellings
        text = "".join(part if isinstance(part, str) else _CODE for part in parts)
        if not own or text.count(_CODE) != len(codes):
            return parts
        if apostrophe := own.get("'"):
            text = regex.sub(rf"(?<=\p{{L}})['’](?=[\p{{L}}{_CODE}])", apostrophe, text)
        if marks := own.get('"'):
            inside = own.get("«", "") if marks == "«»" else ""
            text = _QUOTATION.sub(lambda found: f"{marks[0]}{inside}{found[1]}{inside}{marks[1]}", text)
        for sign in (sign for sign in SIGNS if own.get(sign) in NO_BREAK):
            text = regex.sub(rf"(?<=[\w)»{_CODE}]){_SPACE}(?=[{sign}](?:[\s.,{_CODE}]|$))", own[sign], text)
        first, *rest = text.split(_CODE)
        return [part for part in (first, *(each for pair in zip(codes, rest, strict=True) for each in pair)) if part]
