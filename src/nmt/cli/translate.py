"""Translate standard input to standard output, a line for a line.

examples:
  echo "Save the file" | nmt translate
  nmt translate --model path/to/selected --beam 1 < text.en > text.de
"""

import argparse
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from nmt import layout
from nmt.errors import NmtError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=Path,
        metavar="DIR",
        help=f"a model folder (default: {layout.PRODUCTION}, or else {layout.SELECTED})",
    )
    parser.add_argument("--int8", action="store_true", help="use the int8 copy that each promoted version has")
    parser.add_argument(
        "--beam", "--beam-size", type=int, metavar="N", help="beam size; 1 is greedy (default: the model's)"
    )
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--encoding", help="of the input, if it is not UTF-8 or UTF-16. The output is UTF-8")


def run(arguments: argparse.Namespace) -> None:
    from nmt.progress import Progress, say
    from nmt.translation.streaming import arriving_lines
    from nmt.translation.translator import Translator

    folder = arguments.model or _default_model()
    if arguments.int8 and not (folder := folder / layout.INT8).is_dir():
        raise NmtError(f"{folder.parent} has no int8 copy. Only promoted versions have one: leave out --int8.")
    translator = Translator(folder, device=arguments.device, beam_size=arguments.beam)
    version = f" = {os.path.relpath(translator.folder)}" * folder.is_relative_to(layout.PRODUCTION)
    say(f"Model: {folder}{version} ({translator.card.text.source_lang} → {translator.card.text.target_lang})")
    with Progress("translating", unit="lines") as progress:
        for lines in arriving_lines(sys.stdin.fileno(), arguments.encoding):
            sys.stdout.buffer.write("".join(f"{line}\n" for line in translator.translate(lines)).encode())
            sys.stdout.buffer.flush()
            if not sys.stdout.isatty():
                progress.advance(len(lines))


def _default_model() -> Path:
    from nmt.versions.git import tags

    if layout.PRODUCTION.exists():
        return layout.PRODUCTION
    with suppress(NmtError, OSError):
        if tags("nmt/v*"):  # a clone: DVC has to fetch the model, which this process must not load
            subprocess.run(
                [sys.executable, "-P", "-m", "nmt", "models"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
            )
    return layout.PRODUCTION if layout.PRODUCTION.exists() else layout.SELECTED
