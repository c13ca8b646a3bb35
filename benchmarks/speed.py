"""Quality against speed, for the run `published` of fine_tuning.py.

student  Gives that project a student. STUDENT_MINUTES changes its time.
compare  Each contestant translates every third test paragraph on all cores, as plain text with no memory.
cold     One sentence from a new `nmt translate`, with the memory.
"""

import json
import os
import statistics
import sys
from functools import partial
from typing import Any

from fine_tuning import LIBREOFFICE, MODEL, trained_model, transformers_python
from harness import CHECKOUT, ROUNDS, WORK, bleu, change, in_turn, measure, pairs_in, run_parts, spread
from peers.contestants import CONTESTANTS

from nmt.pipeline.report.charts import Line, svg

TEACHER, EVERY = "published", 3


def student() -> None:
    change(WORK / TEACHER, {"student.minutes": float(os.environ.get("STUDENT_MINUTES", 60))})
    measure("nmt", "upgrade", cwd=WORK / TEACHER)  # adds the stage
    print(measure("dvc", "repro", "student", cwd=WORK / TEACHER).output)


def compare() -> None:
    sources, references = zip(*pairs_in(LIBREOFFICE / "test.tmx.xz")[::EVERY], strict=True)
    (folder := WORK / "speed").mkdir(exist_ok=True)
    (folder / "sources.json").write_text(json.dumps(sources))
    model, words, points = trained_model(TEACHER), sum(len(each.split()) for each in sources), []

    def run(name: str) -> dict[str, Any]:
        python, own = (transformers_python(), MODEL) if name.startswith("transformers") else (sys.executable, model)
        measure(python, CHECKOUT / "benchmarks/peers/contestants.py", name, own, folder, cwd=folder)
        return json.loads((folder / "result.json").read_bytes())

    for name, rounds in in_turn({name: partial(run, name) for name in CONTESTANTS}).items():
        speeds, score = [words / each["seconds"] for each in rounds], bleu(rounds[0]["translations"], references)
        wait = statistics.median(each["wait"] for each in rounds)
        costs = f"{1000 * wait:.0f} ms for one sentence, {rounds[0]['bytes'] / 1e6:.0f} MB"
        print(f"{name}: {spread(speeds, ',.0f')} words/s, {costs}, BLEU {score:.1f}")
        points.append(Line(name, [statistics.median(speeds)], [score]))
    for each in (model, model.with_name("student")):
        print(f"{each.name}: {(each / 'model.bin').stat().st_size / 1e6:.0f} MB on disk")
    (CHECKOUT / "docs/speed.svg").write_bytes(svg(points, "words a second"))


def cold() -> None:
    command = "sh", "-c", "echo 'Open the file in a new window, please.' | nmt translate"
    print(spread((measure(*command, cwd=WORK / TEACHER).seconds for _ in range(3 * ROUNDS)), ".2f"), "s")


if __name__ == "__main__":
    run_parts({"student": student, "compare": compare, "cold": cold}, __doc__)
