"""What decides a model besides params.yaml: the content of its corpora, and the model that it starts from."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from nmt.corpus.cleaning.similarity import find_encoder
from nmt.corpus.sources.locate import local_files
from nmt.corpus.sources.models import start_model
from nmt.corpus.synthesis import identity, translating_model
from nmt.model.architecture import WEIGHTS
from nmt.model.card import CARD, SEEN
from nmt.model.vocabulary import SUBWORDS
from nmt.project.layout import Project
from nmt.project.params.data import SPLITS, Corpus, Data
from nmt.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.secrets import redact_all, shown
from nmt.system.storage import sha256
from nmt.translation.glossary import Glossary


def inputs(project: Project, params: Params) -> dict[str, dict[str, Any]]:
    """For each stage, what it depends on that DVC cannot see."""
    data, start = params.data, _start(project, params)
    corpora: dict[str, Any] = {
        split: [
            {"name": name, **_describe(project, corpus, data, f"data.{split}")}
            for name, corpus in data.named(split).items()
        ]
        for split in SPLITS
    }
    found: dict[str, dict[str, Any]] = {
        "download": corpora,
        "shuffle": {"weights": [corpus.weight for corpus in data.train], **start},
        "tokenize": start,
        "report": {"sample": data.is_sample},
    }
    # Stages and keys are added only where a setting is used, so that other projects keep their stamps.
    if engine := params.engine.model_dump(exclude_defaults=True):
        taught = {key: value for key, value in engine.items() if key not in ("memory", "glossary")}
        found["tokenize"] = start | taught
        found["clean"] = {key: engine[key] for key in ("memory", "patterns") if key in engine}
        found["select"] = engine | ({"corpora": corpora["train"]} if params.engine.memory else {})
    try:
        if models := {
            name: identity(translating_model(project, data, each))
            for name, each in data.named("train").items()
            if each.language
        }:
            found["synthesize"] = {"models": models}
    except NmtError as error:
        raise type(error)(f"params.yaml: data.train: translate_with: {error}") from None
    if params.clean.min_similarity:
        found.setdefault("clean", {})["encoder"] = find_encoder(project, params.clean.similarity_model).identity
    if glossary := params.engine.glossary:
        try:
            Glossary.read(project.users_path(glossary), data.languages)
        except NmtError as error:
            raise NmtError(f"params.yaml: engine.glossary: {error}") from None
        found["select"]["terms"] = _content_hash(project.users_path(glossary))
    return found


def fingerprints(project: Project, params: Params) -> list[str]:
    """A hash of all the data and the parameters that decide a model.

    The first is the one to store. The second has the secrets in it, as registries of format 1 may have stored it.
    """
    deciding = params.model_dump(mode="json", exclude_defaults=True, exclude={"cluster", "retrain"})
    text = json.dumps([inputs(project, params), deciding], sort_keys=True)
    return [hashlib.sha256(each.encode()).hexdigest() for each in (redact_all(text), text)]


def _start(project: Project, params: Params) -> dict[str, Any]:
    start, place = params.warm_start, "params.yaml: warm_start.model"
    try:
        found = start_model(project, params)
    except NmtError as error:
        raise type(error)(f"{place}: {error}") from None
    if found is None:
        return {}
    if missing := [name for name in (CARD, WEIGHTS, SUBWORDS, SEEN) if not (found.folder / name).is_file()]:
        raise NmtError(f"{place}: {start.model} has no {missing[0]}. Name a copy of a whole model folder.")
    if found.folder == project.users_path(str(Project().selected)).resolve():
        raise NmtError(f"{place}: the pipeline replaces {project.selected}. Copy that folder, and name the copy.")
    if differences := found.card.model.differences(params.model):
        raise NmtError(f"{place}: that model has another shape. Set {', '.join(differences)}.")
    growth = {} if start.new_pieces is None else {"new_pieces": start.new_pieces}
    return {"start": found.checksum, "old_share": start.old_share, **growth}


def _describe(project: Project, corpus: Corpus, data: Data, key: str) -> dict[str, Any]:
    try:
        if corpus.sacrebleu:
            from nmt.corpus.sources.testsets import find_test_set

            find_test_set(corpus.sacrebleu, data.source_lang, data.target_lang)
        hashes = {
            file.name: _content_hash(file.path)
            for location, members in corpus.places()
            if not location.url
            for file in local_files(location, members, project)
        }
    except NmtError as error:
        raise NmtError(f"params.yaml: {key}: {error}") from None
    for url in corpus.unpinned_urls():
        from nmt.corpus.sources.download import revision

        if found := revision(url, project.downloads):
            hashes[f"{shown(url)} ({len(hashes) + 1})"] = found
    # Defaults are left out, so that a release with a new parameter keeps the stamp.
    return corpus.model_dump(exclude_defaults=True, exclude={"weight", "translate_with"}) | {"sha256": hashes}


def _content_hash(path: Path) -> str:
    """A sweep asks for every trial, so a file is read again only if it has changed."""
    status = path.stat()
    return _cached_hash(path.resolve(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=100_000)
def _cached_hash(path: Path, status: tuple[int, ...]) -> str:
    return sha256(path)
