"""Translate and score every test and guard set, into reports/evaluation."""

from nmt.engine.metrics.commands import identity
from nmt.pipeline.corpus.chunks import held_out_stems, read_held_out
from nmt.pipeline.corpus.general import GENERAL, held_out_general
from nmt.pipeline.corpus.sources.models import start_model
from nmt.pipeline.evaluation.sets import evaluate
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system.processes import shell_words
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
            read_held_out(project.clean / "dev", languages),
            folder,
            project.metrics_of(params),
            params.score.tokenize,
            params.cluster.device,
            start.folder if start else None,
        )


def content(project: Project, params: Params) -> dict[str, str]:
    return {f"metric {name}": identity(each, project.root) for name, each in params.score.metrics.items()}


def paths(params: Params) -> list[str]:
    return [word for each in params.score.metrics.values() for word in shell_words(each.command)]


STAGE = Stage(
    run,
    version=2,
    params=["score"],
    deps=[HERE.clean, HERE.selected],
    outs=[HERE.evaluation],
    paths=paths,
    content=content,
)
