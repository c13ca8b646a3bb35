"""Bring the translations of the repository here up to date, as its translate.yaml names them.

New and changed strings are translated, and removed ones go. A person's text stays for as long as its source does.

examples:
  nmt sync
  nmt sync --check
  nmt sync --redo --model ../mt
"""

import argparse
import json
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.system.errors import NmtError

if TYPE_CHECKING:
    from nmt.formats.repository.files import Repository
    from nmt.translation.findings import Finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=Path,
        action="append",
        metavar="PATH",
        help="a project or a model folder, in place of those in translate.yaml",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--check", action="store_true", help="change nothing, and fail if a string is missing, stale or broken"
    )
    mode.add_argument("--redo", action="store_true", help="translate again all that no person has touched")
    parser.add_argument("--json", action="store_true", help="print an object for each finding")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")


def run(arguments: argparse.Namespace) -> None:
    from nmt.formats.kinds.app_repository import SETTINGS
    from nmt.formats.repository.files import Repository
    from nmt.system.locks import path_locked
    from nmt.system.units import counted
    from nmt.translation.findings import check

    if not arguments.check:
        with path_locked(Path(SETTINGS)) if Path(SETTINGS).exists() else nullcontext():
            _sync(Repository(Path(SETTINGS)), arguments)
    elif findings := list(dict.fromkeys(check(Repository(Path(SETTINGS))))):
        _print(findings, arguments.json)
        raise NmtError(f"{counted(len(findings), 'finding')}. `nmt sync` translates what is missing or stale.")


def _sync(repository: "Repository", arguments: argparse.Namespace) -> None:
    from nmt.cli.engines import engines_between
    from nmt.system.progress import say
    from nmt.system.units import counted
    from nmt.translation.syncing import sync

    settings, is_new = repository.settings, not repository.lock.path.exists()
    paths = arguments.model or [Path(each).expanduser() for each in settings.model]
    result = sync(
        repository,
        lambda target: engines_between(paths, settings.source_lang, target, arguments.device),
        arguments.redo,
    )
    _print(result.findings, arguments.json)
    if is_new and repository.lock.path.exists():
        _merge_by_lines(repository.lock.path)
    if result.written:
        strings, files = counted(result.translated, "string"), counted(len(result.written), "file")
        say(f"Translated {strings} and removed {result.removed:,}, in {files}.")
    elif not result.failures:
        say("All translations are up to date.")
    if result.failures:
        raise NmtError("\n".join(dict.fromkeys(result.failures)))


def _merge_by_lines(lock: Path) -> None:
    from nmt.system.progress import say
    from nmt.system.storage import add_lines

    is_in_git = any((folder / ".git").exists() for folder in lock.resolve().parents)
    if is_in_git and add_lines(lock.with_name(".gitattributes"), [f"/{lock.name} merge=union"]):
        say(f"Commit {lock} with the translations. .gitattributes now has git merge it by lines.")


def _print(findings: list["Finding"], as_json: bool) -> None:
    for each in findings:
        print(json.dumps(asdict(each), ensure_ascii=False) if as_json else each)
