"""What a run shows while it trains: the progress bar, the log and TensorBoard's events."""

import hashlib
import shutil
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from nmt.pipeline.project.layout import Project
from nmt.pipeline.telemetry.curves import STEPS_PER_POINT, Point, points
from nmt.pipeline.telemetry.records import Evaluation, StepRecord
from nmt.system.progress import Progress, say
from nmt.system.storage import remove

LOG = "train.log"
STEPS = "steps.float32"
EARLIER_RUNS = 10


def logged_steps(folder: Path) -> list[StepRecord]:
    """Every step of the last attempt and those before it, also the ones that no checkpoint holds yet."""
    numbers = np.fromfile(folder / STEPS, np.float32) if (folder / STEPS).exists() else np.zeros(0)
    width = len(StepRecord._fields)
    return [StepRecord(*row) for row in numbers[: len(numbers) // width * width].reshape(-1, width).tolist()]


class Log:
    """Lines for the terminal and for reports/train.log. The run's folder keeps them across restarts."""

    def __init__(self, kept: Path, shown: Path) -> None:
        self._paths = kept, shown
        shown.parent.mkdir(parents=True, exist_ok=True)
        remove(shown)
        shown.write_bytes(kept.read_bytes() if kept.exists() else b"")

    def write(self, message: str) -> None:
        for path in self._paths:
            # A full disk is reported by the checkpoint that fails, not by a line of the log.
            with suppress(OSError), path.open("a", encoding="utf-8") as file:
                file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}\n")

    def say(self, message: str) -> None:
        self.write(message)
        with suppress(OSError):  # the terminal may have gone with the parent
            say(message)


def _beside_earlier_runs(project: Project, run: str) -> Path:
    """Start TensorBoard's folder anew, with the other runs' curves. Returns where this run's are kept for later."""
    mark = hashlib.sha256(run.encode()).hexdigest()[:6]
    others = [each for each in sorted(project.earlier_curves.glob("*")) if not each.name.endswith(mark)][-EARLIER_RUNS:]
    for each in set(project.earlier_curves.glob("*")) - set(others):
        remove(each)
    remove(project.tensorboard)
    project.tensorboard.mkdir(parents=True)
    for each in others:
        shutil.copytree(each, project.tensorboard / each.name)
    return project.earlier_curves / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{mark}"


class Journal:
    """Curves are written anew from the checkpoint at every start, so they have no gap and no repeat."""

    def __init__(
        self,
        log: Log,
        folder: Path,
        project: Project,
        max_steps: int,
        history: list[StepRecord],
        evaluations: list[Evaluation],
    ) -> None:
        self._log, self._max_steps = log, max_steps
        self._steps = (folder / STEPS).open("wb", buffering=0)
        self._keep(history)
        self._path = project.tensorboard / f"events.out.tfevents.{int(time.time())}.nmt"
        self._copy = _beside_earlier_runs(project, folder.name)
        self._events = RecordWriter(self._path.open("wb", buffering=0))
        self._events.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
        for point in points(history):
            if point.step % STEPS_PER_POINT == 0 or point.step == max_steps:
                self._plot_point(point)
        for evaluation in evaluations:
            self._plot_evaluation(evaluation)
        self._recent = deque(history, maxlen=STEPS_PER_POINT)
        self._progress = Progress("train", max_steps, "steps", len(history))

    def step(self, step: int, record: StepRecord) -> None:
        # Rounded as a checkpoint stores it, so that a resumed run draws the same curves.
        record = StepRecord(*np.array(record, np.float32).tolist())
        self._keep([record])
        self._recent.append(record)
        point = Point.of(step, list(self._recent)[-(step % STEPS_PER_POINT) :])
        recent = Point.of(step, list(self._recent))
        note = f"loss {recent.loss:.3f}, {recent.target_tokens_per_second:,.0f} tokens/s"
        with suppress(OSError):
            self._progress.advance(1, note)
        if step % STEPS_PER_POINT == 0 or step == self._max_steps:
            self._plot_point(point)
            self._log.write(f"step {step}: {note}, learning rate {record.learning_rate:.3g}")

    def evaluation(self, evaluation: Evaluation, best: bool) -> None:
        self._plot_evaluation(evaluation)
        self._log.say(
            f"step {evaluation.step}: dev loss {evaluation.dev_loss:.3f}, dev BLEU {evaluation.dev_bleu:.2f}"
            + "".join(f", {bleu:.2f} on {name}" for name, bleu in evaluation.by_set.items())
            + (" (best so far)" if best else "")
        )

    def close(self) -> None:
        self._progress.__exit__()
        self._events.close()
        self._steps.close()
        with suppress(OSError):
            self._copy.mkdir(parents=True)
            shutil.copy(self._path, self._copy)

    def _keep(self, records: list[StepRecord]) -> None:
        with suppress(OSError):
            self._steps.write(np.array(records, np.float32).tobytes())

    def _plot_point(self, point: Point) -> None:
        self._plot(point.step, "train", {name: value for name, value in vars(point).items() if name != "step"})

    def _plot_evaluation(self, evaluation: Evaluation) -> None:
        self._plot(evaluation.step, "dev", {"loss": evaluation.dev_loss, "bleu": evaluation.dev_bleu})
        self._plot(evaluation.step, "dev", {f"bleu/{name}": bleu for name, bleu in evaluation.by_set.items()})
        self._plot(evaluation.step, "train", {"sample_loss": evaluation.train_loss})

    def _plot(self, step: int, group: str, values: dict[str, float]) -> None:
        scalars = [Summary.Value(tag=f"{group}/{name}", simple_value=value) for name, value in values.items()]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=scalars))
        with suppress(OSError):
            self._events.write(event.SerializeToString())
