"""Make a project: a git and DVC repository with params.yaml, dvc.yaml and prefect.toml.

examples:
  nmt init demo
  nmt init captions --preset multi30k
  nmt init mine --source-lang en --target-lang fr --memory approved.csv --train crawl.en crawl.fr
  nmt init mine --source-lang en --target-lang de --train memory.tmx --from google-t5/t5-small --minutes 30
  nmt init mt --source-lang en --target-lang de,fr,es --train memories/ --from auto --minutes 30
  nmt init general --source-lang en --target-lang de --train dataset:OPUS-europarl-v8-deu-eng
  nmt init quick -S train.max_steps=200 -S cluster.workers=1
"""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmt.engine.cli.options import language, languages, positive, setting
from nmt.engine.projects.names import direction_name, opposite
from nmt.pipeline.planning.directions import plan_directions
from nmt.pipeline.planning.planning import InitOptions, Plan, plan_project
from nmt.pipeline.project.creation import check_is_free, create_project
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Data
from nmt.pipeline.project.params.editing import edited
from nmt.pipeline.project.params.rendering import render
from nmt.pipeline.project.presets import NAMES, load_preset
from nmt.pipeline.project.sharing import warn_about_secrets
from nmt.system.errors import NmtError
from nmt.system.settings import checked
from nmt.tasks.graph import new_graph

SPLITS = ("train", "dev", "test")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--preset", choices=NAMES, help="default: sample or, with --train, settings sized to the corpus"
    )
    parser.add_argument("--source-lang", type=language, metavar="XX")
    parser.add_argument("--target-lang", type=languages, metavar="YY[,ZZ]", help="each gets a model of its own")
    parser.add_argument("--both-directions", action="store_true", help="also train each language back")
    parser.add_argument(
        "--from",
        dest="start",
        metavar="MODEL",
        help="fine-tune this model: a folder, a name on Hugging Face, or auto for the best published one",
    )
    parser.add_argument(
        "--minutes", type=positive, metavar="N", help="size training so that the report is there in this time"
    )
    parser.add_argument(
        "-S", "--set-param", action="append", default=[], dest="settings", metavar="KEY=VALUE",
        help="a parameter and its value, in YAML. May be repeated",
    )  # fmt: skip
    parser.add_argument(
        "--memory", nargs="+", action="append", default=[], metavar="FILE",
        help="a training corpus that translators approved, in any format. It is served from the memory",
    )  # fmt: skip
    for split in SPLITS:
        parser.add_argument(
            f"--{split}", nargs="+", action="append", metavar="FILE",
            help=f"a {split} corpus: one file with both sides, two aligned files, or dataset:NAME. May be repeated",
        )  # fmt: skip


def run(arguments: argparse.Namespace) -> None:

    folder, settings = arguments.folder, dict(map(setting, arguments.settings))
    check_is_free(folder)
    approved = [{"files": files, "trust": "approved"} for files in arguments.memory]
    arguments.train = [*(each for each in arguments.train or () if each not in arguments.memory), *approved]
    options = InitOptions(folder, [], start=arguments.start, minutes=arguments.minutes, settings=settings)
    plan, heading = _plan(arguments, options)
    text = render(plan.params, heading := plan.heading or heading)
    if plan.params.directions and settings:
        text = edited(text, settings)
    directions = Project(folder).all_params(text)
    create_project(folder, text, new_graph(directions))
    warn_about_secrets(text, plan.params)
    pairs = ", ".join(" → ".join(each.data.languages) for each in directions.values())
    print(f"Made {folder}, for {pairs}. {heading.splitlines()[0]}", *plan.notes, sep="\n")
    print(f"Next: cd {shlex.quote(str(folder))} && dvc repro")


def _plan(arguments: argparse.Namespace, options: "InitOptions") -> tuple["Plan", str]:

    preset, heading = load_preset(arguments.preset or "sample")
    data = checked(Data, _data(arguments, preset.data))
    if arguments.preset and arguments.train:
        heading = f"The settings of the preset {arguments.preset}, for other corpora."
    given = [split for split in SPLITS if getattr(arguments, split)]
    options = replace(options, given=given, preset=preset if arguments.preset or not arguments.train else None)
    names = [direction_name(data.source_lang, target) for target in arguments.target_lang or [data.target_lang]]
    for target in arguments.target_lang or ():
        checked(Data, dict(data) | {"target_lang": target})
    if arguments.both_directions:
        names += map(opposite, list(names))
    return (plan_directions(data, names, options) if names[1:] else plan_project(data, options)), heading


def _data(arguments: argparse.Namespace, preset: "Data") -> dict[str, Any]:
    own = preset.source_lang, preset.target_lang
    asked = arguments.source_lang, arguments.target_lang and arguments.target_lang[0]
    data = {"seed": preset.seed} if arguments.train else preset.model_dump()
    if arguments.train and not all(asked) and (any(asked) or not arguments.preset):
        raise NmtError("--train needs --source-lang and --target-lang.")
    source, target = asked[0] or own[0], asked[1] or own[1]
    if ((source, target) != own or (arguments.target_lang or [])[1:]) and not arguments.train:
        raise NmtError(f"The preset's corpora are {own[0]} → {own[1]}. For other languages, give yours with --train.")
    given = {split: corpora for split in SPLITS if (corpora := getattr(arguments, split))}
    return data | given | {"source_lang": source, "target_lang": target}
