"""Make a project: a git and DVC repository with params.yaml, dvc.yaml and prefect.toml.

examples:
  nmt init demo
  nmt init captions --preset multi30k
  nmt init mine --source-lang en --target-lang fr --train memory.tmx --train extra.en extra.fr
  nmt init mine --source-lang en --target-lang de --train memory.tmx --from google-t5/t5-small --minutes 30
  nmt init quick -S train.max_steps=200 -S cluster.workers=1
  nmt init back --reverse mine
  nmt init fast --student-of mine
"""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.cli.options import language, minutes, setting
from nmt.project.layout import Project
from nmt.project.presets import NAMES, load_preset
from nmt.system.errors import NmtError

if TYPE_CHECKING:
    from nmt.project.params.data import Data

SPLITS = ("train", "dev", "test")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--preset", choices=NAMES, help="default: sample or, with --train, settings sized to the corpus"
    )
    parser.add_argument("--source-lang", type=language, metavar="XX")
    parser.add_argument("--target-lang", type=language, metavar="YY")
    parser.add_argument(
        "--from", dest="start", metavar="MODEL", help="fine-tune this model: a folder, or a name on Hugging Face"
    )
    parser.add_argument(
        "--minutes", type=minutes, metavar="N", help="size training and selection to take this long here"
    )
    parser.add_argument(
        "-S", "--set-param", action="append", default=[], dest="settings", metavar="KEY=VALUE",
        help="a parameter and its value, in YAML. May be repeated",
    )  # fmt: skip
    related = parser.add_mutually_exclusive_group()
    related.add_argument("--reverse", type=Path, metavar="PROJECT", help="the opposite direction of that project")
    related.add_argument(
        "--student-of", type=Path, metavar="PROJECT", help="a small, fast model that learns from that project's"
    )
    for split in SPLITS:
        parser.add_argument(
            f"--{split}", nargs="+", action="append", metavar="FILE",
            help=f"a {split} corpus: one file with both sides, or two aligned files. May be repeated",
        )  # fmt: skip


def run(arguments: argparse.Namespace) -> None:
    from nmt.probing.planning import plan_project
    from nmt.project.creation import check_is_free, create_project
    from nmt.project.params.data import Data
    from nmt.project.params.rendering import render
    from nmt.project.sharing import warn_about_secrets
    from nmt.system.settings import checked
    from nmt.tasks.graph import new_graph

    folder, settings = arguments.folder, dict(map(setting, arguments.settings))
    check_is_free(folder)
    if other := arguments.reverse or arguments.student_of:
        from nmt.project.relatives import reversed_params, student_params

        if any(getattr(arguments, name) for name in (*SPLITS, "preset", "source_lang", "target_lang")) or (
            arguments.student_of and arguments.start
        ):
            raise NmtError(
                "The corpora and the languages come from that project. Leave out the other flags, and edit "
                "params.yaml afterwards."
            )
        related = (reversed_params if arguments.reverse else student_params)(Project(other), Project(folder))
        data, heading = related.data, f"The {'opposite direction' if arguments.reverse else 'student'} of {other}."
        plan = plan_project(
            folder,
            data,
            [],
            related,
            arguments.start,
            arguments.minutes,
            settings=settings,
            resize=bool(arguments.student_of or Project(other).params().warm_start.model),
            is_student=bool(arguments.student_of),
        )
    else:
        preset, heading = load_preset(arguments.preset or "sample")
        data = checked(Data, _data(arguments, preset.data))
        if arguments.preset and arguments.train:
            heading = f"The settings of the preset {arguments.preset}, for other corpora."
        given = [split for split in SPLITS if getattr(arguments, split)]
        kept = preset if arguments.preset or not arguments.train else None
        plan = plan_project(folder, data, given, kept, arguments.start, arguments.minutes, settings=settings)
    params, heading = plan.params, plan.heading or heading
    text = render(params, heading)
    create_project(folder, text, new_graph(params))
    warn_about_secrets(text, params)
    print(
        f"Made {folder}, for {data.source_lang} → {data.target_lang}. {heading.splitlines()[0]}", *plan.notes, sep="\n"
    )
    print(f"Next: cd {shlex.quote(str(folder))} && dvc repro")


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
