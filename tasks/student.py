"""Train a faster model from the selected one, into models/student. Without student.minutes, only note that."""

from nmt.engine.model.students import FIGURES, StudentFigures
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system.storage import atomic_folder
from nmt.tasks import HERE, Stage


def run(project: Project, params: Params) -> None:
    if params.student.minutes:
        from nmt.pipeline.cluster.student_run import train_student  # most projects have none

        train_student(project, params, params.student.minutes, STAGE.version)
    else:
        with atomic_folder(project.student) as folder:
            StudentFigures().save(folder / FIGURES)


STAGE = Stage(
    run,
    version=2,
    params=[],  # dvc.yaml can name only what params.yaml has
    deps=[HERE.clean, HERE.shuffled, HERE.selected],
    outs=[HERE.student],
    content=lambda _, params: {"minutes": params.student.minutes},
    is_timed=False,
)
