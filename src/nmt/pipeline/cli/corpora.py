"""List the public corpora of a language pair, the newest version of each first. It needs no network.

Give a name to `nmt init --train dataset:NAME`, or as `{dataset: NAME}` in params.yaml.

examples:
  nmt corpora --source-lang en --target-lang de
  nmt corpora --source-lang en --target-lang de europarl
"""

import argparse
from urllib.parse import urlsplit

from nmt.engine.cli.options import language
from nmt.pipeline.corpus.sources.datasets import datasets_of
from nmt.system.errors import NmtError
from nmt.system.progress import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("word", nargs="?", default="", metavar="WORD", help="only those whose name has it")
    parser.add_argument("--source-lang", required=True, type=language, metavar="XX")
    parser.add_argument("--target-lang", required=True, type=language, metavar="YY")


def run(arguments: argparse.Namespace) -> None:
    languages, word = (arguments.source_lang, arguments.target_lang), arguments.word
    found = [
        each for each in datasets_of(languages) if word.lower().replace("-", "_") in each.name.lower().replace("-", "_")
    ]
    if not found:
        hint = f" with {word!r} in its name. Leave that word out to see all." if word else ". Check the two codes."
        raise NmtError(f"The index has no {'-'.join(languages)} corpus{hint}")
    for each in found:
        print(f"{each.name:<56} {'test set' if each.is_test_set else '':<8} {urlsplit(each.urls[0]).hostname}")
    say("Each corpus has terms of its own, which its host states. Keep test sets out of training.")
