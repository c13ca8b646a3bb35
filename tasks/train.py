"""Train in a folder of the run's own, and publish its checkpoints and curves when it has finished."""

from nmt.cluster import launcher
from nmt.model.card import Skills
from nmt.project.layout import Project
from nmt.project.params.schema import Params
from nmt.tasks import VERSIONS
from nmt.telemetry.curves import write_curves
from nmt.telemetry.usage import usage_in
from nmt.training import runs
from nmt.training.checkpoints import checkpoints_in
from nmt.training.job import Job


def run(project: Project, params: Params) -> None:
    job = Job(
        model=params.model,
        train=params.train,
        tokenize=params.score.tokenize,
        data=project.tokenized,
        checkpoints=project.runs,
        skills=Skills.taught(params.engine),
        cluster=params.cluster,
    )
    job.checkpoints = runs.run_folder(project.runs, job, VERSIONS["train"])
    launcher.train(project, job)
    last = checkpoints_in(job.checkpoints)[-1]
    write_curves(project.curves, last.history(), last.state().evaluations)
    usage_in(job.checkpoints).save(project.usage)
    runs.publish(job.checkpoints, project.checkpoints)
