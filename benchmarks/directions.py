"""Several directions in one project, on LibreOffice's help.

four   The manual's example, with half an hour for four languages.
speed  Four small directions in one project, against four projects in a row.
idle   A run with nothing to do, for ten directions.
"""

import shutil
from functools import reduce
from pathlib import Path

import polars as pl
from harness import CORPORA, ROUNDS, WORK, change, init_project, measure, run_parts, spread

from nmt import read_corpus

LANGUAGES = ("de", "fr", "es", "cs")
SMALL_PAIRS, SMALL_STEPS = 3000, 300


def corpus(language: str, split: str) -> Path:
    return CORPORA / "libreoffice" / ("" if language == "de" else language) / f"{split}.tmx.xz"


def four() -> None:
    options: list[str | Path] = ["--source-lang", "en", "--target-lang", ",".join(LANGUAGES)]
    for split in ("train", "dev", "test"):
        (folder := WORK / "libreoffice" / split).mkdir(parents=True, exist_ok=True)
        options += [f"--{split}", folder]
        for language in LANGUAGES:
            shutil.copyfile(corpus(language, split), folder / f"{language}.tmx.xz")
    root, printed = init_project("four", *options, "--from", "auto", "--minutes", "30")
    print(printed, flush=True)
    run = measure("dvc", "repro", cwd=root)
    print(f"dvc repro: {run.seconds / 60:.1f} minutes, {run.peak_bytes / 1e9:.1f} GB")
    print(measure("nmt", "report", cwd=root).output)


def small_table() -> Path:
    """Short segments that all four languages have, with a column for each."""
    tables = [
        pl.DataFrame(
            list(read_corpus(corpus(language, "train"), source_lang="en", target_lang=language)),
            ["en", language],
            orient="row",
        ).unique("en", keep="first", maintain_order=True)
        for language in LANGUAGES
    ]
    joined = reduce(lambda left, right: left.join(right, "en", maintain_order="left"), tables)
    WORK.mkdir(exist_ok=True)
    joined.filter(pl.col("en").str.len_chars() < 80).head(SMALL_PAIRS).write_csv(WORK / "small.csv")
    return WORK / "small.csv"


def small_project(name: str, table: Path, targets: str, steps: int, *options: str) -> Path:
    languages = "--source-lang", "en", "--target-lang", targets
    return init_project(name, *languages, "--train", table, f"-Strain.max_steps={steps}", *options)[0]


def speed() -> None:
    table = small_table()
    projects = {each: small_project(f"small-{each}", table, each, SMALL_STEPS) for each in LANGUAGES}
    projects["together"] = small_project("small", table, ",".join(LANGUAGES), SMALL_STEPS)
    # The joint run stands in the middle, so that a drift in the machine's speed meets both alike.
    order = (*LANGUAGES[:2], "together", *LANGUAGES[2:])
    seconds = {name: measure("dvc", "repro", cwd=projects[name]).seconds for name in order}
    together, apart = seconds.pop("together"), sum(seconds.values())
    print(f"one project {together:.0f} s, four in a row {apart:.0f} s: {together / apart:.2f} times")


def idle() -> None:
    root = small_project("ten", small_table(), ",".join(LANGUAGES), 2, "--both-directions", "-Sdecode.beam_size=1")
    change(root, {"directions.de-fr": {}, "directions.fr-de": {}})
    measure("dvc", "repro", cwd=root)
    print(f"{spread((measure('dvc', 'repro', cwd=root).seconds for _ in range(ROUNDS)), '.1f')} s")


if __name__ == "__main__":
    run_parts({"four": four, "speed": speed, "idle": idle}, __doc__)
