"""Every command that does not train, the Python class and the server, on a small and a large input.

The model is made from LibreOffice's help in 300 steps, and has that corpus as its memory. The small input is one
paragraph of the test set, and the large one all 1,300. The rounds alternate, and each starts a new process.
"""

import json
import shutil
import sys
import time
from functools import partial
from pathlib import Path

from harness import CORPORA, WORK, in_turn, init_project, measure, pairs_in, run_parts, spread
from server import send, serving

from nmt.system.storage import write_lines

PROJECT, FILES = WORK / "commands", WORK / "commands-files"
LANGUAGES = "--source-lang en --target-lang de"
CLASS = "import nmt, sys; nmt.Translator(sys.argv[1]).translate(sys.stdin.read().splitlines())"
# Each runs in the folder of its size.
WITH_INPUT = {
    "translate": f"nmt translate --model {PROJECT} < text.en",
    "translate, a document": f"nmt translate en.json --model {PROJECT} --output out --overwrite",
    "Translator": f'{sys.executable} -c "{CLASS}" {PROJECT}/models/selected < text.en',
    "sync": "rm -f de.json translate.lock; nmt sync",
    "sync, idle": "nmt sync",
    "sync --check": "nmt sync --check || true",
    "analyse": "nmt analyse en.json",
    "score": "nmt score text.en text.de --target-lang de",
    "compare": f"nmt compare {PROJECT} {PROJECT}/models/selected --test text.en text.de",
    "pairs": f"nmt pairs text.en text.de {LANGUAGES}",
    "init": f"rm -rf new; nmt init new {LANGUAGES} --train text.en text.de -S train.max_steps=100",
}
IN_A_PROJECT = {
    "--help": "nmt --help",
    "models": "nmt models",
    "report": "nmt report",
    "upgrade": "nmt upgrade",
    "doctor": "nmt doctor",
    "dvc repro, idle": "dvc repro",
    "translate by t5-small": "echo Save the file. | nmt translate --model google-t5/t5-small --target-lang de",
}


def trained_project() -> None:
    if not (PROJECT / "models/production").exists():
        corpus = CORPORA / "libreoffice/train.tmx.xz"
        init_project(PROJECT.name, *LANGUAGES.split(), "--train", corpus, "-Strain.max_steps=300")
        measure("sh", "-c", "dvc repro && nmt models add && nmt models promote v1", cwd=PROJECT)


def inputs(size: str, pairs: list[tuple[str, str]]) -> Path:
    shutil.rmtree(folder := FILES / size, ignore_errors=True)
    for side, language in enumerate(("en", "de")):
        write_lines(folder / f"text.{language}", [" ".join(pair[side].split()) for pair in pairs])
    (folder / "en.json").write_text(json.dumps({f"k{key}": pair[0] for key, pair in enumerate(pairs)}, indent=2))
    settings = {"source_lang": "en", "target_langs": ["de"], "model": str(PROJECT), "files": ["{lang}.json"]}
    (folder / "translate.yaml").write_text(json.dumps(settings))
    return folder


def seconds(command: str, folder: Path) -> float:
    return measure("sh", "-c", command, cwd=folder).seconds


def served(folder: Path) -> float:
    """From the start of the server to the last answer."""
    started = time.perf_counter()
    with serving(PROJECT) as (_, port):
        send(port, (folder / "text.en").read_text().splitlines(), clients=8)
        return time.perf_counter() - started


def with_input() -> None:
    trained_project()
    pairs = pairs_in(CORPORA / "libreoffice/test.tmx.xz")
    folders = [inputs("small", pairs[:1]), inputs("large", pairs)]
    runs = {name: partial(seconds, command) for name, command in WITH_INPUT.items()} | {"api": served}
    times = in_turn({f"{name} {each.name}": partial(run, each) for name, run in runs.items() for each in folders})
    for name in runs:
        print(f"{name:<24}", *(f"{spread(times[f'{name} {each.name}'], '.2f'):<24}" for each in folders))


def in_a_project() -> None:
    trained_project()
    for name, times in in_turn({name: partial(seconds, each, PROJECT) for name, each in IN_A_PROJECT.items()}).items():
        print(f"{name:<38}{spread(times, '.2f')}")


if __name__ == "__main__":
    run_parts({"with-input": with_input, "in-a-project": in_a_project}, __doc__)
