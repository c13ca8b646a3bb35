"""What `nmt sync` does in each of its modes, and what it prints."""

import argparse
import json
from collections import Counter
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from nmt.sync.accepting import accept
from nmt.sync.findings import Finding, by_urgency, check
from nmt.sync.repository import Repository
from nmt.sync.scope import Scope
from nmt.sync.settings import SETTINGS
from nmt.system.errors import NmtError
from nmt.system.locks import path_locked
from nmt.system.progress import say
from nmt.system.storage import add_lines
from nmt.system.units import counted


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
    from nmt.cli.engines import engines_between
    from nmt.sync.run import sync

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
