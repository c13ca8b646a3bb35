"""Train a faster model from the selected one, into models/student."""

import time
from pathlib import Path

from nmt.cluster import launcher
from nmt.cluster.timing import time_steps
from nmt.corpus.tokens import TokenManifest, dev_texts
from nmt.metrics.scoring import bleu_metric
from nmt.model.architecture import WEIGHTS
from nmt.model.card import CARD, ModelCard
from nmt.model.students import FIGURES, StudentFigures, Trial, identity
from nmt.project.layout import Project
from nmt.project.params.schema import Params
from nmt.project.presets.sizing import schedule_for
from nmt.system.progress import say
from nmt.system.storage import MANIFEST, atomic_folder, remove, sha256
from nmt.tasks import HERE, Stage
from nmt.training import runs
from nmt.training.checkpoints import checkpoints_in
from nmt.training.job import Job
from nmt.training.student import TRAIN, prepare, student_of
from nmt.translation.engine import Engine
from nmt.translation.tuning import WIDE_BEAM, tune

FEWEST_STEPS, MEASURED_PAIRS = 20, 500
TRAINING_SHARE = 0.88  # of the time that is left. The rest is for checkpoints and measuring


def run(project: Project, params: Params) -> None:
    if not (minutes := params.student.minutes):  # another direction has one
        with atomic_folder(project.student) as folder:
            StudentFigures().save(folder / FIGURES)
        return
    deadline, teacher = time.monotonic() + 60 * minutes, sha256(project.selected / CARD)
    # It trains in a project of its own, which stays for a run that resumes.
    own = Project(project.student_run / f"{teacher[:16]}-{minutes:g}", home=project.root)
    if not own.tokenized.exists():
        remove(project.student_run)
        with atomic_folder(own.tokenized) as folder:
            prepare(project, params, folder)
    job = _planned(own, params, ModelCard.of(project.selected), deadline)
    launcher.train(own, job)
    with atomic_folder(project.student) as folder:
        decode = params.decode.model_copy(update={"beam_size": "auto", "quantization": "int8"})
        job.export(folder, checkpoints_in(job.checkpoints)[-1].arrays(WEIGHTS), decode)
        memory = ModelCard.of(project.selected).memory
        ModelCard.of(folder).model_copy(update={"memory": memory}).save(folder / CARD)
        sources, references = dev_texts(own.tokenized, MEASURED_PAIRS)
        tune(folder, sources, references, params.score.tokenize, params.cluster.device, beams=[1])
        figures = StudentFigures(
            teacher=identity(project.selected), trials=_trials(project, params, folder, sources, references)
        )
        figures.save(folder / FIGURES)
    remove(project.student_run)
    say(f"{figures} `nmt translate --fast` uses it.")


def _planned(own: Project, params: Params, teacher: ModelCard, deadline: float) -> Job:
    """As many steps as fit, by the time that a few of them take."""
    job = Job.of(own, params)
    job.model, job.cluster = student_of(teacher.model), job.cluster.model_copy(update={"overlap": False})
    if (earlier := job.checkpoints / runs.JOB).exists():
        planned = Job.model_validate_json(earlier.read_bytes())
        return job.model_copy(update={"train": planned.train, "model": planned.model})
    job.train = TRAIN.model_copy(update=params.train.model_dump(include={"seed", "precision"}))
    start, token = time_steps(own, job)
    seconds = TRAINING_SHARE * (deadline - time.monotonic()) - start
    steps = max(FEWEST_STEPS, int(seconds / token / job.train.batch_tokens))
    epochs = steps * job.train.batch_tokens / TokenManifest.load(own.tokenized / MANIFEST).target_tokens
    job.model = student_of(teacher.model, epochs)
    return job.model_copy(update={"train": job.train.model_copy(update=schedule_for(steps, is_fine_tuning=True))})


def _trials(project: Project, params: Params, student: Path, sources: list[str], references: list[str]) -> list[Trial]:
    metric, trials = bleu_metric(params.data.target_lang, params.score.tokenize), []
    for name, folder, beam in (
        ("the student", student, None),
        ("its teacher", project.selected, None),
        (f"its teacher at beam {WIDE_BEAM}", project.selected, WIDE_BEAM),
    ):
        engine = Engine.load(folder, params.cluster.device, beam_size=beam, with_memory=False)
        engine.translate(sources[:10])
        started = time.perf_counter()
        hypotheses = [each.text for each in engine.translate(sources)]
        speed = sum(len(source.split()) for source in sources) / (time.perf_counter() - started)
        trials.append(
            Trial(name=name, bleu=metric.corpus_score(hypotheses, [references]).score, words_per_second=speed)
        )
    return trials


STAGE = Stage(
    run,
    version=1,
    params=[],  # dvc.yaml can name only what params.yaml has
    deps=[HERE.clean, HERE.shuffled, HERE.selected],
    outs=[HERE.student],
    content=lambda _, params: {"minutes": params.student.minutes},
    is_timed=False,  # `report` may run it, and holds reports/timing meanwhile
)
