"""Training a student in a given time, and measuring it against its teacher."""

import time
from pathlib import Path

from nmt.engine.metrics.scoring import bleu_metric
from nmt.engine.model.architecture import WEIGHTS
from nmt.engine.model.card import CARD, ModelCard
from nmt.engine.model.students import FIGURES, SpeedAndBleu, StudentFigures, identity
from nmt.engine.translation.engine import Engine
from nmt.pipeline.cluster import launcher
from nmt.pipeline.cluster.timing import time_steps
from nmt.pipeline.corpus.tokens import dev_texts
from nmt.pipeline.evaluation.tuning import WIDE_BEAM, tune
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.presets.sizing import Survey, batch_for, dropout_for, schedule_for
from nmt.pipeline.training import runs
from nmt.pipeline.training.checkpoints import checkpoints_in
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.student import corpus, prepare, student_params
from nmt.system.progress import say
from nmt.system.storage import atomic_folder, remove, sha256

FEWEST_STEPS, MEASURED_PAIRS = 200, 500
TRAINING_SHARE = 0.93  # of the time that is left. The rest is for checkpoints and measuring


def train_student(project: Project, params: Params, minutes: float, recipe: int) -> None:
    """`recipe` is the version of the stage."""
    deadline, teacher = time.monotonic() + 60 * minutes, ModelCard.of(project.selected)
    # It trains in a project of its own, which stays for a run that resumes.
    name = f"{sha256(project.selected / CARD)[:16]}-{minutes:g}-{recipe}"
    own = Project(project.student_run / name, home=project.root)
    survey = Survey.of(corpus(project, params))
    params = student_params(params, survey, teacher)
    if not own.tokenized.exists():
        remove(project.student_run)
        with atomic_folder(own.tokenized) as folder:
            prepare(project, params, folder)
    job = _planned(own, params, survey, deadline)
    launcher.train(own, job)
    with atomic_folder(project.student) as folder:
        job.export(folder, checkpoints_in(job.checkpoints)[-1].arrays(WEIGHTS), params.decode)
        ModelCard.of(folder).model_copy(update={"memory": teacher.memory}).save(folder / CARD)
        sources, references = dev_texts(own.tokenized, MEASURED_PAIRS)
        tune(folder, sources, references, params.score.tokenize, params.cluster.device)
        figures = StudentFigures(
            teacher=identity(project.selected), trials=_trials(project, params, folder, sources, references)
        )
        figures.save(folder / FIGURES)
    remove(project.student_run)
    say(f"{figures} `nmt translate --fast` uses it.")


def _planned(own: Project, params: Params, survey: Survey, deadline: float) -> Job:
    """As many steps as fit, by the time that a few of them take."""
    job = Job.of(own, params)
    job.cluster = job.cluster.model_copy(update={"overlap": False})
    if (earlier := job.checkpoints / runs.JOB).exists():
        planned = runs.read_job(earlier)
        return job.model_copy(update={"train": planned.train, "model": planned.model})
    start, token = time_steps(own, job)
    tokens = (TRAINING_SHARE * (deadline - time.monotonic()) - start) / token
    batch = batch_for(tokens, job.train.batch_tokens)
    schedule = schedule_for(max(FEWEST_STEPS, int(tokens / batch)))
    train = job.train.model_copy(update={"batch_tokens": batch, **schedule})
    return job.model_copy(update={"train": train, "model": job.model.model_copy(update=dropout_for(survey, train))})


def _trials(
    project: Project, params: Params, student: Path, sources: list[str], references: list[str]
) -> list[SpeedAndBleu]:
    metric, trials = bleu_metric(params.data.target_lang, params.score.tokenize), []
    for name, folder, beam in (
        ("the student", student, None),
        ("its teacher", project.selected, None),
        (f"its teacher at beam {WIDE_BEAM}", project.selected, WIDE_BEAM),
    ):
        engine = Engine.load(folder, params.cluster.device, beam_size=beam, with_memory=False)
        engine.translate(sources[:10])
        started = time.perf_counter()
        hypotheses = engine.hypotheses(sources)
        speed = sum(len(source.split()) for source in sources) / (time.perf_counter() - started)
        trials.append(
            SpeedAndBleu(name=name, bleu=metric.corpus_score(hypotheses, [references]).score, words_per_second=speed)
        )
    return trials
