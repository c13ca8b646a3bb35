"""A project's corrections.tsv: a source, a tab and its target on each line, the newest last."""

import fcntl
import os
from pathlib import Path

from nmt.formats.options import ReadOptions

CORRECTIONS = "corrections.tsv"
CORRECTION_OPTIONS = {"format": "tsv", "delimiter": "\t", "quoted": False, "header": False, "columns": [1, 2]}


def has_text(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(file.read(4096).strip())


def options_for(path: Path) -> ReadOptions:
    """Nothing is left to detection here, since a correction may look like a header or hold quotes."""
    return ReadOptions.model_validate(CORRECTION_OPTIONS if path.name == CORRECTIONS else {})


def append_correction(path: Path, source: str, target: str) -> None:
    """When this returns, the pair is on the disk."""
    line = "\t".join(" ".join(side.split()) for side in (source, target)).encode() + b"\n"
    with path.open("a+b", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = file.seek(0, os.SEEK_END)
        ends_line = not size or os.pread(file.fileno(), 1, size - 1) == b"\n"
        if file.write(content := b"\n" * (not ends_line) + line) != len(content):
            file.truncate(size)
            raise OSError("The disk is full")
        os.fsync(file.fileno())
