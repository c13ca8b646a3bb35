"""Find what can be known to be wrong before any work starts, and write the stamps that stages depend on."""

import hashlib
import json
from typing import Any

from nmt import layout
from nmt.architecture import WEIGHTS
from nmt.corpus.locate import local_files
from nmt.corpus.tokens import SEEN, SUBWORDS
from nmt.errors import NmtError
from nmt.params.data import SPLITS, Corpus, Data
from nmt.params.schema import Params
from nmt.secrets import redact, shown
from nmt.storage import atomic_folder, sha256, write_json
from nmt.tasks import VERSIONS
from nmt.training.runs import set_aside
from nmt.training.workers import check_workers
from nmt.translation.card import CARD, ModelCard


def run(params: Params) -> None:
    check_workers(params.cluster, params.train)
    found = inputs(params)
    set_aside(layout.CHECKPOINTS, layout.USAGE, layout.RUNS, params.train)
    with atomic_folder(layout.STAMPS) as folder:
        for stage, version in VERSIONS.items():
            write_json(folder / f"{stage}.json", {"version": version, **found.get(stage, {})})


def inputs(params: Params) -> dict[str, dict[str, Any]]:
    """For each stage, what it depends on that DVC cannot see."""
    data, start = params.data, _start(params)
    return {
        "download": {
            split: [
                {"name": name, **_describe(corpus, data, f"data.{split}")} for name, corpus in data.named(split).items()
            ]
            for split in SPLITS
        },
        "shuffle": {"weights": [corpus.weight for corpus in data.train], **start},
        "tokenize": start,
        "report": {"sample": data.is_sample},
    }


def fingerprint(params: Params) -> str:
    """Of all the data and the parameters that decide a model."""
    deciding = params.model_dump(mode="json", exclude_defaults=True, exclude={"cluster", "retrain"})
    return hashlib.sha256(json.dumps([inputs(params), deciding], sort_keys=True).encode()).hexdigest()


def _start(params: Params) -> dict[str, Any]:
    if not params.warm_start.model:
        return {}
    place, folder = "params.yaml: warm_start.model", layout.users_path(params.warm_start.model).resolve()
    if missing := [name for name in (CARD, WEIGHTS, SUBWORDS, SEEN) if not (folder / name).is_file()]:
        raise NmtError(f"{place}: {params.warm_start.model} has no {missing[0]}. Name a copy of a whole model folder.")
    if folder == layout.users_path(str(layout.SELECTED)).resolve():
        raise NmtError(f"{place}: the pipeline replaces {layout.SELECTED}. Copy that folder, and name the copy.")
    if differences := ModelCard.load(folder / CARD).model.differences(params.model):
        raise NmtError(f"{place}: that model has another shape. Set {', '.join(differences)}.")
    return {"start": sha256(folder / WEIGHTS), "old_share": params.warm_start.old_share}


def _describe(corpus: Corpus, data: Data, key: str) -> dict[str, Any]:
    try:
        if corpus.sacrebleu:
            from nmt.corpus.testsets import find_test_set

            find_test_set(corpus.sacrebleu, data.source_lang, data.target_lang)
        hashes = {
            file.name: sha256(file.path)
            for location, members in corpus.places()
            if not location.url
            for file in local_files(location, members)
        }
    except NmtError as error:
        raise NmtError(f"params.yaml: {key}: {error}") from None
    for url in corpus.unpinned_urls():
        from nmt.corpus.download import revision

        if found := revision(url, layout.DOWNLOADS):
            hashes[f"{shown(url)} ({len(hashes) + 1})"] = found
    # Defaults are left out, so that a release with a new parameter keeps the stamp.
    described = corpus.model_dump(exclude_defaults=True, exclude={"weight"})
    for file in described.get("files", []):
        file |= {"url": redact(file["url"])} if "url" in file else {}
    return described | {"sha256": hashes}
