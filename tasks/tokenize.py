"""Learn the joint BPE from the training set, and write token ids to data/tokenized."""

from nmt.corpus.general import GeneralText
from nmt.corpus.sources.models import start_checksum, start_model
from nmt.corpus.sources.shared import OwnPart
from nmt.corpus.tokenizing import tokenize
from nmt.project.layout import Project
from nmt.project.params.schema import Params
from nmt.system.errors import blaming
from nmt.system.progress import say
from nmt.system.storage import atomic_folder
from nmt.tasks import HERE, Stage


def run(project: Project, params: Params) -> None:
    start, corpus = start_model(project, params), params.warm_start.general
    with blaming("params.yaml: warm_start.general"):
        general = GeneralText.read(project, corpus, params.data.languages) if start and corpus else None
    with atomic_folder(project.tokenized) as folder:
        made = tokenize(project.clean, project.shuffled, folder, params, start.folder if start else None, general)
    say(
        f"{made.vocab_size:,} subwords; {made.pairs:,} pairs with {made.source_tokens:,} source and "
        f"{made.target_tokens:,} target tokens; {made.too_long:,} left out as longer than subwords.max_length."
    )


def content(project: Project, params: Params) -> dict[str, str]:
    corpus = params.warm_start.general
    with blaming("params.yaml: warm_start.general"):
        general = OwnPart(project, corpus, params.data.languages).hashes() if corpus else {}
    return general | start_checksum(project, params)


def paths(params: Params) -> list[str | None]:
    start = params.warm_start
    return [start.model, *(file.path for file in (start.general.files if start.general else ()))]


STAGE = Stage(
    run,
    version=2,
    params=[
        "subwords",
        "data.seed",
        "warm_start",
        "engine.matches",
        "engine.terms",
        "engine.stand_ins",
        "engine.patterns",
    ],
    deps=[HERE.clean, HERE.shuffled],
    outs=[HERE.tokenized],
    paths=paths,
    content=content,
)
