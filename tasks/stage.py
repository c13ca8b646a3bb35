"""The Prefect task that brings one stage of dvc.yaml up to date."""

import os
import signal
import subprocess
import sys
from collections import deque
from contextlib import suppress

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Failed

from nmt.processes import child_environment

SECONDS_TO_SAVE = 25  # Prefect kills a cancelled flow after 30


@task(cache_policy=NO_CACHE)  # DVC's cache decides what is up to date
def run_stage(name: str) -> State[None] | None:
    """A stage that fails is returned as a state: raised, its message would drown in Prefect's tracebacks."""
    logger = get_run_logger()
    last_lines: deque[str] = deque(maxlen=20)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "dvc", "repro", "--single-item", name],
        env=child_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as dvc:
        assert dvc.stdout
        try:
            for line in filter(None, map(str.rstrip, dvc.stdout)):
                logger.info("%s", line)
                last_lines.append(line)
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
    return Failed(message=f"The stage {name} failed: {(own or last_lines or ['no output'])[-1]}")
