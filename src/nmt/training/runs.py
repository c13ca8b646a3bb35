"""The folder in which a run trains until it is finished.

It is named by a fingerprint of all that decides the weights, so changed data or parameters never meet
a stale checkpoint. It lies outside DVC's outputs, which DVC deletes before it runs a stage.
"""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nmt.project.params.schema import Train
from nmt.system.errors import NmtError
from nmt.system.storage import PARTIAL, DamagedError, atomic_folder, atomic_path, link_or_copy, remove, sha256
from nmt.telemetry.usage import USAGE, usage_in
from nmt.training.checkpoints import Checkpoint, State, checkpoints_in, newest_whole
from nmt.training.job import Job
from nmt.training.schedule import learning_rate

FINISHED = "finished"
JOB = "job.json"
FAMILY = "run-family"


def data_fingerprint(data: Path) -> str:
    listing = "".join(f"{sha256(path)} {path.name}\n" for path in sorted(data.iterdir()))
    return hashlib.sha256(listing.encode()).hexdigest()


def run_folder(root: Path, job: Job, stage_version: int) -> Path:
    """Runs that differ only in when they end share the part of the name before the first dash."""
    # Defaults are left out, so that a release with a new parameter keeps the fingerprint.
    # Like the number of ranks, pass_tokens changes only rounding and dropout's masks, and it hints a lack of memory.
    train = job.train.model_dump_json(
        exclude_defaults=True, exclude={"max_steps", "patience", "pass_tokens", "keep_checkpoints"}
    )
    parts = [
        str(stage_version),
        data_fingerprint(job.data),
        job.model.model_dump_json(exclude_defaults=True),
        train,
        job.tokenize,
    ]
    family = hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
    return root / f"{family}-{job.train.max_steps}-{job.train.patience or 0}"


def unfinished_job(root: Path, stage_version: int) -> Job | None:
    """The job that was started last, if it has not finished and its data is still in place."""
    with suppress(ValueError, OSError):
        newest = max(root.glob(f"*/{JOB}"), key=lambda path: path.stat().st_mtime)
        job = Job.model_validate_json(newest.read_bytes())
        if not (newest.parent / FINISHED).exists() and run_folder(root, job, stage_version) == newest.parent:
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
        (scratch / FAMILY).write_text(folder.name.partition("-")[0])
    for mark in folder.parent.glob(f"*/{FINISHED}"):
        if mark.parent != folder:
            remove(mark.parent)
    (folder / FINISHED).touch()


def set_aside(published: Path, usage: Path, root: Path, train: Train) -> None:
    """Before DVC deletes the published checkpoints, keep them for a run that only ends at another step."""
    with suppress(NmtError, FileNotFoundError, IndexError):
        checkpoints = checkpoints_in(published)
        ended = checkpoints[-1].state().train
        family = (published / FAMILY).read_text()
        if family.isalnum() and (ended.max_steps, ended.patience) != (train.max_steps, train.patience):
            with atomic_folder(root / f"{family}-published") as scratch:
                _link(checkpoints, scratch)
                if usage.exists():
                    shutil.copyfile(usage, scratch / USAGE)
                (scratch / FINISHED).touch()


def adopt_earlier_run(folder: Path, train: Train) -> None:
    """Take over the checkpoints of a run that differed only in when it ended, if it got further."""
    own = max((each.step for each in checkpoints_in(folder)), default=0)
    relatives = folder.parent.glob(f"{folder.name.partition('-')[0]}-*")
    usable = [
        [each for each in checkpoints_in(other) if each.step > own and _continues(each, train)] for other in relatives
    ]
    adopted = max(usable, key=lambda found: found[-1].step if found else 0, default=[])
    if adopted and not (folder / USAGE).exists():
        usage_in(adopted[0].folder.parent).save(folder / USAGE)
    for checkpoint in adopted:
        with atomic_path(folder / checkpoint.folder.name) as scratch:
            shutil.copytree(checkpoint.folder, scratch, copy_function=link_or_copy)


def _continues(checkpoint: Checkpoint, train: Train) -> bool:
    """Whether a run with `train` would have come through this checkpoint."""
    try:
        state = checkpoint.state()
    except NmtError:
        return False
    evaluated = bool(state.evaluations) and state.evaluations[-1].step == state.step
    earlier = (
        State(model=state.model, train=train, evaluations=state.evaluations[:count])
        for count in range(len(state.evaluations))
    )
    return (
        (state.step < train.max_steps or (state.step == train.max_steps and evaluated))
        and not any(each.stopped_early() for each in earlier)
        and all(learning_rate(train, step) == learning_rate(state.train, step) for step in range(1, state.step + 1))
    )
