"""A student of the fine-tuned t5-small: python benchmarks/distillation.py [PART...]

The teacher is the run `published` of fine_tuning.py. The student and the same model without a teacher take the same
steps. All three translate LibreOffice's test set as plain text, with no memory and with their own decoding settings.
"""

import time
from functools import partial
from operator import truediv

from fine_tuning import LIBREOFFICE, trained_model
from harness import WORK, change, in_turn, init_project, measure, pairs_in, run_parts, spread

from nmt import Translator, score
from nmt.project.layout import Project
from nmt.project.presets.sizing import schedule_for
from nmt.training.selection import Selection

TEACHER = "published"
STEPS, TIMED_EVERY = 2000, 4


def train(name: str, is_taught: bool) -> None:
    root, _ = init_project(name, "--student-of", WORK / TEACHER)
    project = Project(root)
    change(root, {f"train.{key}": value for key, value in schedule_for(STEPS).items()})
    change(root, {"model.feed_forward": 256})
    change(root, {f"engine.{skill}": False for skill in ("memory", "matches", "terms")})
    if not is_taught:
        change(root, {"data.train": [str(LIBREOFFICE / "train.tmx.xz")]})
    measure("dvc", "repro", "select", cwd=root)
    print(Selection.load(project.selection).reason, flush=True)


def compare() -> None:
    sources, references = zip(*pairs_in(LIBREOFFICE / "test.tmx.xz"), strict=True)
    translators = {name: Translator(trained_model(name), memory=False) for name in (TEACHER, "student", "untaught")}
    for name, translator in translators.items():
        print(f"{name}: {score(translator.translate(sources), [references], 'de')}", flush=True)
    lines = sources[::TIMED_EVERY]

    def seconds(name: str) -> float:
        started = time.perf_counter()
        translators[name].translate(lines)
        return time.perf_counter() - started

    teacher, student = in_turn({name: partial(seconds, name) for name in (TEACHER, "student")}).values()
    print(
        f"The student is {spread(map(truediv, teacher, student), '.1f')} times as fast, "
        f"at {spread((len(lines) / each for each in student), '.0f')} lines a second"
    )


PARTS = {
    "untaught": partial(train, "untaught", is_taught=False),
    "student": partial(train, "student", is_taught=True),
    "compare": compare,
}

if __name__ == "__main__":
    run_parts(PARTS, __doc__)
