"""A model folder to hand on."""

import shutil
from pathlib import Path

from nmt.engine.memory.ledgers import Ledger
from nmt.engine.model.card import CARD
from nmt.engine.model.memories import MEMORY, find_memory
from nmt.engine.model.students import copy_student
from nmt.engine.translation.engine import Engine
from nmt.pipeline.project.layout import Project
from nmt.system.errors import NmtError


def export(project: Project, model: Path, folder: Path, with_memory: bool) -> int:
    """Returns the number of pairs that the folder has as its memory, today's corrections included."""
    engine = Engine.load(model, "cpu", with_memory=with_memory)
    if with_memory and engine.decoder.card.memory is not None and not find_memory(engine.decoder.folder):
        raise NmtError(f"The memory of {model} is missing. Fetch it with `dvc pull`, or leave out --with-memory.")
    corrections = Ledger(project.corrections, engine.languages).read() if with_memory else {}
    entries = engine.memory.corrected(corrections).entries()
    ignored = shutil.ignore_patterns(MEMORY)
    shutil.copytree(engine.decoder.folder, folder, ignore=ignored, copy_function=shutil.copyfile, dirs_exist_ok=True)
    copy_student(engine.decoder.folder, folder)
    engine.decoder.card.model_copy(update={"memory": None}).save(folder / CARD)
    if len(entries):
        entries.write(folder / MEMORY, corrections=sum(bool(each.value) for each in corrections.values()))
    return len(entries)
