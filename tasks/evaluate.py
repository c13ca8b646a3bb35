"""Translate and score every test and guard set, into reports/evaluation."""

from nmt.pipeline.corpus.chunks import held_out_stems, read_held_out
from nmt.pipeline.corpus.general import GENERAL, held_out_general
from nmt.pipeline.corpus.sources.models import start_model
from nmt.pipeline.evaluation.sets import evaluate
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system.storage import atomic_folder
from nmt.tasks import HERE, Stage


def run(project: Project, params: Params) -> None:
    languages, start = params.data.languages, start_model(project, params)
    sets = {
        f"{split}/{stem.name}": read_held_out(stem, languages)
        for split in ("test", "guard")
        for stem in held_out_stems(project.clean, split, languages)
    }
    if (general := held_out_general(project.tokenized, "guard")) is not None:
        sets.setdefault(f"guard/{GENERAL}", general)
    with atomic_folder(project.evaluation) as folder:
        evaluate(
            project.selected,
            sets,
            folder,
            params.score.tokenize,
            params.cluster.device,
            start.folder if start else None,
        )


STAGE = Stage(run, version=2, params=["score"], deps=[HERE.clean, HERE.selected], outs=[HERE.evaluation])
