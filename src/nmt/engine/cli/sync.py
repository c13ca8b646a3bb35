"""Bring the translations of the repository here up to date, as its translate.yaml names them.

New and changed strings are translated, and removed ones go. A person's text stays for as long as its source does.

examples:
  nmt sync
  nmt sync --check
  nmt sync --lang de,fr docs/
  nmt sync --accept locales/de.json --key menu.open
  nmt sync --redo --model ../mt
"""

import argparse
import json
from collections import Counter
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from nmt.engine.cli.engines import engines_between
from nmt.engine.cli.options import languages
from nmt.engine.sync.accepting import accept
from nmt.engine.sync.findings import Finding, by_urgency, check
from nmt.engine.sync.repository import Repository
from nmt.engine.sync.run import sync
from nmt.engine.sync.scope import Scope
from nmt.engine.sync.settings import SETTINGS
from nmt.system.errors import NmtError
from nmt.system.locks import path_locked
from nmt.system.progress import say
from nmt.system.storage import add_lines
from nmt.system.units import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="sources, translations or folders (default: all)"
    )
    parser.add_argument("--lang", type=languages, action="extend", default=[], metavar="XX[,YY]", help="default: all")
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
    mode.add_argument("--accept", action="store_true", help="confirm the texts that --check lists, until they change")
    parser.add_argument("--key", action="append", default=[], help="with --accept: only this key. May be repeated")
    parser.add_argument("--json", action="store_true", help="print an object for each finding")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")


def run(arguments: argparse.Namespace) -> None:
    path, scope = Path(SETTINGS), Scope(arguments.lang, arguments.files)
    if arguments.key and not arguments.accept:
        raise NmtError("--key goes with --accept.")
    if arguments.check:
        if findings := check(Repository(path), scope):
            _print(findings, arguments.json)
            raise NmtError(
                f"{_tally(findings)}. `nmt sync` translates what is missing or stale, and `nmt sync --accept` confirms "
                "a text that is right as it is."
            )
        return
    with path_locked(path) if path.exists() else nullcontext():
        repository = Repository(path)
        is_new = not repository.lock.path.exists()
        try:
            if arguments.accept:
                _accept(repository, scope, arguments)
            else:
                _sync(repository, scope, arguments)
        finally:
            if is_new and repository.lock.path.exists():
                _merge_by_lines(repository.lock.path)


def _accept(repository: Repository, scope: Scope, arguments: argparse.Namespace) -> None:
    accepted = accept(repository, scope, arguments.key)
    _print(accepted, arguments.json)
    say(f"Accepted {_tally(accepted)}." if accepted else "There was nothing to accept.")


def _sync(repository: Repository, scope: Scope, arguments: argparse.Namespace) -> None:

    settings = repository.settings
    paths = arguments.model or [Path(each).expanduser() for each in settings.model]
    result = sync(
        repository,
        lambda target: engines_between(paths, settings.source_lang, target, arguments.device),
        arguments.redo,
        scope,
    )
    findings = by_urgency(result.findings)
    _print(findings, arguments.json)
    if result.written:
        strings, files = counted(result.translated, "string"), counted(len(result.written), "file")
        say(f"Translated {strings} and removed {result.removed:,}, in {files}.")
    if findings:
        say(f"To look at: {_tally(findings)}.")
    elif not result.written and not result.failures:
        say("All translations are up to date.")
    if result.failures:
        raise NmtError("\n".join(dict.fromkeys(result.failures)))


def _tally(findings: list[Finding]) -> str:
    kinds = Counter(each.kind for each in findings)
    return f"{counted(len(findings), 'finding')} ({', '.join(f'{count:,} {kind}' for kind, count in kinds.items())})"


def _merge_by_lines(lock: Path) -> None:
    is_in_git = any((folder / ".git").exists() for folder in lock.resolve().parents)
    if is_in_git and add_lines(lock.with_name(".gitattributes"), [f"/{lock.name} merge=union"]):
        say(f"Commit {lock} with the translations. .gitattributes now has git merge it by lines.")


def _print(findings: list[Finding], as_json: bool) -> None:
    for each in findings:
        print(json.dumps(asdict(each), ensure_ascii=False) if as_json else each)
