"""Keeping Prefect's record of runs true. By itself, it shows a killed run as running for good."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.exceptions import FailedRun, ObjectNotFound
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled, Crashed

from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.sharing import literal_webhook
from nmt.pipeline.versions.webhook import News, notify
from nmt.system.errors import NmtError
from nmt.system.locks import is_locked, locked
from nmt.system.processes import end_with_parent
from nmt.system.storage import remove
from nmt.tasks.repro import SECONDS_TO_SAVE

RUNNING = Project().prefect / "running"
WEBHOOK = Project().prefect / "webhook"
LAST_WEBHOOK = "NMT_LAST_WEBHOOK"
CRASH = "The run was killed, or its machine went down. The next one goes on from the last checkpoint."


def _without_needless_traceback(record: logging.LogRecord) -> bool:
    """nmt's own errors need no traceback. Prefect also logs a failed state a second time, as an exception."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, NmtError):
        record.exc_info = None
    return not isinstance(error, FailedRun)


@contextmanager
def tracked_run(kind: str) -> Iterator[None]:
    """Around a flow's body. The run holds a lock for as long as it lives, so its death can be seen."""
    end_with_parent(patience=SECONDS_TO_SAVE + 5)  # Prefect would try for minutes to reach a server that has gone
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_without_needless_traceback)
    mark_crashed_runs()
    folder = RUNNING / str(flow_run.id)
    with locked(folder, "run"):
        (folder / "kind").write_text(kind)
        try:
            yield
        finally:
            remove(folder)


def webhook() -> str | None:
    """The address in params.yaml or, while that file is broken, the last one that it had."""
    with suppress(NmtError):
        params = next(iter(Project().all_params().values()))
        # A literal address is a secret, so it is remembered only by this process and its children.
        os.environ[LAST_WEBHOOK] = params.retrain.webhook or ""
        WEBHOOK.parent.mkdir(parents=True, exist_ok=True)
        WEBHOOK.write_text("" if literal_webhook(params) else os.environ[LAST_WEBHOOK])
    return os.environ.get(LAST_WEBHOOK) or (WEBHOOK.read_text() if WEBHOOK.exists() else None)


def mark_crashed_runs() -> None:
    with locked(RUNNING, "check of runs"):
        for mark in RUNNING.glob("*/kind"):
            with suppress(FileNotFoundError):  # the run has just ended
                if not is_locked(mark.parent):
                    kind = mark.read_text()
                    if _end_record(UUID(mark.parent.name)) and kind == "retrain":
                        notify(Project().name, webhook(), News("failed", CRASH))
                    remove(mark.parent)


def _end_record(run: UUID) -> bool:
    """Returns whether the run crashed."""
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        state = client.read_flow_run(run).state
        if state and not state.is_final():
            state = Cancelled() if state.is_cancelling() else Crashed(message=CRASH)
            client.set_flow_run_state(run, state, force=True)
        own: dict[str, Any] = {"flow_run_id": {"any_": [run]}, "state": {"type": {"any_": ["RUNNING"]}}}
        for task in client.read_task_runs(task_run_filter=TaskRunFilter(**own)):
            client.set_task_run_state(task.id, Crashed(message=CRASH), force=True)
        subflows: dict[str, Any] = {"parent_flow_run_id": {"any_": [run]}}
        for subflow in client.read_flow_runs(flow_run_filter=FlowRunFilter(**subflows)):
            _end_record(subflow.id)
        return bool(state and state.is_crashed())
    return False


def drop_missed_runs() -> None:
    """Cancel this deployment's overdue scheduled runs: the current one does their work."""
    if not deployment.id:
        return
    overdue: dict[str, Any] = {
        "deployment_id": {"any_": [deployment.id]},
        "state": {"type": {"any_": ["SCHEDULED"]}},
        "expected_start_time": {"before_": datetime.now(UTC)},
        "tags": {"all_": ["auto-scheduled"]},
    }
    with get_client(sync_client=True) as client:
        while runs := client.read_flow_runs(flow_run_filter=FlowRunFilter(**overdue)):
            for run in runs:
                client.set_flow_run_state(
                    run.id, Cancelled(name="Missed", message="A later run did its work."), force=True
                )
