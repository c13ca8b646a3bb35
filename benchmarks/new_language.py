"""Whether t5-small, taught a language that it lacks, beats training from scratch: python benchmarks/new_language.py

Each run has one core to itself, and is what `nmt init --minutes 15` chooses there for LibreOffice's help. t5-small gets
a prefix for the language and 2,000 new pieces. The dev set decides, translated as plain text with no memory.
"""

import argparse
import json
import shutil
from pathlib import Path

from harness import CORPORA, WORK, each_on_one_core, hardware, init_project, measure
from huggingface_hub import snapshot_download

from nmt import Translator, read_corpus, score
from nmt.engine.text.languages import english_name
from nmt.pipeline.corpus.sources.models import named_model
from nmt.pipeline.project.layout import Project
from nmt.pipeline.telemetry.usage import Usage

MINUTES = 15
RUNS = ["es-taught", "cs-taught", "es-scratch", "cs-scratch"]


def t5_for(language: str) -> Path:
    """Imported from a copy whose config.json claims the language."""
    published = snapshot_download("google-t5/t5-small", allow_patterns=["config.json", "spiece.model", "*.safetensors"])
    folder = Path(shutil.copytree(published, WORK / f"t5-{language}", dirs_exist_ok=True))
    config = json.loads((folder / "config.json").read_bytes())
    prefix = f"translate English to {english_name(language)}: "
    config["task_specific_params"] = {f"translation_en_to_{language}": {"prefix": prefix}}
    (folder / "config.json").write_text(json.dumps(config))
    return named_model(Project(WORK), str(folder), ("en", language)).folder


def run(name: str) -> str:
    language, start = name.split("-")
    files = {split: CORPORA / f"libreoffice/{language}/{split}.tmx.xz" for split in ("train", "dev", "test")}
    options: list[str | Path] = ["--source-lang", "en", "--target-lang", language, "--minutes", str(MINUTES)]
    for split, path in files.items():
        options += [f"--{split}", path]
    if start == "taught":
        options += ["--from", t5_for(language)]
    root, _ = init_project(name, *options)
    measure("dvc", "repro", "select", cwd=root)
    project = Project(root)
    sources, references = zip(*read_corpus(files["dev"], source_lang="en", target_lang=language), strict=True)
    scores = score(Translator(project.selected, memory=False).translate(sources), [references], language)
    minutes = Usage.load(project.usage).timing().real / 60
    return f"{name}: {project.params().train.max_steps:,} steps in {minutes:.1f} minutes; dev {scores}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=RUNS, help=f"of {', '.join(RUNS)}; by default all")
    print(hardware())
    for result in each_on_one_core(run, parser.parse_args().runs):
        print(result, flush=True)
