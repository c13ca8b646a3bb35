"""The folder in which a run trains until it is finished.

It is named by a fingerprint of all that decides the weights, so changed data or parameters never meet
a stale checkpoint. It lies outside DVC's outputs, which DVC deletes before it runs a stage.
"""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nmt.pipeline.corpus.tokens import FINAL_REPEATS
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params, Train
from nmt.pipeline.telemetry.usage import USAGE, usage_in
from nmt.pipeline.training.checkpoints import STATE, Checkpoint, State, checkpoints_in, newest_whole
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.schedule import decay, learning_rate, steps_before_the_finish
from nmt.system.errors import NmtError
from nmt.system.storage import (
    PARTIAL,
    DamagedError,
    atomic_folder,
    atomic_path,
    link_or_copy,
    remove,
    sha256,
    write_text,
)

FINISHED = "finished"
JOB = "job.json"
FAMILY = "run-family"
# A run goes on when these change. Like the number of ranks, pass_tokens changes only rounding and dropout's masks.
FREE = {"max_steps", "patience", "pass_tokens", "keep_checkpoints", "checkpoint_every", "dev_pairs"}
# It also goes on when these change, from the last checkpoint up to which they give the same steps.
SCHEDULE = {"learning_rate", "schedule", "warmup_steps", "decay_share", "final_share"}
PUBLISHED = "published"  # has the name and the last state of the run in models/checkpoints


def data_fingerprint(data: Path) -> str:
    listing = "".join(f"{sha256(path)} {path.name}\n" for path in sorted(data.iterdir()))
    return hashlib.sha256(listing.encode()).hexdigest()


def run_folder(root: Path, job: Job, stage_version: int) -> Path:
    """Runs on the same data share the part of the name before the first dash."""
    data = digest(str(stage_version), data_fingerprint(job.data), "auto")
    settings = digest(job.model.model_dump_json(), job.train.model_dump_json(exclude=FREE))
    return root / f"{data}-{settings}-{job.train.max_steps}-{job.train.patience or 0}"


def data_of(name: str) -> str:
    return name.partition("-")[0]


def _differences(state: State, job: Job, but: set[str]) -> list[str]:
    """The settings that the job has otherwise."""
    return [
        f"{section}.{key}"
        for section, old, new in (("model", state.model, job.model), ("train", state.train, job.train))
        for key, value in new
        if key not in but and value != getattr(old, key)
    ]


def digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def read_job(path: Path) -> Job:
    """Without `cluster`, which says only where it ran."""
    return Job.model_validate(json.loads(path.read_bytes()) | {"cluster": {}})


def unfinished_job(root: Path, stage_version: int) -> Job | None:
    """The job that was started last, if it has not finished and its data is still in place."""
    with suppress(ValueError, OSError):
        newest = max(root.glob(f"*/{JOB}"), key=lambda path: path.stat().st_mtime)
        job = read_job(newest)
        if not (newest.parent / FINISHED).exists() and data_of(run_folder(root, job, stage_version).name) == data_of(
            newest.parent.name
        ):
            return job
    return None


def checkpoint_to_resume(folder: Path, warn: Callable[[str], None]) -> Checkpoint | None:
    """Clear away what a kill left half written, and set damaged checkpoints aside."""

    def set_damaged_aside(checkpoint: Checkpoint, error: DamagedError) -> None:
        warn(f"Warning: {error} Going back to the checkpoint before it.")
        aside = folder / f"{checkpoint.folder.name}.damaged"
        remove(aside)
        checkpoint.folder.rename(aside)

    for leftover in folder.glob(f".*{PARTIAL}"):
        remove(leftover)
    return newest_whole(folder, set_damaged_aside)


def _link(checkpoints: list[Checkpoint], folder: Path) -> None:
    for checkpoint in checkpoints:
        shutil.copytree(checkpoint.folder, folder / checkpoint.folder.name, copy_function=link_or_copy)


def publish(folder: Path, published: Path) -> None:
    """Also removes the runs that finished before: DVC's cache has their results. Unfinished ones stay."""
    with atomic_folder(published) as scratch:
        _link(checkpoints_in(folder), scratch)
        (scratch / FAMILY).write_text(folder.name)
    for mark in folder.parent.glob(f"*/{FINISHED}"):
        if mark.parent != folder:
            remove(mark.parent)
    (folder / FINISHED).touch()


def set_aside(project: Project, params: Params, may_rerun: bool) -> None:
    """Before DVC deletes the published checkpoints, keep them for a run that may go on from them.

    `may_rerun` says that DVC has another reason to run the stage, such as the new name that a second direction brings.
    """
    with suppress(NmtError, FileNotFoundError, IndexError):
        checkpoints, name = checkpoints_in(project.checkpoints), (project.checkpoints / FAMILY).read_text()
        state = checkpoints[-1].state()
        state.save(project.runs / PUBLISHED / STATE)
        write_text(project.runs / PUBLISHED / FAMILY, name)
        has_changed = (state.train, state.tokenize) != (params.train, params.score.tokenize)
        if name.replace("-", "").isalnum() and (may_rerun or has_changed):
            with atomic_folder(project.runs / f"{name}-published") as scratch:
                _link(checkpoints, scratch)
                if project.usage.exists():
                    shutil.copyfile(project.usage, scratch / USAGE)
                (scratch / FINISHED).touch()


def adopt_earlier_run(job: Job) -> None:
    """Take over the checkpoints of a run that differed only in what is `FREE`, if it got further."""
    folder = job.checkpoints
    own = max((each.step for each in checkpoints_in(folder)), default=0)
    relatives = folder.parent.glob(f"{data_of(folder.name)}-*")
    usable = [
        [each for each in checkpoints_in(other) if each.step > own and _continues(each, job)] for other in relatives
    ]
    adopted = max(usable, key=lambda found: found[-1].step if found else 0, default=[])
    if adopted and not (folder / USAGE).exists():
        usage_in(adopted[0].folder.parent).save(folder / USAGE)
    for checkpoint in adopted:
        with atomic_path(folder / checkpoint.folder.name) as scratch:
            shutil.copytree(checkpoint.folder, scratch, copy_function=link_or_copy)


def _continues(checkpoint: Checkpoint, job: Job) -> bool:
    """Whether the job would have come through this checkpoint."""
    try:
        state, train = checkpoint.state(), job.train
    except NmtError:
        return False
    earlier = (
        State(model=state.model, train=train, evaluations=state.evaluations[:count], rescaled_at=state.rescaled_at)
        for count in range(len(state.evaluations))
    )
    return (
        not _differences(state, job, FREE | SCHEDULE)
        and (state.step < train.max_steps or (state.step == train.max_steps and state.is_evaluated))
        and not any(each.stopped_early() for each in earlier)
        and not _parting(state, job)
    )


def _parting(state: State, job: Job) -> int:
    """The first of the checkpoint's steps that the job would take otherwise, or 0."""
    has_finish = (job.data / FINAL_REPEATS).exists()

    def course(train: Train, step: int) -> tuple[float, ...]:
        guiding = decay(train, step) if job.model.guided_alignment else 0
        return learning_rate(train, step), guiding, has_finish and step > steps_before_the_finish(train)

    return next((step for step in range(1, state.step + 1) if course(job.train, step) != course(state.train, step)), 0)


def why_anew(job: Job) -> str | None:
    """Why the job cannot go on from the run before it. None if there was none."""
    root = job.checkpoints.parent
    states = [*root.glob(f"*-*/step-*[0-9]/{STATE}"), *root.glob(f"{PUBLISHED}/{STATE}")]
    try:
        newest = max(states, key=lambda path: (path.parent.name != PUBLISHED, path.stat().st_mtime))
        if newest.parent.name != PUBLISHED:  # adopted checkpoints all have about the same time
            newest = checkpoints_in(newest.parents[1])[-1].folder / STATE
        state, folder = State.load(newest), newest.parent
        name = (folder / FAMILY).read_text() if folder.name == PUBLISHED else folder.parent.name
    except (ValueError, IndexError, OSError, NmtError):
        return None
    parting = _parting(state, job)
    if changed := _differences(state, job, FREE | SCHEDULE):
        cause = f"{', '.join(changed)} changed"
    elif data_of(name) != data_of(job.checkpoints.name):
        cause = "the training data or its subwords changed"
    elif parting:
        changed = _differences(state, job, FREE - {"max_steps"})
        cause = f"with the new {' and '.join(changed)}, the schedule differs from step {parting:,} on"
    elif job.train.max_steps < state.step or job.train.patience != state.train.patience:
        cause = "with the new train.max_steps or train.patience, the run ends before any checkpoint that was kept"
    else:
        cause = "its checkpoints are gone"
    return f"Training starts from step 0, and not from the last run's step {state.step:,}: {cause}."
