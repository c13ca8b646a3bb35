"""Weight and shuffle the training pairs, into data/shuffled."""

from nmt.pipeline.corpus.cleaning.counts import CleanManifest
from nmt.pipeline.corpus.seen import Seen
from nmt.pipeline.corpus.shuffling import shuffle
from nmt.pipeline.corpus.sources.models import start_checksum, start_model
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system.progress import say
from nmt.system.storage import MANIFEST, atomic_folder
from nmt.tasks import HERE, Stage


def run(project: Project, params: Params) -> None:
    clean = CleanManifest.load(project.clean / MANIFEST)
    listed = params.data.named("train")
    weights = {name: corpus.weight for name, corpus in listed.items()}
    corpora = [(counts.kept.pairs, weights.get(counts.name, 1.0)) for counts in clean.corpora]
    final = {name: each.final_weight / each.weight for name, each in listed.items() if each.final_weight is not None}
    factors = [final.get(counts.name, 1.0) for counts in clean.corpora] if params.data.has_finish else None
    start = params.warm_start
    found = start_model(project, params)
    seen = Seen.load(found.folder) if found else None
    with atomic_folder(project.shuffled) as folder:
        pairs = shuffle(
            project.clean / "train",
            folder / "train",
            clean.languages,
            corpora,
            params.data.seed,
            seen,
            start.old_share,
            factors,
        )
    say(f"Shuffled {pairs:,} pairs.")


STAGE = Stage(
    run,
    version=1,
    params=["data.seed", "data.train", "warm_start"],
    deps=[HERE.clean],
    outs=[HERE.shuffled],
    content=start_checksum,
)
