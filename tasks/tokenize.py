"""Learn the joint BPE from the training set, and write token ids to data/tokenized."""

from nmt.corpus.sources.models import start_checksum, start_model
from nmt.corpus.tokenizing import tokenize
from nmt.project.layout import Project
from nmt.project.params.schema import Params
from nmt.system.progress import say
from nmt.system.storage import atomic_folder
from nmt.tasks import HERE, Stage


def run(project: Project, params: Params) -> None:
    start = start_model(project, params)
    with atomic_folder(project.tokenized) as folder:
        made = tokenize(project.clean, project.shuffled, folder, params, start.folder if start else None)
    say(
        f"{made.vocab_size:,} subwords; {made.pairs:,} pairs with {made.source_tokens:,} source and "
        f"{made.target_tokens:,} target tokens; {made.too_long:,} left out as longer than subwords.max_length."
    )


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
    paths=lambda params: [params.warm_start.model],
    content=start_checksum,
)
