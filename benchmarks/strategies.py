"""Horovod against the parameter server on Multi30k, also with one slow worker.

The rate is constant after its warm-up, so that every point of a run's curve stands for a run of that length.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from harness import change, hardware, make_project, measure, train_anew

from nmt.pipeline.project.layout import Project
from nmt.pipeline.training.checkpoints import checkpoints_in

STEPS = 300
SLOW_SHARE = 1 / 3
PERIOD_SECONDS = 0.03


def slow_down(finished: threading.Event) -> None:
    """Let this benchmark's second worker run for only a third of the time."""
    while not finished.wait(0.5):
        with suppress(psutil.Error):
            for child in psutil.Process().children(recursive=True):
                logs = {Path(file.path).name for file in child.open_files()}
                if "nmt.pipeline.training.rank" in child.cmdline() and logs & {"rank-1.log", "worker-1.log"}:
                    while not finished.is_set():
                        child.suspend()
                        time.sleep(PERIOD_SECONDS * (1 - SLOW_SHARE))
                        child.resume()
                        time.sleep(PERIOD_SECONDS * SLOW_SHARE)


def curve(project: Path, strategy: str, slow: bool) -> tuple[list[float], list[float], float]:
    """At each checkpoint the seconds spent in steps and the dev loss; and the mean staleness."""
    change(project, {"train.strategy": strategy})
    finished = threading.Event()
    if slow:
        threading.Thread(target=slow_down, args=(finished,), daemon=True).start()
    _, history = train_anew(project)
    finished.set()
    points = checkpoints_in(Project(project).checkpoints)[-1].state().evaluations
    seconds = [record.seconds for record in history]
    seconds[:5] = [np.mean(seconds[5:])] * 5  # they compile
    clock = [sum(seconds[: point.step]) for point in points]
    return clock, [point.dev_loss for point in points], float(np.mean([record.staleness for record in history]))


if __name__ == "__main__":
    settings = {"max_steps": STEPS, "checkpoint_every": 50, "decay_share": 1e-6, "warmup_steps": 50}
    project = make_project("strategies", "multi30k", train=settings, cluster={"workers": 2})
    measure("dvc", "repro", "tokenize", cwd=project)
    print(hardware())
    for slow in (False, True):
        curves = {strategy: curve(project, strategy, slow) for strategy in ("horovod", "parameter-server")}
        shared = min(clock[-1] for clock, _, _ in curves.values())
        print(f"\n{'One slow worker' if slow else 'Equal workers'}: dev loss at {STEPS} steps and at {shared:.0f} s")
        for strategy, (clock, losses, staleness) in curves.items():
            print(
                f"  {strategy:<17} {losses[-1]:.3f}  {np.interp(shared, clock, losses):.3f}  "
                f"{STEPS / clock[-1]:.2f} updates/s, mean staleness {staleness:.2f}",
                flush=True,
            )
