"""Making sure that no process outlives the one that started it."""

import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil

DVC = sys.executable, "-P", "-m", "dvc"
OWNER = "NMT_OWNER_PID"
FAMILY = "NMT_PROCESS_FAMILY"
SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh"}


def child_environment() -> dict[str, str]:
    """For a child that finds this installation's commands, sends no telemetry and ends with this process."""
    return os.environ | {
        OWNER: str(os.getpid()),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        "PYTHONUNBUFFERED": "1",
        "DO_NOT_TRACK": "1",
        "DVC_NO_ANALYTICS": "1",
    }


def dvc_arguments() -> list[str]:
    """The command lines of the DVC processes that this one runs under."""
    lines = (parent.cmdline() for parent in psutil.Process().parents())
    return [word for line in lines if any(Path(each).name == "dvc" for each in line[:4]) for word in line]


def heed_ctrl_c() -> None:
    """Call it before a long wait. Importing Polars makes the system go on with one that Ctrl-C has broken."""
    signal.siginterrupt(signal.SIGINT, True)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def end_with_parent(patience: float | None = None) -> None:
    """Send this process SIGTERM when the DVC that started it, or the owner that the environment names, has gone.

    With `patience`, SIGKILL follows after that many seconds.
    """
    watched, orphaned = [], False
    try:
        if "DVC_STAGE" in os.environ:
            parent = psutil.Process(os.getppid())
            # DVC starts a stage through a shell, and not every shell replaces itself with the command.
            if parent.name() in SHELLS and "-c" in parent.cmdline():
                parent = psutil.Process(parent.ppid())
            watched.append(parent)
            orphaned = os.getsid(parent.pid) != os.getsid(0)  # DVC died first, and init has adopted this process
        if OWNER in os.environ:
            watched.append(psutil.Process(int(os.environ[OWNER])))
    except (psutil.NoSuchProcess, ProcessLookupError):
        orphaned = True

    def watch() -> None:
        while not orphaned and all(map(is_alive, watched)):
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)
        if patience is not None:
            time.sleep(patience)
            os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def end_all(processes: list[psutil.Process], patience: float) -> None:
    """SIGTERM, and SIGKILL for those that remain after `patience` seconds."""
    for number, seconds in ((signal.SIGTERM, patience), (signal.SIGKILL, 5)):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        _wait(processes, seconds)


@contextmanager
def outlasting_descendants(patience: float) -> Iterator[None]:
    """On leaving, wait up to `patience` seconds for the processes that were started inside.

    They are known by a mark in their environment, since one whose parent has died is no longer a descendant."""
    os.environ[FAMILY] = mark = uuid4().hex
    try:
        yield
    finally:
        del os.environ[FAMILY]
        everyone = psutil.process_iter(["environ"])
        _wait([each for each in everyone if (each.info["environ"] or {}).get(FAMILY) == mark], patience)


def _wait(processes: list[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)


def shell_words(command: str) -> list[str]:
    """Those that may name a file."""
    return [word.strip("\"'") for word in re.findall(r"""(?:"[^"]*")|'[^']*'|[^\s"'=|<>;&]+""", command)]
