"""Train in a folder of the run's own, and publish its checkpoints and curves when it has finished."""

from nmt import layout
from nmt.params.schema import Params
from nmt.report.curves import write_curves
from nmt.tasks import VERSIONS
from nmt.training import launcher, runs
from nmt.training.checkpoints import checkpoints_in
from nmt.training.job import Job
from nmt.training.usage import usage_in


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
    write_curves(layout.CURVES, checkpoints_in(job.checkpoints)[-1])
    usage_in(job.checkpoints).save(layout.USAGE)
    runs.publish(job.checkpoints, layout.CHECKPOINTS)
