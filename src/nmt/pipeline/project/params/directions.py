"""From the shared sections of params.yaml, and what a direction overrides, to that direction's own sections."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from nmt.engine.formats.belonging import names_a_rival
from nmt.engine.projects.listing import Sections, first_pair, section_in
from nmt.engine.projects.names import languages_of, opposite
from nmt.engine.text.languages import base, match
from nmt.pipeline.project.params.data import SPLITS, Corpus
from nmt.pipeline.project.params.schema import Params
from nmt.system.settings import as_list


def usual_source(listed: dict[str, Sections], document: Sections) -> str:
    """Corpora are listed from it. A direction into it reads them, and those of its opposite, turned round."""
    return str(section_in(document, "data").get("source_lang") or languages_of(next(iter(listed)))[0])


def sections_of(name: str, listed: dict[str, Sections], document: Sections) -> Sections:
    shared, own = {key: value for key, value in document.items() if key != "directions"}, listed[name]
    data, (source, target) = section_in(shared, "data"), languages_of(name)
    if name == first_pair(document):
        source, target = data["source_lang"], data["target_lang"]
    is_reverse = bool(match(usual_source(listed, document), target))
    is_reverse &= not match(source, target) or target == data.get("source_lang")
    if is_reverse:
        data = data | section_in(listed.get(opposite(name), {}), "data")
        side = section_in(section_in(shared, "clean"), "held_out").get("side", "source")
        shared = _merged(shared, {"clean": {"held_out": {"side": "target" if side == "source" else "source"}}})
    if "model" in own.get("warm_start", {}):
        shared = _merged(shared, {"warm_start": {"revision": None, "sha256": None}})
    everyones = {language for each in listed for language in languages_of(each)}
    inherited = {split: _inherited(data[split], name, everyones, is_reverse) for split in SPLITS if split in data}
    if general := section_in(shared, "warm_start").get("general"):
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
    if corpus.dataset:
        stated = {base(tag) for tag in corpus.dataset.split("-")[-2:]}
        # One whose languages no direction has is misspelt, which reading it will say.
        return stated == set(map(base, languages)) or not stated <= set(map(base, everyones))
    if corpus.writing_direction:
        return corpus.writing_direction == opposite(name)
    if corpus.language:
        return not is_reverse and any(match(corpus.language, each) for each in languages)
    return corpus.is_repository or not any(
        names_a_rival(file.path or file.file_name, languages, everyones) for file in corpus.files
    )


def _merged(shared: Sections, own: Sections) -> Sections:
    return shared | {
        key: _merged(shared[key], value) if isinstance(value, dict) and isinstance(shared.get(key), dict) else value
        for key, value in own.items()
    }


def differences(params: Params, shared: Params, names: Iterable[str]) -> Sections:
    """What a direction with `params` has to override in these sections."""

    def spelt_out(own: Params, name: str) -> Any:
        section = getattr(own, name)
        return dict(section) | section.model_dump(mode="json")  # with the rare settings, which a dump leaves out

    return overrides(*({name: spelt_out(each, name) for name in names} for each in (params, shared)))


def overrides(sections: Sections, shared: Sections) -> Sections:
    """The least that `_merged` needs to make `sections` of `shared`."""
    return {
        key: overrides(value, shared.get(key) or {}) if isinstance(value, dict) else value
        for key, value in sections.items()
        if key not in shared or value != shared[key]
    }
