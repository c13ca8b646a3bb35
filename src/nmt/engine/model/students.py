"""Where a model's student lies, and what was measured of the two."""

import shutil
from pathlib import Path

from pydantic import BaseModel

from nmt.engine.model.card import ModelCard
from nmt.system.storage import Record

STUDENT = "student"
FIGURES = "student.json"


class SpeedAndBleu(BaseModel):
    """On the dev set, without the memory."""

    name: str
    bleu: float
    words_per_second: float


class StudentFigures(Record):
    teacher: int | None = None
    """The checksum of its weights. None where a direction has no student."""
    trials: list[SpeedAndBleu] = []
    """The student's first, and then the teacher's with its own search."""

    @property
    def distance(self) -> float:
        return self.trials[1].bleu - self.trials[0].bleu

    def __str__(self) -> str:
        student, teacher, *_ = self.trials
        return (
            f"The student has dev BLEU {student.bleu:.2f} against its teacher's {teacher.bleu:.2f}, at "
            f"{student.words_per_second / teacher.words_per_second:.1f} times the speed."
        )


def identity(model: Path) -> int:
    return ModelCard.of(model).checksums.get("model.bin", 0)


def find_student(model: Path) -> Path | None:
    """A version has it inside its folder, and the selected model beside. One of another teacher does not count."""
    for folder in (model / STUDENT, model.resolve().parent / STUDENT):
        if (folder / FIGURES).exists() and StudentFigures.load(folder / FIGURES).teacher == identity(model):
            return folder
    return None


def copy_student(model: Path, folder: Path) -> None:
    """Into `folder`, which is a copy of `model`."""
    if (student := find_student(model)) and not (folder / STUDENT).exists():
        shutil.copytree(student, folder / STUDENT, copy_function=shutil.copyfile)


def student_figures(model: Path) -> StudentFigures | None:
    return StudentFigures.load(folder / FIGURES) if (folder := find_student(model)) else None
