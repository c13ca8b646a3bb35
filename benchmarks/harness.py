"""What the benchmarks share: projects, peers in environments of their own, and measured commands."""

import argparse
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import psutil

from nmt.engine.formats.reading import read_file
from nmt.engine.metrics.scoring import bleu_metric
from nmt.pipeline.corpus.tokens import SIDES
from nmt.pipeline.project.creation import create_project
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.editing import edited
from nmt.pipeline.project.params.rendering import render
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.presets import load_preset
from nmt.pipeline.telemetry.curves import points
from nmt.pipeline.telemetry.records import StepRecord
from nmt.pipeline.training.checkpoints import checkpoints_in
from nmt.system import machine
from nmt.system.processes import child_environment
from nmt.system.storage import read_lines, write_lines
from nmt.tasks.graph import new_graph

CHECKOUT = Path(__file__).resolve().parents[1]
WORK = CHECKOUT / "benchmarks" / "work"
CORPORA = Path(os.environ.get("NMT_CORPORA", CHECKOUT.parent / "shared" / "data"))
ROUNDS = 3
T = TypeVar("T")


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_bytes: int
    """The most resident memory of the command and all its children together."""
    output: str


def measure(*command: str | Path, cwd: Path, env: dict[str, str] | None = None) -> Measured:
    WORK.mkdir(exist_ok=True)
    log = WORK / f"command-{os.getpid()}.log"
    environment = child_environment() | {"NMT_MIRROR": str(CORPORA)} | (env or {})
    with log.open("w") as output:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), cwd=cwd, env=environment, stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
                process.wait(0.2)
        seconds = time.perf_counter() - started
    if process.wait():
        sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read_text()[-3000:]}")
    return Measured(seconds, peak, log.read_text())


def make_project(name: str, preset: str, **changes: dict[str, Any]) -> Path:
    """A new project from a preset, with changes to its sections."""
    sections = load_preset(preset)[0].model_dump()
    params = Params(**sections | {section: sections[section] | changed for section, changed in changes.items()})
    shutil.rmtree(WORK / name, ignore_errors=True)
    create_project(
        WORK / name, render(params, f"A benchmark, from the preset {preset}."), new_graph({Project(): params})
    )
    return WORK / name


def change(project: Path, changes: dict[str, Any]) -> None:
    (project / "params.yaml").write_text(edited((project / "params.yaml").read_text(), changes))


def init_project(name: str, *options: str | Path) -> tuple[Path, str]:
    """A new project as `nmt init` makes it, and what that printed."""
    shutil.rmtree(WORK / name, ignore_errors=True)
    return WORK / name, measure("nmt", "init", WORK / name, *options, cwd=CHECKOUT).output


def tokenize_for_timing(root: Path) -> None:
    """Only the training steps are timed, so the closing evaluation gets a single sentence to translate."""
    measure("dvc", "repro", "tokenize", cwd=root)
    for side in SIDES:
        (Project(root).tokenized / f"dev.{side}.txt").write_text("A\n")
        os.truncate(Project(root).tokenized / f"dev.{side}.lengths", 2)


def train_anew(root: Path, *launcher: str) -> tuple[Measured, list[StepRecord]]:
    """Run the stage `train` from its first step. `launcher` is a command to run it under."""
    shutil.rmtree(Project(root).runs, ignore_errors=True)
    run = measure(*launcher, "nmt", "stage", "train", cwd=root)
    return run, checkpoints_in(Project(root).checkpoints)[-1].history()


def median_rate(steps: list[StepRecord], stretch: int) -> float:
    """Target tokens a second, over equal stretches of steps, so that one in which a new shape compiled drops out."""
    return statistics.median(point.target_tokens_per_second for point in points(steps, stretch))


def in_turn(contestants: dict[str, Callable[[], T]]) -> dict[str, list[T]]:
    """Each one's result in each round. They alternate, so that a drift in the machine's speed meets them all."""
    rounds = [{name: run() for name, run in contestants.items()} for _ in range(ROUNDS)]
    return {name: [each[name] for each in rounds] for name in contestants}


def spread(values: Iterable[float], form: str) -> str:
    """The median, with the least and the most."""
    ordered = sorted(values)
    return f"{statistics.median(ordered):{form}} ({ordered[0]:{form}} to {ordered[-1]:{form}})"


def each_on_one_core(work: Callable[[str], T], names: list[str]) -> Iterator[T]:
    """Side by side, each in a process that has one core to itself."""
    context = multiprocessing.get_context("spawn")
    free = context.Queue()
    for core in machine.cores():
        free.put(core)
    with ProcessPoolExecutor(len(machine.cores()), context, _take_core, (free,)) as pool:
        yield from pool.map(work, names)


def _take_core(free: Any) -> None:
    core = free.get()
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, [core])


def pairs_in(path: Path) -> list[tuple[str, str]]:
    return [
        pair for chunk in read_file(path, ("en", "de")) for pair in zip(chunk["source"], chunk["target"], strict=True)
    ]


def aligned(stem: str, ending: str = "") -> list[str]:
    return [str(CORPORA / f"{stem}.{language}{ending}") for language in ("en", "de")]


def aligned_pairs(stem: str) -> list[tuple[str, str]]:
    return list(zip(*(read_lines(Path(path)) for path in aligned(stem)), strict=True))


def write_aligned(stem: Path, pairs: list[tuple[str, str]]) -> list[Path]:
    files = [Path(f"{stem}.{language}") for language in ("en", "de")]
    for path, side in zip(files, zip(*pairs, strict=True), strict=True):
        write_lines(path, list(side))
    return files


def bleu(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    return float(bleu_metric("de").corpus_score(hypotheses, [references]).score)


def peer_environment(name: str, *installs: list[str]) -> Path:
    """The `bin` folder of an environment made by one `uv pip install` for each of `installs`."""
    folder, uv = WORK / "peers" / name, CHECKOUT / ".tools/bin/uv"
    if not (folder / "installed").exists():
        environment = {"UV_SYSTEM_CERTS": "1"} | os.environ
        subprocess.run([uv, "venv", "-q", "--clear", "--python", sys.executable, folder], check=True, env=environment)
        for arguments in installs:
            command = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", folder, *arguments]
            subprocess.run(command, check=True, env=environment)
        (folder / "installed").touch()
    return folder / "bin"


def real_pool() -> dict[str, Any]:
    """The `data` section for all real training text at hand, with newstest2013 and newstest2014 held out."""
    news = [aligned(f"newstest/newstest{year}") for year in (*range(2009, 2013), *range(2015, 2019))]
    return {
        "train": [
            str(CORPORA / "tatoeba/deu-eng.zip"),
            aligned("europarl/europarl-20k"),
            aligned("multi30k/train", ".gz"),
            *news,
        ],
        "dev": [aligned("newstest/newstest2013")],
        "test": [aligned("newstest/newstest2014")],
    }


def hardware() -> str:
    features = [flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if flag in machine.cpu_flags()]
    return f"{machine.cpu_name()}, {machine.core_count()} cores ({', '.join(features)})"


def run_parts(parts: dict[str, Callable[[], None]], description: str | None) -> None:
    """Those that the command line names, each under its name."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"of {', '.join(parts)}; by default all")
    print(hardware())
    for name in parser.parse_args().parts:
        print(f"\n{name}", flush=True)
        parts[name]()
