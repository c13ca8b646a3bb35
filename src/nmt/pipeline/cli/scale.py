"""Measure how training scales with workers, and project it to more machines and other networks.

It uses this project's tokenized data and `cluster` parameters, and changes no model.

examples:
  nmt scale
  nmt scale --workers 1,2,4 --models project,base --batch-tokens 4096
"""

import argparse

from nmt.engine.cli.options import add_direction
from nmt.pipeline.cluster import scaling
from nmt.pipeline.cluster.overhead import H100_PASSES, GpuStep, step_overhead
from nmt.pipeline.project.layout import Project
from nmt.pipeline.report.scaling import Study
from nmt.pipeline.training.job import Job
from nmt.system.progress import say
from nmt.system.storage import atomic_folder

STRATEGIES = ("horovod", "parameter-server")


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_direction(parser)
    parser.add_argument(
        "--workers",
        type=lambda text: [_positive(each) for each in text.split(",")],
        metavar="N,N",
        help="worker counts (default: 1, 2, 4 and so on, up to what `cluster` gives)",
    )
    parser.add_argument(
        "--models", metavar="NAME,NAME", help="of project, tiny, small, base and big (default: project and one more)"
    )
    parser.add_argument("--strategy", choices=STRATEGIES, help="measure only this one (default: both)")
    parser.add_argument(
        "--batch-tokens", type=_positive, metavar="N", help="for each worker (default: its share in training)"
    )
    parser.add_argument(
        "--steps", type=_positive, default=20, metavar="N", help="steps timed in each run (default: 20)"
    )


def run(arguments: argparse.Namespace) -> None:

    project, names = Project().only(arguments.direction), arguments.models.split(",") if arguments.models else []
    measured, share = scaling.measure_all(
        project, project.params(), names, arguments.workers, arguments.strategy, arguments.batch_tokens, arguments.steps
    )
    study = Study(measured=measured, projected=scaling.projections(measured))
    if ranks := max((each.workers for each in measured if each.is_synchronous), default=0):
        say("Measuring the overhead of a step.")
        job = Job.of(project, project.params()).model_copy(update={"checkpoints": project.runs / "scale"})
        overhead = step_overhead(project, job, ranks)
        study.on_gpus = [GpuStep.of(preset, overhead) for preset in H100_PASSES]
    with atomic_folder(project.scale) as folder:
        study.save(folder / "scale.json")
        study.plot(folder / "scale.png")
    print(
        f"\n{study.text()}\n\nEach worker had {share:,} target tokens a step. The plot and the figures are in "
        f"{project.scale}."
    )
