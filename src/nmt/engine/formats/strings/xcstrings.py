"""Xcode's string catalogs, which have all languages in one file."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nmt.engine.formats.base.document import Bilingual, Edit, Translations
from nmt.engine.formats.base.json_spans import after_space, loaded, members
from nmt.engine.formats.base.pairs import Pair, Pairs
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.strings.apple_strings import apple_syntax
from nmt.engine.formats.strings.resource import limit_in
from nmt.engine.text import languages
from nmt.engine.text.plurals import CATEGORIES, form_of, lacks_number, plural_counts, plural_forms
from nmt.engine.text.segment import text_of
from nmt.engine.text.units import State, Unit
from nmt.system.errors import NmtError

UNIT, SET = "stringUnit", "stringSet"
Path = tuple[str, ...]


@dataclass(frozen=True)
class _Place:
    key: str
    path: Path
    """To its stringUnit, inside the language's entry."""
    shape: dict[str, Any]
    """The source's entry, with the target language's plural forms."""
    is_theirs: bool
    """Whether the translation has another shape."""


class StringCatalog(Bilingual):
    suffixes = (".xcstrings",)
    has_all_languages = True
    for_all_languages = ("_catalog", "tags")

    @cached_property
    def _catalog(self) -> dict[str, Any]:
        catalog = loaded(self.name, self.text)
        if not isinstance(catalog, dict) or not isinstance(catalog.get("strings"), dict):
            raise NmtError(f"{self.name} is no string catalog: it has no `strings`. Save it from Xcode.")
        if not all(
            isinstance(each, dict) and isinstance(each.get("localizations", {}), dict)
            for each in catalog["strings"].values()
        ):
            raise self._unlike_xcode()
        return catalog

    def _unlike_xcode(self) -> NmtError:
        return NmtError(f"{self.name} has an entry that Xcode would not write. Open and save it there.")

    @cached_property
    def tags(self) -> list[str]:
        found = (tag for entry in self._catalog["strings"].values() for tag in entry.get("localizations", ()))
        return list(dict.fromkeys([self._catalog.get("sourceLanguage", "en"), *found]))

    def _tag(self, language: str) -> str:
        """As the file spells it. en-GB is another language than en here."""
        return next(iter(languages.closest(self.tags, language, languages.Match.EXACT)), language.replace("_", "-"))

    def read(self) -> Iterator[Unit]:
        try:
            yield from self._units()
        except (AttributeError, KeyError, TypeError, RecursionError):
            raise self._unlike_xcode() from None

    def _units(self) -> Iterator[Unit]:
        source_tag = next(iter(languages.closest(self.tags, self.source_lang)), None)
        if not source_tag:
            raise NmtError(f"{self.name} has no {self.source_lang}, but {', '.join(self.tags)}. Use another model.")
        target_tag = self._tag(self.target_lang)
        for key, entry in self._catalog["strings"].items():
            known, note = entry.get("localizations", {}), entry.get("comment", "")
            source = known.get(source_tag) or ({UNIT: {"value": key}} if source_tag == self.tags[0] else {})
            if entry.get("shouldTranslate") is False or not key:
                continue
            translation, shape = known.get(target_tag, {}), self._shaped(source)
            if SET in source:  # the phrases of a shortcut, of which each language has as many as it needs
                state = State.DONE if SET in translation else State.MISSING
                place = _Place(key, (SET,), shape, is_theirs=True)
                phrases = [" | ".join(each.get(SET, {}).get("values", ())) for each in (source, translation)]
                yield Unit(
                    [phrases[0]], [phrases[1]], state, key=key, unknown=f"a {SET}", is_own_shape=True, place=place
                )
                continue
            theirs, own = dict(_string_units(translation)), dict(_string_units(shape))
            of_source = dict(_string_units(source))
            # A translator may vary a string that the source does not, or the other way round.
            names = [set(each.get("substitutions", ())) for each in (source, translation)]
            is_theirs = bool(theirs) and (own.keys().isdisjoint(theirs) or (names[0] != names[1] and () in theirs))
            for path, string in own.items():
                target = next(reversed(theirs.values())) if is_theirs else theirs.get(path, {})
                category = path[-1] if path[-2:-1] == ("plural",) and path[-1] in CATEGORIES else None
                other = own[*path[:-1], "other"]["value"] if category else ""
                if category and path not in of_source | theirs and (*path[:-1], "other") in theirs:
                    continue  # Foundation shows `other` for a form that is left out
                numbers = plural_counts(self.target_lang)[category] if category else 0
                yield Unit(
                    [string["value"]],
                    [target.get("value", "")],
                    _state(target, entry),
                    apple_syntax(string["value"]),
                    key="/".join([key, *path]),
                    note=note,
                    form=form_of(category) if category else None,
                    plural=other,
                    numbers=numbers,
                    general=[other] if numbers > 1 and lacks_number(string["value"], other) else None,
                    is_own_shape=is_theirs,
                    max_length=limit_in(note),
                    place=_Place(key, path, shape, is_theirs),
                )

    def _shaped(self, source: Any, name: str = "") -> Any:
        if not isinstance(source, dict):
            return source
        shaped = {key: self._shaped(value, key) for key, value in source.items()}
        if name != "plural" or "other" not in shaped or self.source_lang == self.target_lang:
            return shaped
        texts = {key: value.get(UNIT, {}).get("value", "") for key, value in shaped.items()}
        return {key: shaped[model] for key, model in sorted(plural_forms(texts, self.target_lang).items())}

    def key_of(self, unit: Unit) -> str:
        return unit.key

    @cached_property
    def _entries(self) -> dict[str, int]:
        strings = next(each for each in members(self.text, after_space(self.text, 0)) if each.key == "strings")
        return {each.key: each.value_start for each in members(self.text, strings.value_start)}

    def span(self, unit: Unit) -> tuple[int, int]:
        return (start := self._entries[unit.place.key]), start

    def edits(self, translations: Translations) -> Iterator[Edit]:
        by_key: dict[str, dict[Path, Any]] = defaultdict(dict)
        translations = {unit: outcome for unit, outcome in translations.items() if not unit.unknown}
        for unit, outcome in translations.items():
            state = "translated" if outcome.is_approved or outcome.is_source else "needs_review"
            by_key[unit.place.key][unit.place.path] = {"state": state, "value": text_of(outcome.parts)}
        for unit in (each for each in self.units if each.place.key in by_key and each.place.is_theirs):
            state = "translated" if unit.state is State.DONE else "needs_review"
            by_key[unit.place.key].setdefault(unit.place.path, {"state": state, "value": text_of(unit.target or [])})
        shapes, tag = {unit.place.key: unit.place.shape for unit in translations}, self._tag(self.target_lang)
        for key, strings in by_key.items():
            known = self._catalog["strings"][key].get("localizations", {})
            yield self._set(
                self._entries[key], ["localizations", tag], _filled(shapes[key], known.get(tag, {}), strings), 3
            )

    def _set(self, opening: int, path: list[str], value: Any, depth: int) -> Edit:
        """Xcode keeps the keys sorted."""
        own = list(members(self.text, opening))
        if found := next((each for each in own if each.key == path[0]), None):
            if path[1:]:
                return self._set(found.value_start, path[1:], value, depth + 1)
            return found.value_start, found.value_end, self._dumped(value, depth)
        unit, colon = self._style
        content = self._dumped({path[1]: value} if path[1:] else value, depth)
        item = f"{self.newline}{unit * depth}{json.dumps(path[0])}{colon}{content}"
        if not own:
            return opening + 1, after_space(self.text, opening + 1), f"{item}{self.newline}{unit * (depth - 1)}"
        if later := next((each for each in own if each.key > path[0]), None):
            return later.start, later.start, f"{item},"
        return own[-1].end, own[-1].end, f",{item}"

    @cached_property
    def _style(self) -> tuple[str, str]:
        """One level of indentation, and the colon."""
        found = re.match(r'\s*\{\s*?([ \t]*)"\w+"(\s*:\s*)', self.text)
        return (found[1] or "  ", found[2]) if found else ("  ", " : ")

    def _dumped(self, value: Any, depth: int) -> str:
        unit, colon = self._style
        text = json.dumps(value, ensure_ascii=False, indent=unit, separators=(",", colon), sort_keys=True)
        return text.replace("\n", self.newline + unit * depth)


def _string_units(entry: dict[str, Any], path: Path = ()) -> Iterator[tuple[Path, dict[str, str]]]:
    for name, inner in entry.items():
        if name == UNIT:
            yield path, inner
        elif isinstance(inner, dict):
            yield from _string_units(inner, (*path, name))


def _filled(shape: dict[str, Any], old: dict[str, Any], strings: dict[Path, Any], path: Path = ()) -> dict[str, Any]:
    """`old` with these strings, and with what the source has around them."""
    filled = dict(old)
    for name, inner in shape.items():
        if name == UNIT:
            filled |= {UNIT: strings[path]} if path in strings else {}
        elif not isinstance(inner, dict):
            filled.setdefault(name, inner)
        elif any(each[: len(path) + 1] == (*path, name) for each in strings):
            filled[name] = _filled(inner, old.get(name, {}), strings, (*path, name))
    return {name: value for name, value in filled.items() if name in shape or name not in (UNIT, "variations")}


def _state(target: dict[str, str], entry: dict[str, Any]) -> State:
    if entry.get("extractionState") == "stale":
        return State.OBSOLETE
    if not target.get("value") or target.get("state") == "new":
        return State.MISSING
    return State.DONE if target.get("state") == "translated" else State.DRAFT


def read_catalog(file: CorpusFile, request: Request) -> Pairs:
    catalog = StringCatalog.load(file, request.languages, request.options.encoding)
    request.seen_languages.update(catalog.tags)
    found = [languages.closest(catalog.tags, language, request.min_match) for language in request.languages]
    for unit in replace(catalog, source_lang=found[0][0], target_lang=found[1][0]).units if all(found) else ():
        if not unit.unknown and request.takes(unit.state, bool(text_of(unit.target or [])), "unfinished"):
            yield Pair.of(unit)


FORMATS = (
    Format(
        "xcstrings",
        read_catalog,
        document=StringCatalog,
        recognises=lambda head: bool(re.match(r'\{\s*"sourceLanguage"', head)),
        suffixes=StringCatalog.suffixes,
        states_languages=True,
        trust=approved,
    ),
)
