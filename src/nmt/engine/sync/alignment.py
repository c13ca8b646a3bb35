"""Finding the paragraphs of the last run again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq, Levenshtein

MAX_COMPARISONS = 250_000


@dataclass(frozen=True)
class ParagraphAlignment:
    """Of places in an old and a new list of texts."""

    same: dict[int, int]
    """Where each text that is unchanged stands now."""
    changed: list[tuple[list[int], list[int]]]
    """Each stretch of other old texts, with the new ones that stand in its place. Either may be empty."""


def align(old: Sequence[str], new: Sequence[str]) -> ParagraphAlignment:
    numbers = {text: number for number, text in enumerate({*old, *new})}
    same: dict[int, int] = {}
    for step in Levenshtein.opcodes([numbers[text] for text in old], [numbers[text] for text in new]):
        if step.tag == "equal":
            same.update(zip(range(step.src_start, step.src_end), range(step.dest_start, step.dest_end), strict=True))
    same |= _moved(old, new, same)

    unclaimed = {run[0]: run for run in _runs(len(new), set(same.values()))}
    first_of = {run[-1]: run[0] for run in unclaimed.values()}
    changed = []
    for run in _runs(len(old), set(same)):
        before, after = same.get(run[0] - 1, -1), same.get(run[-1] + 1, len(new))
        changed.append((run, unclaimed.pop(before + 1, []) or unclaimed.pop(first_of.get(after - 1, -1), [])))
    return ParagraphAlignment(same, changed + [([], run) for run in unclaimed.values()])


def _moved(old: Sequence[str], new: Sequence[str], same: dict[int, int]) -> dict[int, int]:
    """A text that stands only once can be found anywhere."""
    counts, taken = Counter([*old, *new]), set(same.values())
    places = {text: place for place, text in enumerate(new) if place not in taken and counts[text] == 2}
    return {place: places.pop(text) for place, text in enumerate(old) if place not in same and text in places}


def _runs(count: int, taken: set[int]) -> list[list[int]]:
    return [list(run) for is_taken, run in groupby(range(count), taken.__contains__) if not is_taken]


def alike(old: Sequence[str], new: Sequence[str], at_least: float) -> dict[int, int]:
    """Old places with the new ones whose texts are at least so many percent alike, in order."""
    pairs: dict[int, int] = {}
    if len(old) * len(new) > MAX_COMPARISONS:
        return pairs
    scores = [(fuzz.ratio(one, other), -i, -j) for i, one in enumerate(old) for j, other in enumerate(new)]
    for score, i, j in sorted(scores, reverse=True):
        if score >= at_least and all((own + i) * (theirs + j) > 0 for own, theirs in pairs.items()):
            pairs[-i] = -j
    return pairs


def rising(numbers: Sequence[float]) -> list[int]:
    """The places of as many of the positive numbers as stand in rising order."""
    ranks = {number: rank for rank, number in enumerate(sorted({each for each in numbers if each > 0}))}
    blocks = LCSseq.opcodes([ranks.get(each, len(ranks)) for each in numbers], list(range(len(ranks))))
    return [place for block in blocks if block.tag == "equal" for place in range(block.src_start, block.src_end)]
