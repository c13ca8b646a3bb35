"""Finding a text for each open string: one that the file has had, or else the engine's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rapidfuzz import fuzz

from nmt.engine.decode import recall
from nmt.engine.formats.base.document import Translations
from nmt.engine.memory.glossary import Glossary
from nmt.engine.memory.memory import Memory
from nmt.engine.sync.keyed import FORM
from nmt.engine.sync.lock import MEMORY, PERSON, RETIRED
from nmt.engine.sync.records import retired_of
from nmt.engine.sync.repository import Opened
from nmt.engine.sync.strings import Status, String
from nmt.engine.text.units import Outcome, Unit
from nmt.engine.translation.engine import Engine
from nmt.engine.translation.routes import translate_through
from nmt.system.errors import blaming
from nmt.system.progress import Progress

UNITS_AT_ONCE = 200


@dataclass(frozen=True)
class Carried:
    """A text that goes to another key, or comes back, with its author."""

    text: str
    by: str
    origin: String | None = None


def carried_texts(opened: Opened, strings: list[String]) -> dict[String, Carried]:
    """For strings whose key was renamed, whose source has returned, or that are a plural form to be added."""
    bundle, carried = opened.bundle, {}
    if not bundle.has_keys or not strings:
        return {}
    leaving = defaultdict(list)
    for old in bundle.strings:
        if (
            old.status in (Status.STALE, Status.REMOVED)
            and old.is_aligned
            and (bundle.is_pair(old) or not old.is_persons)
        ):
            leaving[old.written_for, _form(old.key)].append(old)
    retired = {(each.key, each.source): each.text for each in retired_of(opened.records, bundle) if each.by == RETIRED}
    for string in (each for each in strings if each.status is not Status.CURRENT):
        if other := bundle.filled_from(string):
            carried[string] = Carried(other.text or "", MEMORY if other.is_persons else other.by)
        elif string.source and (string.key, string.source) in retired:
            carried[string] = Carried(retired[string.key, string.source], PERSON)
        elif rivals := leaving[string.source, _form(string.key)]:
            old = max(rivals, key=lambda each: fuzz.ratio(each.key, string.key))
            rivals.remove(old)
            carried[string] = Carried(old.text or "", old.by, old)
    return carried


def _form(key: str) -> str:
    return found[0][1:] if (found := FORM.search(key)) else ""


def as_outcomes(opened: Opened, carried: dict[String, Carried]) -> Translations:
    outcomes = {}
    for string, each in carried.items():
        pair = opened.bundle.pair(string.key, string.source or "", each.text)
        assert pair
        outcomes[opened.bundle.units(string)[0]] = Outcome(pair.target or [], is_approved=each.by in (PERSON, MEMORY))
    return outcomes


class Machine:
    def __init__(
        self, engines: Sequence[Engine], reviewed: list[Unit], glossaries: list[Path], patterns: list[str]
    ) -> None:
        """What people have written in the repository outranks the model's own memory."""
        self.version, self._patterns = "+".join(map(_version_of, engines)), tuple(patterns)
        first, *second = engines
        pair = first.languages[0], engines[-1].languages[1]
        terms = Glossary()
        for path in glossaries:
            terms = terms.joined(Glossary.read(path, pair, True))
        self._first = replace(first, glossary=first.glossary.joined(terms))
        # The first of two models puts the terms in, and the second leaves them as they are.
        kept = Glossary((target, target) for _, target in terms.entries)
        self._second = [replace(each, glossary=each.glossary.joined(kept)) for each in second]
        self._reviewed = self._memory(reviewed)

    def _memory(self, units: list[Unit]) -> Memory:
        return Memory(self._first.memory.preparation).with_units(units)

    def translate(self, opened: Opened, strings: list[String], progress: Progress) -> Translations:
        """A string whose source has changed gets its old translation as the near match."""
        bundle, done = opened.bundle, Translations()
        stale = [
            each
            for each in strings
            if each.status is Status.STALE and each.written_for and each.is_aligned and not bundle.copied_words(each)
        ]
        pairs = (bundle.pair(each.key, each.written_for or "", each.text or "") for each in stale)
        before = self._memory([unit for unit in pairs if unit])
        for group, earlier in ((stale, before), (set(strings) - set(stale), None)):
            units = [unit for string in sorted(group, key=lambda each: each.key) for unit in bundle.units(string)]
            for start in range(0, len(units), UNITS_AT_ONCE):
                with blaming(opened.job.source):
                    done |= self._translated(units[start : start + UNITS_AT_ONCE], earlier)
                progress.advance(len(units[start : start + UNITS_AT_ONCE]))
        return done

    def _translated(self, given: list[Unit], earlier: Memory | None) -> Translations:
        first, units = self._first, [unit.with_patterns(self._patterns) for unit in given]
        if self._second:  # neither of two models can take the repository's pairs
            done = recall.approved(self._reviewed, Glossary(), units)
            left = [unit for unit in units if unit not in done]
            done |= dict(zip(left, translate_through([first, *self._second], left), strict=True))
            outcomes = [done[unit] for unit in units]
        else:
            memory = replace(first.memory, tables=(*first.memory.tables, *self._reviewed.tables))
            outcomes = replace(first, memory=memory, earlier=earlier).translate_units(units)
        return dict(zip(given, outcomes, strict=True))


def _version_of(engine: Engine) -> str:
    folder = engine.decoder.folder
    return folder.name if folder.parent.name == "versions" else f"{folder.name} {engine.decoder.card.run[:8]}".strip()
