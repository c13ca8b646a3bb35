"""A metric of the user's: a command that prints a score for each line. Its scores are kept, segment by segment."""

import hashlib
import json
import math
import os
import shlex
import signal
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from nmt.engine.metrics.metric import BOOTSTRAP_SAMPLES, SEED, Metric, Segments
from nmt.engine.metrics.settings import PLACES, MetricCommand
from nmt.engine.text.normalize import tidy
from nmt.system.errors import NmtError
from nmt.system.processes import child_environment, shell_words
from nmt.system.progress import say
from nmt.system.secrets import redact_all
from nmt.system.storage import cached_sha256, write_lines
from nmt.system.units import counted

Line = tuple[str, ...]  # those of PLACES that the command takes


def mean(totals: np.ndarray) -> float:
    return float(totals[0] / totals[1])


def identity(settings: MetricCommand, root: Path) -> str:
    """It changes with the command, and with any file that the command names, such as its script."""
    paths = (root / word for word in shell_words(settings.command))
    files = [cached_sha256(path) for path in paths if os.path.isfile(path)]  # noqa: PTH113  (it never raises)
    return hashlib.sha256(json.dumps([redact_all(settings.command), files]).encode()).hexdigest()[:12]


class CommandMetric(Metric):
    def __init__(self, name: str, settings: MetricCommand, root: Path, store: Path | None) -> None:
        """The command runs in `root`. Without `store`, scores are kept only as long as this object."""
        self.label, self._settings, self._root, self._store = name, settings, root, store
        self._places = [place for place in PLACES if f"{{{place}}}" in settings.command]
        self._identity = identity(settings, root)
        self._known: dict[Line, float] = {}

    def statistics(self, segments: Segments) -> np.ndarray:
        self.prepare([segments])
        return np.array([(self._known[line], 1.0) for line in self._lines(segments)]).reshape(-1, 2)

    def value(self, totals: np.ndarray) -> float:
        return mean(totals)

    def signature(self) -> str:
        return f"command:{self._identity}|mean:lines|bs:{BOOTSTRAP_SAMPLES}|seed:{SEED}"

    def prepare(self, sets: Iterable[Segments]) -> None:
        lines = dict.fromkeys(line for each in sets for line in self._lines(each) if line not in self._known)
        if not lines:
            return
        if self._store:
            self._store.parent.mkdir(parents=True, exist_ok=True)
        keys = {line: hashlib.sha256(json.dumps([self._identity, line]).encode()).digest()[:16] for line in lines}
        with closing(sqlite3.connect(self._store or ":memory:", timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS scores_1 (key PRIMARY KEY, score)")
            for line, key in keys.items():
                if row := store.execute("SELECT score FROM scores_1 WHERE key = ?", [key]).fetchone():
                    self._known[line] = row[0]
            if missing := [line for line in lines if line not in self._known]:
                self._known.update(zip(missing, self._run(missing), strict=True))
                with store:
                    rows = ((keys[line], self._known[line]) for line in missing)
                    store.executemany("INSERT OR REPLACE INTO scores_1 VALUES (?, ?)", rows)

    def _lines(self, segments: Segments) -> list[Line]:
        sides = {"source": segments.sources, "hypothesis": segments.hypotheses, "reference": segments.references[0]}
        return list(zip(*(sides[place] for place in self._places), strict=True))

    def _run(self, lines: list[Line]) -> list[float]:
        say(f"Scoring {counted(len(lines), 'segment')} with {self.label}.")
        command = self._settings.command
        with tempfile.TemporaryDirectory() as scratch:
            for place, texts in zip(self._places, zip(*lines, strict=True), strict=True):
                write_lines(path := Path(scratch, place), list(map(tidy, texts)))
                command = command.replace(f"{{{place}}}", shlex.quote(str(path)))
            self._call(command, printed := Path(scratch, "scores"))
            answers = printed.read_text(errors="replace").strip().splitlines()
        if len(answers) != len(lines):
            raise self._fault(f"printed {counted(len(answers), 'line')} for {len(lines):,}. Print one score for each.")
        return [self._number(answer, line) for line, answer in enumerate(answers, 1)]

    def _call(self, command: str, output: Path) -> None:
        seconds = self._settings.timeout_seconds
        with output.open("wb") as file:
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=self._root,
                env=child_environment(),
                stdin=subprocess.DEVNULL,
                stdout=file,
                process_group=0,
            )
        try:
            if process.wait(seconds):
                raise self._fault(f"failed with status {process.returncode}. Its own message is above.")
        except subprocess.TimeoutExpired:
            raise self._fault(
                f"had not ended after {seconds:g} s. If it is only slow, raise its timeout_seconds."
            ) from None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _number(self, answer: str, line: int) -> float:
        with suppress(ValueError):
            if math.isfinite(number := float(answer)):
                return number
        raise self._fault(f"printed {answer[:60]!r} in line {line:,}. Print a finite number, and nothing else.")

    def _fault(self, what: str) -> NmtError:
        return NmtError(f"The metric {self.label} {what}")
