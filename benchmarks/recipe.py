"""The default recipe against that of an earlier commit, each as its own `nmt init` writes it.

The earlier one takes the steps that fill about 15 minutes on two cores, and today's takes those of a third. Both are
scored by a greedy search on dev. An earlier run that is there already is kept, so the time of each is its number of
steps times the median step of a short run, for which the two alternate. `few` lets both take 5,000 pairs of Multi30k.
"""

import gzip
import re
import shutil
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import CHECKOUT, CORPORA, WORK, aligned, change, in_turn, measure, run_parts, spread

from nmt.pipeline.evaluation.sets import SCORES, Results
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.presets.sizing import schedule_for
from nmt.pipeline.training.checkpoints import checkpoints_in

EARLIER = "9f404ac"
STAGES = ("download", "synthesize", "clean", "shuffle", "tokenize", "train")
TIMED_STEPS = 16
FEW_PAIRS = 5000


@dataclass(frozen=True)
class Run:
    name: str
    changes: dict[str, float]
    is_earlier: bool = False

    @property
    def root(self) -> Path:
        return WORK / self.name

    def nmt(self, *arguments: str | Path, cwd: Path) -> None:
        source = earlier_source() if self.is_earlier else CHECKOUT / "src"
        measure("python", "-m", "nmt", *arguments, cwd=cwd, env={"PYTHONPATH": str(source)})

    def dev_bleu(self, options: list[str | Path]) -> float:
        if not (self.is_earlier and self.root.exists()):
            shutil.rmtree(self.root, ignore_errors=True)
            length = f"-Strain.max_steps={self.changes['train.max_steps']}"
            self.nmt("init", self.root, "--source-lang", "en", length, *options, cwd=CHECKOUT)
            change(self.root, self.changes)
            for stage in STAGES:
                self.nmt("stage", stage, cwd=self.root)
        return max(map(float, re.findall(r"dev BLEU ([\d.]+)", (self.root / "reports/train.log").read_text())))

    def seconds(self) -> float:
        shutil.rmtree(short := WORK / "recipe-timed", ignore_errors=True)
        shutil.copytree(self.root, short, ignore=shutil.ignore_patterns("runs", "models"))
        change(short, {"train.max_steps": TIMED_STEPS, "train.dev_pairs": 1, "cluster.workers": "auto"})
        self.nmt("stage", "train", cwd=short)
        history = checkpoints_in(Project(short).checkpoints)[-1].history()
        return self.changes["train.max_steps"] * statistics.median(step.seconds for step in history)


def earlier_source() -> Path:
    if not (folder := WORK / "peers" / EARLIER).exists():
        subprocess.run(["git", "clone", "--quiet", CHECKOUT, folder], check=True)
        subprocess.run(["git", "checkout", "--quiet", EARLIER], cwd=folder, check=True)
    return folder / "src"


def today(name: str, steps: int, dropout: float) -> Run:
    schedule = {f"train.{key}": value for key, value in schedule_for(steps).items()}
    changes = {"train.checkpoint_every": steps, "train.batch_tokens": 2048, "model.dropout": dropout}
    return Run(f"recipe-{name}", schedule | changes)


def time_in_turn(contestants: dict[str, Callable[[], float]]) -> None:
    """The ratio is the second one's time over the first one's."""
    seconds = in_turn(contestants)
    ratios = (second / first for first, second in zip(*seconds.values(), strict=True))
    times = (f"{who}: {spread(each, '.0f')} s" for who, each in seconds.items())
    print(*times, f"ratio {spread(ratios, '.2f')}", sep="; ")


def compare(name: str, options: list[str | Path], earlier_steps: int, steps: int, dropout: float) -> Run:
    earlier = Run(f"recipe-{name}-before", {"train.max_steps": earlier_steps}, is_earlier=True)
    ours = today(name, steps, dropout)
    for run in (earlier, ours):
        print(f"{run.name}: dev BLEU {run.dev_bleu(options):.2f}", flush=True)
    time_in_turn({"earlier": earlier.seconds, "today": ours.seconds})
    history = checkpoints_in(Project(ours.root).checkpoints)[-1].history()
    print(f"today's own run, with the compiling of all its shapes: {sum(step.seconds for step in history):.0f} s")
    return ours


def libreoffice_options(language: str) -> list[str | Path]:
    folder = CORPORA / "libreoffice" / ("" if language == "de" else language)
    files = [f"--{split}={folder / f'{split}.tmx.xz'}" for split in ("train", "dev", "test")]
    return ["--target-lang", language, *files]


def libreoffice(language: str) -> None:
    ours = compare(language, libreoffice_options(language), 1200, 700, 0.0)
    for stage in ("select", "evaluate"):
        ours.nmt("stage", stage, cwd=ours.root)
    print(Results.load(Project(ours.root).evaluation / SCORES).robustness)


def multi30k(name: str, pairs: int | None, *schedule: float) -> None:
    files = [WORK / f"multi30k-{name}.{language}" for language in ("en", "de")]
    for whole, part in zip(aligned("multi30k/train", ".gz"), files, strict=True):
        part.write_bytes(b"".join(gzip.decompress(Path(whole).read_bytes()).splitlines(keepends=True)[:pairs]))
    compare(name, ["--target-lang", "de", "--train", *files, "--dev", *aligned("multi30k/val", ".gz")], *schedule)


PARTS = {
    "de": partial(libreoffice, "de"),
    "cs": partial(libreoffice, "cs"),
    "multi30k": partial(multi30k, "multi30k", None, 1500, 1450, 0.0),
    "few": partial(multi30k, "few", FEW_PAIRS, 2100, 1500, 0.2),
}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
