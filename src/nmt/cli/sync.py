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
from pathlib import Path

from nmt.cli.options import languages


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
    from nmt.cli import syncing

    syncing.run(arguments)
