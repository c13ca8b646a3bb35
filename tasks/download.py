"""Fetch every corpus and read it, whatever its format, into data/raw."""

from typing import Any

from nmt.corpus.sources.download import revision
from nmt.corpus.sources.locate import local_files
from nmt.corpus.sources.raw import gather
from nmt.corpus.sources.testsets import find_test_set
from nmt.project.layout import Project
from nmt.project.params.data import SPLITS, Corpus
from nmt.project.params.schema import Params
from nmt.system.errors import blaming
from nmt.system.secrets import shown
from nmt.system.storage import cached_sha256
from nmt.tasks import HERE, Stage


def content(project: Project, params: Params) -> dict[str, Any]:
    found = {}
    for split in SPLITS:
        with blaming(f"params.yaml: data.{split}"):
            found[split] = {name: _hashes(project, params, each) for name, each in params.data.named(split).items()}
    return {"corpora": found}


def _hashes(project: Project, params: Params, corpus: Corpus) -> dict[str, str]:
    if corpus.sacrebleu:
        find_test_set(corpus.sacrebleu, *params.data.languages)
    local = (local_files(location, members, project) for location, members in corpus.places() if not location.url)
    hashes = {file.name: cached_sha256(file.path) for files in local for file in files}
    for url in corpus.unpinned_urls():
        if found := revision(url, project.downloads):
            hashes[f"{shown(url)} ({len(hashes) + 1})"] = found
    return hashes


STAGE = Stage(
    lambda project, params: gather(params.data, project),
    version=3,
    params=["data.source_lang", "data.target_lang", *(f"data.{split}" for split in SPLITS)],
    deps=[],
    outs=[HERE.raw],
    paths=lambda params: (file.path for corpus in params.data.corpora for file in corpus.files),
    content=content,
)
