"""Train in a folder of the run's own, and publish its checkpoints and curves when it has finished."""

import shutil

from nmt import layout
from nmt.params.schema import Params
from nmt.report.curves import write_curves
from nmt.storage import atomic_folder, link_or_copy
from nmt.tasks import VERSIONS
from nmt.training import launcher, runs
from nmt.training.checkpoints import checkpoints_in
from nmt.training.job import Job


def run(params: Params) -> None:
    job = Job(
        model=params.model,
        train=params.train,
        tokenize=params.score.tokenize,
        data=layout.TOKENIZED,
        checkpoints=layout.RUNS,
        cluster=params.cluster,
    )
    job.checkpoints = runs.run_folder(layout.RUNS, job, VERSIONS["train"])
    launcher.train(job)
    checkpoints = checkpoints_in(job.checkpoints)
    with atomic_folder(layout.CHECKPOINTS) as folder:
        for checkpoint in checkpoints:
            shutil.copytree(checkpoint.folder, folder / checkpoint.folder.name, copy_function=link_or_copy)
    write_curves(layout.CURVES, checkpoints[-1])
    runs.mark_finished(job.checkpoints)
