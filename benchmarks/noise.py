"""What noisy copies gain on text as people type it, and what they cost on clean text.

Each part trains on LibreOffice's German help twice, with the `augment` that `nmt init` writes and with none, for the
same number of steps on one core each. The last checkpoint translates greedily, with no memory. Scores are lower-cased.
"""

from functools import partial

from fine_tuning import LIBREOFFICE, MODEL
from harness import WORK, aligned_pairs, change, each_on_one_core, init_project, measure, pairs_in, run_parts

from nmt.engine.model.architecture import WEIGHTS
from nmt.engine.model.settings import Decode
from nmt.engine.translation.engine import Engine
from nmt.pipeline.evaluation.robustness import Robustness
from nmt.pipeline.project.layout import Project
from nmt.pipeline.training.checkpoints import checkpoints_in
from nmt.pipeline.training.job import Job

SIDES = {"noisy": {}, "clean": {"augment": {}}}


def scored(name: str, every: dict[str, int]) -> str:
    """Of each set in `every`, it takes one pair in so many."""
    project = Project(WORK / name)
    measure("dvc", "repro", "train", cwd=project.root)
    (folder := project.root / "last").mkdir()
    weights = checkpoints_in(project.checkpoints)[-1].arrays(WEIGHTS)
    Job.of(project, project.params()).export(folder, weights, Decode(beam_size=1, quantization="int8"))
    sets = {"dev": pairs_in(LIBREOFFICE / "dev.tmx.xz"), "news": aligned_pairs("newstest/newstest2013")}
    engine, lines = Engine.load(folder), []
    for label, step in every.items():
        found = Robustness.of(engine, sets[label][::step], "13a")
        shares = ", ".join(f"{variant} {share:.1%}" for variant, share in found.shares().items())
        lines.append(f"{name}, {found.pairs} pairs of {label}: {found.clean:.2f} when clean; {shares}")
    return "\n".join(lines)


def compare(part: str, steps: int, batch_tokens: int, every: dict[str, int], *options: str) -> None:
    corpora = [f"--{split}={LIBREOFFICE / f'{split}.tmx.xz'}" for split in ("train", "dev", "test")]
    settings = {"max_steps": steps, "checkpoint_every": steps, "batch_tokens": batch_tokens, "dev_pairs": 10}
    given = [f"-Strain.{key}={value}" for key, value in settings.items()]
    for side, changes in SIDES.items():
        root, _ = init_project(f"{part}-{side}", "--source-lang=en", "--target-lang=de", *corpora, *given, *options)
        change(root, changes)
    print(*each_on_one_core(partial(scored, every=every), [f"{part}-{side}" for side in SIDES]), sep="\n")


PARTS = {
    "scratch": partial(compare, "scratch", 2800, 2048, {"dev": 1}),
    "fine-tuned": partial(compare, "fine-tuned", 80, 1024, {"dev": 4, "news": 20}, f"--from={MODEL}"),
}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
