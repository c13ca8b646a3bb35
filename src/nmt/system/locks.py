"""Holding a folder for one process. The kernel frees the lock when the last holder dies, however it dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nmt.system.errors import NmtError
from nmt.system.progress import say

SECONDS_TO_WAIT = 60


@contextmanager
def locked(folder: Path, who: str) -> Iterator[int]:
    """Yields a descriptor. A child that inherits it holds the lock too."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / "lock", os.O_CREAT | os.O_RDWR)
    try:
        for attempt in range(SECONDS_TO_WAIT * 10):
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if attempt == 1:
                    say(f"Waiting for another {who} to leave {folder}.")
                time.sleep(0.1)
        else:
            holder = (folder / "lock").read_text()
            raise NmtError(f"Another {who} (process {holder}) is using {folder}. Let it finish, or stop it.")
        os.ftruncate(descriptor, 0)
        os.write(descriptor, str(os.getpid()).encode())
        yield descriptor
    finally:
        os.close(descriptor)


def is_locked(folder: Path) -> bool:
    try:
        with (folder / "lock").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False


@contextmanager
def path_locked(path: Path) -> Iterator[None]:
    """Waits for as long as it takes, and makes no file. Lock the folder of a file that is replaced."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
