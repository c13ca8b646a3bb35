"""Learn the joint BPE from the training set, and write token ids to data/tokenized."""

from typing import Any

from nmt.pipeline.corpus.chunks import read_held_out
from nmt.pipeline.corpus.general import GeneralText
from nmt.pipeline.corpus.sources.audition import audition
from nmt.pipeline.corpus.sources.models import start_checksum, start_model
from nmt.pipeline.corpus.sources.shared import OwnPart
from nmt.pipeline.corpus.tokenizing import tokenize
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import blaming
from nmt.system.progress import say
from nmt.system.storage import atomic_folder
from nmt.tasks import HERE, Stage


def run(project: Project, params: Params) -> None:
    if params.engine.matches or params.engine.terms:
        from nmt.tasks.kept_tokens import keep_tokens  # DVC is slow to import

        if keep_tokens(project, params, STAGE.params, {"version": STAGE.version} | content(project, params)):
            say("The training text and the settings are as before, so the tokens stay.")
            return
    start, corpus = start_model(project, params), params.warm_start.general
    if start and start.is_imported(project):
        with blaming("params.yaml: warm_start.model"):
            dev = read_held_out(project.clean / "dev", params.data.languages)
            audition(start, str(params.warm_start.model), dev, params.cluster.device)
    with blaming("params.yaml: warm_start.general"):
        general = GeneralText.read(project, corpus, params.data.languages) if start and corpus else None
    with atomic_folder(project.tokenized) as folder:
        made = tokenize(project.clean, project.shuffled, folder, params, start.folder if start else None, general)
    say(
        f"{made.vocab_size:,} subwords; {made.pairs:,} pairs with {made.source_tokens:,} source and "
        f"{made.target_tokens:,} target tokens; {made.too_long:,} left out as longer than subwords.max_length."
    )


def content(project: Project, params: Params) -> dict[str, Any]:
    corpus = params.warm_start.general
    with blaming("params.yaml: warm_start.general"):
        general = OwnPart(project, corpus, params.data.languages).hashes() if corpus else {}
    found: dict[str, Any] = general | start_checksum(project, params)
    # dvc.yaml can name only what every params.yaml has.
    if any(share for _, share in params.augment):
        found["augment"] = params.augment.model_dump()
    if params.model.guided_alignment:
        found["alignments"] = True
    return found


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
