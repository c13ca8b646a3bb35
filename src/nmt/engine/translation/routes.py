"""Finding the model for a pair of languages, or two that meet in a third one, and translating through both."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from nmt.engine.text import languages
from nmt.engine.text.segment import as_in_a_file
from nmt.engine.text.units import Outcome, Unit
from nmt.engine.translation.engine import Engine
from nmt.system.errors import NmtError

Pair = tuple[str, str]
Route = tuple[Pair, ...]


def serves(own: str, asked: str) -> bool:
    """Clients ask for EN-US or EN-GB as they please, so the region does not count."""
    is_same_script = languages.script(asked) == languages.script(own) or bool(languages.match(asked, own))
    return languages.base(asked) == languages.base(own) and is_same_script


def ends(route: Route) -> Pair:
    return route[0][0], route[-1][1]


def all_routes(pairs: Collection[Pair]) -> list[Route]:
    """One for each pair that can be translated. Of several pivots, English is taken, since it has the most data."""
    routes: dict[Pair, Route] = {pair: (pair,) for pair in pairs}
    for first in sorted(pairs, key=lambda pair: languages.base(pair[1]) != "en"):
        for second in pairs:
            if serves(second[0], first[1]) and not serves(first[0], second[1]):
                routes.setdefault((first[0], second[1]), (first, second))
    return list(routes.values())


def fitting(routes: Collection[Route], source: str | None, target: str) -> list[Route]:
    """The best first."""
    found = [
        route for route in routes if serves(ends(route)[1], target) and (not source or serves(ends(route)[0], source))
    ]
    return sorted(
        found,
        key=lambda route: (
            -languages.match(target, ends(route)[1]),
            len(route),
            -languages.match(source or "", ends(route)[0]),
        ),
    )


def choose_routes(
    routes: Collection[Route], source: str | None, targets: Sequence[str] | None, may_be_all: bool
) -> list[Route]:
    """One for each target, from one source. What is not given has to follow from the models."""
    direct = [route[0] for route in routes if len(route) == 1]
    offer = f"There is {', '.join(map(' → '.join, direct))}."
    if not source:
        fits = [own for own, target in direct if not targets or any(serves(target, each) for each in targets)]
        (source, count), *others = Counter(fits or [direct[0][0]]).most_common()
        if others and others[0][1] == count:
            raise NmtError(f"Name the language of the text with --source-lang. {offer}")
    if not targets:
        targets = [target for own, target in direct if serves(own, source)]
        if not targets or (targets[1:] and not may_be_all):
            raise NmtError(f"Name the languages with --source-lang and --target-lang. {offer}")
    if missing := [target for target in targets if not fitting(routes, source, target)]:
        raise NmtError(f"No model translates {source} → {missing[0]}. {offer}")
    return [fitting(routes, source, target)[0] for target in targets]


def outward(units: Sequence[Unit]) -> list[Unit]:
    """For the first of two models. Plural forms and limits are those of the last language."""
    return [replace(unit, form=None, max_length=None) for unit in units]


def onward(units: Sequence[Unit], outcomes: Sequence[Outcome]) -> list[Unit]:
    return [
        replace(unit, source=as_in_a_file(outcome.parts), markup=("", ""), general=None)
        for unit, outcome in zip(units, outcomes, strict=True)
    ]


def combined(first: Sequence[Outcome], second: Sequence[Outcome]) -> list[Outcome]:
    """No person has approved such a pair, even if both halves come from a memory."""
    return [
        before
        if before.is_source
        else Outcome(
            after.parts,
            "pivot",
            None,
            round(before.confidence * after.confidence, 3),
            list(dict.fromkeys(before.warnings + after.warnings)),
        )
        for before, after in zip(first, second, strict=True)
    ]


def translate_through(engines: Sequence[Engine], units: Sequence[Unit]) -> list[Outcome]:
    if len(engines) == 1:
        return engines[0].translate_units(units)
    first = engines[0].translate_units(outward(units))
    return combined(first, engines[1].translate_units(onward(units, first)))
