"""The Prefect task that brings one stage of dvc.yaml up to date."""

import os
import re
import signal
import subprocess
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Failed

from nmt import layout
from nmt.errors import PassingError
from nmt.processes import child_environment
from nmt.progress import say

SECONDS_TO_SAVE = 25  # Prefect kills a cancelled flow after 30
_DVC_HINT = re.compile(
    r"To track the changes|To enable auto staging|Use `dvc push`|\w+ lock file|\s+(git add|dvc config) "
)


@task(cache_policy=NO_CACHE)  # DVC's cache decides what is up to date
def run_stage(
    name: str, root: Path = Path(), lock: int | None = None, force: bool = False, echo: bool = False
) -> State[None] | None:
    """A stage that fails is returned as a state: raised, its message would drown in Prefect's tracebacks."""
    logger = get_run_logger()
    last_lines: deque[str] = deque(maxlen=20)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "dvc", "repro", *["--force"] * force, "--single-item", name],
        cwd=root,
        env=child_environment() | {layout.PROJECT: str(Path.cwd())},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
        pass_fds=[] if lock is None else [lock],  # after a kill of the flow, the stage still has to save
    ) as dvc:
        assert dvc.stdout
        try:
            for line in map(str.rstrip, dvc.stdout):
                if line and not _DVC_HINT.match(line):
                    logger.info("%s", line)
                    last_lines.append(line)
                    if echo:
                        say(f"  {line}")
        except BaseException:
            # Prefect cancels by raising in this thread, and would leave the stage running.
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(dvc.pid, signal.SIGTERM)
                dvc.communicate(timeout=SECONDS_TO_SAVE)
            with suppress(ProcessLookupError):
                os.killpg(dvc.pid, signal.SIGKILL)
            raise
    if not dvc.returncode:
        return None
    own = [line.removeprefix("nmt: ") for line in last_lines if line.startswith("nmt: ")]
    passing = any(line.endswith(f"exited with {PassingError.STATUS}") for line in last_lines)
    message = f"The stage {name} failed: {(own or last_lines or ['no output'])[-1]}"
    return Failed(name="Unavailable" if passing else "Failed", message=message)
