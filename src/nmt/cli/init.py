"""Make a project: a git and DVC repository with params.yaml, dvc.yaml and prefect.toml.

examples:
  nmt init demo
  nmt init captions --preset multi30k
  nmt init mine --source-lang en --target-lang fr --train memory.tmx --train extra.en extra.fr
"""

import argparse
import os
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.cli.options import language
from nmt.project.presets import NAMES, load_preset
from nmt.system.errors import NmtError

if TYPE_CHECKING:
    from nmt.project.params.data import Data
    from nmt.project.presets.sizing import Survey

SPLITS = ("train", "dev", "test")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--preset", choices=NAMES, help="default: sample or, with --train, settings sized to the corpus"
    )
    parser.add_argument("--source-lang", type=language, metavar="XX")
    parser.add_argument("--target-lang", type=language, metavar="YY")
    for split in SPLITS:
        parser.add_argument(
            f"--{split}", nargs="+", action="append", metavar="FILE",
            help=f"a {split} corpus: one file with both sides, or two aligned files. May be repeated",
        )  # fmt: skip


def run(arguments: argparse.Namespace) -> None:
    from nmt.project.creation import check_is_free, create_project
    from nmt.project.params.data import Data
    from nmt.project.params.rendering import render
    from nmt.project.params.schema import Params
    from nmt.project.presets.sizing import sized_sections
    from nmt.project.sharing import warn_about_secrets
    from nmt.system.settings import checked

    folder = arguments.folder
    check_is_free(folder)
    params, heading = load_preset(arguments.preset or "sample")
    data = checked(Data, _data(arguments, params.data))
    survey = _survey(data, arguments)
    sections = params.model_dump(exclude={"data"})
    if survey and arguments.preset:
        heading = f"The settings of the preset {arguments.preset}, for other corpora."
    elif survey:
        sections, heading = sized_sections(survey), f"Sized for {survey.pairs:,} distinct pairs."
    for corpus in (corpus for split in SPLITS for corpus in getattr(data, split)):
        corpus.files[:] = [
            file.model_copy(update={"path": _from_project(file.path, folder)}) if file.path else file
            for file in corpus.files
        ]
    params = Params(data=data, **sections)
    text = render(params, heading)
    create_project(folder, text)
    warn_about_secrets(text, params)

    model, train = params.model, params.train
    print(
        f"Made {folder}, for {data.source_lang} → {data.target_lang}. {heading.splitlines()[0]}\n"
        f"params.yaml has {params.subwords.vocab_size:,} subwords, {model.encoder_layers}+{model.decoder_layers} "
        f"layers of width "
        f"{model.width}, and {train.max_steps:,} steps of {train.batch_tokens:,} tokens.\n"
        f"Next: cd {shlex.quote(str(folder))} && dvc repro"
    )


def _data(arguments: argparse.Namespace, preset: "Data") -> dict[str, Any]:
    own = preset.source_lang, preset.target_lang
    asked = arguments.source_lang, arguments.target_lang
    data = {"seed": preset.seed} if arguments.train else preset.model_dump()
    if arguments.train and not all(asked) and (any(asked) or not arguments.preset):
        raise NmtError("--train needs --source-lang and --target-lang.")
    languages = asked[0] or own[0], asked[1] or own[1]
    if languages != own and not arguments.train:
        raise NmtError(f"The preset's corpora are {own[0]} → {own[1]}. For other languages, give yours with --train.")
    given = {split: corpora for split in SPLITS if (corpora := getattr(arguments, split))}
    return data | given | {"source_lang": languages[0], "target_lang": languages[1]}


def _survey(data: "Data", arguments: argparse.Namespace) -> "Survey | None":
    """Read every corpus that the user named, so that a fault shows now. Gives the survey of --train."""
    from nmt.corpus.sources.reading import read_corpus, temporary_project
    from nmt.project.presets.sizing import Survey

    surveys = {}
    with temporary_project() as project:
        for split in SPLITS:
            if getattr(arguments, split):
                surveys[split] = Survey.of(
                    chunk
                    for corpus in getattr(data, split)
                    for chunk in read_corpus(corpus, data.source_lang, data.target_lang, project, Counter())
                )
    return surveys.get("train")


def _from_project(path: str, folder: Path) -> str:
    """Relative if it lies in the project, so that it holds in a clone too; otherwise absolute."""
    absolute, root = Path(os.path.abspath(Path(path).expanduser())), Path(os.path.abspath(folder))  # noqa: PTH100
    if absolute == root or absolute in root.parents:
        raise NmtError(f"{path} would hold the project's own outputs. Put the corpus in a folder of its own.")
    return str(absolute.relative_to(root) if absolute.is_relative_to(root) else absolute)
