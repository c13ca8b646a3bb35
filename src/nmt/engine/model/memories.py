"""Where a model's translation memory lies. It is the user's text, so it stays out of the folder that is handed on.

The card has the memory's checksum. The file lies beside the folder, and DVC versions it in data/clean.
"""

import shutil
from pathlib import Path

from nmt.engine.model.card import CARD, ModelCard, crc32
from nmt.system.storage import atomic_path

MEMORY = "memory.parquet"


def beside(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.{MEMORY}")


def find_memory(folder: Path) -> Path | None:
    """A folder has its memory inside if it was exported so, or is of format 2."""
    folder = folder.resolve()
    if (folder / MEMORY).exists():
        return folder / MEMORY
    if (checksum := ModelCard.load(folder / CARD).memory) is None:
        return None
    places = beside(folder), folder.parent.parent / "data/clean" / MEMORY
    return next((path for path in places if path.is_file() and crc32(path) == checksum), None)


def put_beside(folder: Path, memory: Path | None) -> None:
    """Call it before the folder is in place, so that no reader finds the model without its memory."""
    if memory is None:
        beside(folder).unlink(missing_ok=True)
    elif memory != beside(folder.resolve()):
        with atomic_path(beside(folder)) as scratch:
            shutil.copyfile(memory, scratch)


def carry_memory(model: Path, folder: Path) -> None:
    """Put the memory of `model` beside `folder`, unless `model` has it inside."""
    if not (model / MEMORY).exists() and (memory := find_memory(model)):
        put_beside(folder, memory)
