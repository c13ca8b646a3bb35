"""Running stages of dvc.yaml in a DVC process of their own, and running directions side by side."""

import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import TypeVar

from nmt.pipeline.cluster.shares import Share, shares
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.versions.workspace import Workspace
from nmt.system.errors import FAILURE_FILE, NmtError, TransientError
from nmt.system.processes import DVC, child_environment, heed_ctrl_c

SECONDS_TO_SAVE = 25  # Prefect kills a cancelled flow after 30
_DVC_HINT = re.compile(
    r"To track the changes|To enable auto staging|Use `dvc push`|\w+ lock file|\s+(git add|dvc config) "
)
_running: set[int] = set()
_stopped = threading.Event()
T = TypeVar("T")


def repro(
    names: Sequence[str],
    log: Callable[[str], None],
    share: Share,
    workspace: Workspace | None = None,
    force: bool = False,
) -> str:
    """Bring these stages up to date, in this order. Returns Completed, Restored or Skipped, for the last that ran."""
    outcome, current = "Skipped", names[0]
    last_lines: deque[str] = deque(maxlen=10)
    options = ["--single-item", *(["--force"] if force else [])]
    environment = child_environment() | share.environment | (workspace.environment if workspace else {})
    with (
        tempfile.NamedTemporaryFile() as failure,
        subprocess.Popen(
            [*DVC, "--wait-for-lock", "repro", *options, "--", *names],
            cwd=workspace.project.root if workspace else None,
            env=environment | {FAILURE_FILE: failure.name},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            pass_fds=[workspace.lock] if workspace else [],  # after a kill of the flow, the stage still has to save
        ) as dvc,
    ):
        assert dvc.stdout
        _running.add(dvc.pid)
        try:
            if _stopped.is_set():
                raise NmtError("The run was stopped.")
            share.confine(dvc.pid)
            for line in map(str.rstrip, dvc.stdout):
                if started := re.match(r"Running stage '(.*)'", line):
                    outcome, current = "Completed", started[1]
                elif "' is cached - skipping run" in line:
                    outcome = "Restored"
                if line and not _DVC_HINT.match(line):
                    log(line)
                    last_lines.append(line)
        except BaseException:
            # Prefect cancels by raising in this thread, and would leave the stage running.
            _signal([dvc.pid], signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                dvc.communicate(timeout=SECONDS_TO_SAVE)
            _signal([dvc.pid], signal.SIGKILL)
            raise
        finally:
            _running.discard(dvc.pid)
        if dvc.wait():  # a user's own stage leaves only its output
            known = json.loads(Path(failure.name).read_text() or "{}")
            error = TransientError if known.get("status") == TransientError.STATUS else NmtError
            message = known.get("message") or "\n".join(last_lines)
            raise error(f"The stage {current} failed: {message}")
    return outcome


def _signal(groups: list[int], number: int) -> None:
    for group in groups:
        with suppress(ProcessLookupError):
            os.killpg(group, number)


def side_by_side(
    directions: dict[Project, Params], work: Callable[[Project, Share], T], needs_success: bool = True
) -> dict[Project, T | Exception]:
    """Each direction's result, or its failure. One starts after the direction that translates text for it.

    Without `needs_success` it does so even if that has failed.
    """
    waiting, results = dict(directions), dict[Project, T | Exception]()
    if not directions:
        return results
    free = shares(next(iter(directions)), directions.values()) if len(directions) > 1 else [Share()]
    running: dict[Future[T], tuple[Project, Share]] = {}

    def attempt(project: Project, share: Share) -> T:
        translator = directions[project].translator
        if needs_success and any(each.direction == translator for each in failures(results)):
            raise NmtError(f"It needs the model of {translator}, which has failed.")
        return work(project, share)

    heed_ctrl_c()
    with ThreadPoolExecutor(len(free)) as pool:
        try:
            while waiting or running:
                unfinished = {each.direction for each in directions if each not in results}
                ready = [each for each, params in waiting.items() if params.translator not in unfinished]
                is_alone = len(ready) == 1 and not running
                for project in ready[: len(free)]:
                    del waiting[project]
                    share = free.pop(0)
                    running[pool.submit(copy_context().run, attempt, project, Share() if is_alone else share)] = (
                        project,
                        share,
                    )
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    project, share = running.pop(future)
                    free.append(share)
                    try:
                        results[project] = future.result()
                    except Exception as error:
                        results[project] = error
        except BaseException:
            _stopped.set()
            _signal(list(_running), signal.SIGTERM)
            wait(running, SECONDS_TO_SAVE)
            _signal(list(_running), signal.SIGKILL)
            raise
    return {project: results[project] for project in directions}


def failures(results: dict[Project, T | Exception]) -> dict[Project, Exception]:
    return {project: result for project, result in list(results.items()) if isinstance(result, Exception)}


def raise_failures(results: dict[Project, T | Exception]) -> None:
    failed = failures(results)
    for project, error in failed.items():
        if not project.direction or not isinstance(error, NmtError | OSError):
            raise error
    if failed:
        raise NmtError("\n".join(f"{project.direction} failed. {error}" for project, error in failed.items()))
