"""The Prefect task that brings one stage of dvc.yaml up to date."""

import json
import os
import re
import signal
import subprocess
import tempfile
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Completed

from nmt.system.errors import FAILURE_FILE, NmtError, TransientError
from nmt.system.processes import DVC, child_environment
from nmt.system.progress import say
from nmt.versions.workspace import Workspace

SECONDS_TO_SAVE = 25  # Prefect kills a cancelled flow after 30
_DVC_HINT = re.compile(
    r"To track the changes|To enable auto staging|Use `dvc push`|\w+ lock file|\s+(git add|dvc config) "
)


def is_transient(task: object, run: object, state: State[Any]) -> bool:
    return isinstance(state.result(raise_on_failure=False), TransientError)


def retrying(pauses: Sequence[float]) -> dict[str, Any]:
    """The options with which Prefect tries a task again after a failure that may pass."""
    return {"retries": len(pauses), "retry_delay_seconds": list(pauses) or None, "retry_condition_fn": is_transient}


@task(cache_policy=NO_CACHE)  # DVC's cache decides what is up to date
def run_stage(name: str, workspace: Workspace | None = None, force: bool = False, echo: bool = False) -> State[None]:
    """Bring one stage up to date, in the current project or in a private workspace."""
    with tempfile.TemporaryDirectory() as scratch:
        failure = Path(scratch, "failure.json")
        arguments = ["--force"] if force else []
        status, outcome, last_lines = _repro([*arguments, "--single-item", name], workspace, failure, echo)
        if status:  # a user's own stage leaves only its output
            known = json.loads(failure.read_text()) if failure.exists() else {"message": "\n".join(last_lines)}
            error = TransientError if known.get("status") == TransientError.STATUS else NmtError
            raise error(f"The stage {name} failed: {known['message']}")
    return Completed(name=outcome)


def _repro(arguments: list[str], workspace: Workspace | None, failure: Path, echo: bool) -> tuple[int, str, deque[str]]:
    logger, outcome = get_run_logger(), "Skipped"
    last_lines: deque[str] = deque(maxlen=10)
    with subprocess.Popen(
        [*DVC, "repro", *arguments],
        cwd=workspace.project.root if workspace else None,
        env=child_environment() | (workspace.secrets if workspace else {}) | {FAILURE_FILE: str(failure)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
        pass_fds=[workspace.lock] if workspace else [],  # after a kill of the flow, the stage still has to save
    ) as dvc:
        assert dvc.stdout
        try:
            for line in map(str.rstrip, dvc.stdout):
                if line.startswith("Running stage '"):
                    outcome = "Completed"
                elif "' is cached - skipping run" in line:
                    outcome = "Restored"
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
    return dvc.returncode, outcome, last_lines
