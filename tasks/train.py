"""Train in a folder of the run's own, and publish its checkpoints and curves when it has finished."""

from typing import Any

from nmt.migrations.runs import rename_old_runs
from nmt.pipeline.cluster import launcher
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.telemetry.curves import write_curves
from nmt.pipeline.telemetry.usage import usage_in
from nmt.pipeline.training import runs
from nmt.pipeline.training.checkpoints import checkpoints_in
from nmt.pipeline.training.job import Job
from nmt.tasks import HERE, Stage


def run(project: Project, params: Params) -> None:
    job = Job.of(project, params)
    job.checkpoints = runs.run_folder(project.runs, job, STAGE.version)
    rename_old_runs(job, STAGE.version)
    launcher.train(project, job)
    last = checkpoints_in(job.checkpoints)[-1]
    write_curves(project.curves, last.history(), last.state().evaluations)
    usage_in(job.checkpoints).save(project.usage)
    runs.publish(job.checkpoints, project.checkpoints)


def _plot(title: str, curve: str, *columns: str) -> dict[str, Any]:
    return {title: {"x": "step", "y": {str(HERE.curves / f"{curve}.csv"): list(columns)}}}


STAGE = Stage(
    run,
    version=1,
    params=["model", "train", "score"],
    deps=[HERE.tokenized],
    outs=[HERE.checkpoints, HERE.curves, HERE.tensorboard, HERE.train_log, HERE.usage],
    is_timed=False,  # it keeps its own account, which spans its restarts
    plots=[
        _plot("Training loss", "train", "loss"),
        _plot("Learning rate", "train", "learning_rate"),
        _plot("Steps per second", "train", "steps_per_second"),
        _plot("Dev loss", "dev", "dev_loss", "train_loss"),
        _plot("Dev BLEU", "dev", "dev_bleu"),
    ],
)
