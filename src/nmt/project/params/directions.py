"""From the shared sections of params.yaml, and what a direction overrides, to that direction's own sections."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError

from nmt.formats.belonging import names_a_rival
from nmt.project.names import DIRECTION, direction_name, languages_of, opposite
from nmt.project.params.data import SPLITS, Corpus
from nmt.system.settings import Section, as_list, invalid
from nmt.text.languages import match

Sections = dict[str, Any]
ALWAYS_SHARED = {
    "version": (),
    "directions": (),
    "custom": (),
    "data": ("source_lang", "target_lang"),
    "retrain": ("cron", "timezone", "webhook"),
}


def _check_name(name: str) -> str:
    languages_of(name)
    return name


def _check_overrides(overrides: Sections) -> Sections:
    for name, section in overrides.items():
        keys = ALWAYS_SHARED.get(name)
        if keys == ():
            raise invalid(name, "it holds for the whole project. Move it to the top of the file.")
        if not isinstance(section, dict):
            raise invalid(name, "give `key: value` lines here.")
        if shared := [key for key in keys or () if key in section]:
            raise invalid(name, f"a direction cannot have its own {shared[0]}. Remove it here.")
    return overrides


Directions = Annotated[
    dict[
        Annotated[str, AfterValidator(_check_name)],
        Annotated[Sections, BeforeValidator(Section.expand), AfterValidator(_check_overrides)],
    ],
    BeforeValidator(Section.expand),
]


class _Listed(BaseModel):
    directions: Directions = {}


def listed_directions(document: Any) -> dict[str, Sections]:
    """Each with its overrides. A file for one pair lists none."""
    if not isinstance(document, dict) or not (listed := _Listed.model_validate(document).directions):
        return {}
    first = first_pair(document)
    return {first: {}} | listed if first else listed


def first_pair(document: Sections) -> str | None:
    """The direction that `data` names. Its files lie in the project's root."""
    source, target = (str(_section(document, "data").get(key) or "") for key in ("source_lang", "target_lang"))
    return name if DIRECTION.fullmatch(name := direction_name(source, target)) else None


def usual_source(listed: dict[str, Sections], document: Sections) -> str:
    """Corpora are listed from it. A direction into it reads them, and those of its opposite, turned round."""
    return str(_section(document, "data").get("source_lang") or languages_of(next(iter(listed)))[0])


def sections_of(name: str, listed: dict[str, Sections], document: Sections) -> Sections:
    shared, own = {key: value for key, value in document.items() if key != "directions"}, listed[name]
    data, (source, target) = _section(shared, "data"), languages_of(name)
    if name == first_pair(document):
        source, target = data["source_lang"], data["target_lang"]
    is_reverse = bool(match(usual_source(listed, document), target))
    is_reverse &= not match(source, target) or target == data.get("source_lang")
    if is_reverse:
        data = data | _section(listed.get(opposite(name), {}), "data")
        side = _section(_section(shared, "clean"), "held_out").get("side", "source")
        shared = _merged(shared, {"clean": {"held_out": {"side": "target" if side == "source" else "source"}}})
    if "model" in own.get("warm_start", {}):
        shared = _merged(shared, {"warm_start": {"revision": None, "sha256": None}})
    everyones = {language for each in listed for language in languages_of(each)}
    inherited = {split: _inherited(data[split], name, everyones, is_reverse) for split in SPLITS if split in data}
    if general := _section(shared, "warm_start").get("general"):
        fitting = _inherited([general], name, everyones, is_reverse) or [None]
        shared = shared | {"warm_start": shared["warm_start"] | {"general": fitting[0]}}
    data = data | inherited | own.get("data", {}) | {"source_lang": source, "target_lang": target}
    return _merged(shared, own) | {"data": data}


def _inherited(given: Any, name: str, everyones: set[str], is_reverse: bool) -> Any:
    try:
        corpora = [Corpus.model_validate(each) for each in as_list(given)]
    except ValidationError:  # which is reported later, with its line
        return given
    own = [corpus for corpus in corpora if _is_for(corpus, name, everyones, is_reverse)]
    return [
        corpus.model_copy(update={"swap": not corpus.swap}) if is_reverse and not corpus.is_corrections else corpus
        for corpus in own
    ]


def _is_for(corpus: Corpus, name: str, everyones: set[str], is_reverse: bool) -> bool:
    languages = languages_of(name)
    if corpus.writing_direction:
        return corpus.writing_direction == opposite(name)
    if corpus.language:
        return not is_reverse and any(match(corpus.language, each) for each in languages)
    return corpus.is_repository or not any(
        names_a_rival(file.path or file.file_name, languages, everyones) for file in corpus.files
    )


def _section(sections: Sections, name: str) -> Sections:
    return found if isinstance(found := sections.get(name), dict) else {}


def _merged(shared: Sections, own: Sections) -> Sections:
    return shared | {
        key: _merged(shared[key], value) if isinstance(value, dict) and isinstance(shared.get(key), dict) else value
        for key, value in own.items()
    }


def overrides(sections: Sections, shared: Sections) -> Sections:
    """The least that `_merged` needs to make `sections` of `shared`."""
    return {
        key: overrides(value, shared.get(key, {})) if isinstance(value, dict) else value
        for key, value in sections.items()
        if key not in shared or value != shared[key]
    }
