"""Sending a folder of plain files through a pipe."""

import shutil
import tarfile
from pathlib import Path
from typing import IO

BUFFER_BYTES = 2**20
# A login script may print a greeting first.
START = b"nmt sends a folder\n"


def send_folder(folder: Path, pipe: IO[bytes]) -> None:
    pipe.write(b"\n" + START)
    with tarfile.open(fileobj=pipe, mode="w|", bufsize=BUFFER_BYTES, dereference=True) as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name)


def receive_folder(pipe: IO[bytes], folder: Path) -> None:
    """Only plain files are taken, and only into `folder` itself."""
    while pipe.readline() not in (START, b""):
        pass
    with tarfile.open(fileobj=pipe, mode="r|") as archive:
        for entry in archive:
            if entry.isfile() and (content := archive.extractfile(entry)):
                with (folder / Path(entry.name).name).open("wb") as file:
                    shutil.copyfileobj(content, file, BUFFER_BYTES)
