"""Find what can be known to be wrong before any work starts, and write the stamps that stages depend on."""

from typing import Any

from nmt import layout
from nmt.corpus.locate import local_files
from nmt.errors import NmtError
from nmt.params.data import SPLITS, Corpus, Data
from nmt.params.schema import Params
from nmt.storage import atomic_folder, sha256, write_json
from nmt.tasks import VERSIONS
from nmt.training.runs import set_aside
from nmt.training.workers import check_workers


def run(params: Params) -> None:
    check_workers(params.cluster)
    data = params.data
    inputs: dict[str, dict[str, Any]] = {
        "download": {
            split: [
                {"name": name, **_describe(corpus, data, f"data.{split}")} for name, corpus in data.named(split).items()
            ]
            for split in SPLITS
        },
        "shuffle": {"weights": [corpus.weight for corpus in data.train]},
        "report": {"sample": data.is_sample},
    }
    set_aside(layout.CHECKPOINTS, layout.RUNS, params.train)
    with atomic_folder(layout.STAMPS) as folder:
        for stage, version in VERSIONS.items():
            write_json(folder / f"{stage}.json", {"version": version, **inputs.get(stage, {})})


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
    # Defaults are left out, so that a release with a new parameter keeps the stamp.
    return corpus.model_dump(exclude_defaults=True, exclude={"weight"}) | {"sha256": hashes}
