"""Measure how training scales with workers, and project it to more machines and other networks.

It uses this project's tokenized data and `cluster` parameters, and changes no model.

examples:
  nmt scale
  nmt scale --workers 1,2,4 --models project,base --batch-tokens 4096
"""

import argparse

from nmt import layout
from nmt.errors import NmtError

STRATEGIES = ("horovod", "parameter-server")
SIZES = {
    "tiny": {},
    "small": {"width": 256, "feed_forward": 1024},
    "base": {"encoder_layers": 6, "decoder_layers": 6, "width": 512, "feed_forward": 2048, "heads": 8},
    "big": {"encoder_layers": 6, "decoder_layers": 6, "width": 1024, "feed_forward": 4096, "heads": 16},
}


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=lambda text: [_positive(each) for each in text.split(",")],
        metavar="N,N",
        help="worker counts (default: 1, 2, 4 and so on, up to what `cluster` gives)",
    )
    parser.add_argument(
        "--models", metavar="NAME,NAME", help=f"of project, {', '.join(SIZES)} (default: project and one more)"
    )
    parser.add_argument("--strategy", choices=STRATEGIES, help="measure only this one (default: both)")
    parser.add_argument(
        "--batch-tokens", type=_positive, metavar="N", help="for each worker (default: its share in training)"
    )
    parser.add_argument(
        "--steps", type=_positive, default=20, metavar="N", help="steps timed in each run (default: 20)"
    )


def run(arguments: argparse.Namespace) -> None:
    from nmt.params.loading import load_params
    from nmt.params.schema import Model
    from nmt.report.scaling import Study
    from nmt.storage import MANIFEST, atomic_folder
    from nmt.training import scaling
    from nmt.training.job import Job
    from nmt.training.workers import has_horovod, rank_layout

    params = load_params()
    if not (layout.TOKENIZED / MANIFEST).exists():
        raise NmtError(f"{layout.TOKENIZED} is missing. Make it with: dvc repro tokenize")
    models = {"project": params.model} | {
        name: Model(**size, dropout=params.model.dropout) for name, size in SIZES.items()
    }
    names = (arguments.models or f"project,{'tiny' if params.model.width > 128 else 'small'}").split(",")
    if unknown := [name for name in names if name not in models]:
        raise NmtError(f"--models: there is no model {unknown[0]!r}. Choose from {', '.join(models)}.")
    most = sum(slots.ranks for slots in rank_layout(params.cluster, params.train))
    counts = arguments.workers or [most, *(2**power for power in range(most.bit_length()))]
    share = arguments.batch_tokens or max(1, params.train.batch_tokens // most)
    job = Job(
        model=params.model,
        train=params.train.model_copy(update={"batch_tokens": share}),
        cluster=params.cluster,
        tokenize=params.score.tokenize,
        data=layout.TOKENIZED,
        checkpoints=layout.RUNS / "scale",
    )
    measured = []
    for name in dict.fromkeys(names):
        for strategy in [arguments.strategy] if arguments.strategy else STRATEGIES:
            own = job.model_copy(
                update={"model": models[name], "train": job.train.model_copy(update={"strategy": strategy})}
            )
            alone = strategy == "horovod" and not has_horovod() and not arguments.strategy
            for slots, whole_host in scaling.layouts(own, [1] if alone else counts):
                measured.append(scaling.measure(name, own, slots, whole_host or alone, arguments.steps))
    study = Study(measured=measured, projected=scaling.project(measured))
    with atomic_folder(layout.SCALE) as folder:
        study.save(folder / "scale.json")
        study.plot(folder / "scale.png")
    print(
        f"\n{study.text()}\n\nEach worker had {share:,} target tokens a step. The plot and the figures are in "
        f"{layout.SCALE}."
    )
