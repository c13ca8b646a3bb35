"""Fetch every corpus and read it, whatever its format, into data/raw."""

from typing import Any

from nmt.pipeline.corpus.held_out import foreign_corpora
from nmt.pipeline.corpus.sources.download import revision
from nmt.pipeline.corpus.sources.raw import gather
from nmt.pipeline.corpus.sources.shared import OwnPart, own_parts
from nmt.pipeline.corpus.sources.testsets import find_test_set
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import SPLITS
from nmt.pipeline.project.params.loading import no_corpus
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import blaming
from nmt.system.secrets import shown
from nmt.tasks import HERE, Stage

OF_OTHERS = "held out by others"


def content(project: Project, params: Params) -> dict[str, Any]:
    found, parts = {}, {}
    for split in SPLITS:
        with blaming(f"params.yaml: data.{split}"):
            parts[split] = own_parts(project, params, split)
            found[split] = {name: _hashes(part) for name, part in parts[split].items()}
    if not params.family:
        return {"corpora": found}
    # Other directions would be training by the time that this one is read.
    if not any(part.has_pairs() for part in parts["train"].values() if not part.corpus.is_corrections):
        raise no_corpus("params.yaml", params.data.direction)
    others = [
        [each.part.languages, each.part.corpus.text(), each.shares, _hashes(each.part)]
        for each in foreign_corpora(project, params)
    ]
    return {"corpora": found, OF_OTHERS: others}


def _hashes(part: OwnPart) -> dict[str, str]:
    if part.corpus.sacrebleu:
        find_test_set(part.corpus.sacrebleu, *part.languages)
    hashes = part.hashes()
    for url in part.corpus.unpinned_urls():
        if found := revision(url, part.project.downloads):
            hashes[f"{shown(url)} ({len(hashes) + 1})"] = found
    return hashes


STAGE = Stage(
    lambda project, params: gather(params, project),
    version=4,
    params=["data.source_lang", "data.target_lang", *(f"data.{split}" for split in SPLITS)],
    deps=[],
    outs=[HERE.raw],
    paths=lambda params: (file.path for corpus in params.data.corpora for file in corpus.files),
    content=content,
)
