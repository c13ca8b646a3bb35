"""Translate standard input to standard output, a line for a line.

examples:
  echo "Save the file" | nmt translate
  nmt translate --model path/to/selected --beam 1 < text.en > text.de
"""

import argparse
import sys
from pathlib import Path

from nmt import layout
from nmt.cli.options import checked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help=f"a model folder (default: {layout.SELECTED})")
    parser.add_argument(
        "--beam", "--beam-size", type=int, metavar="N", help="beam size; 1 is greedy (default: the model's)"
    )
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--encoding", help="of the input, if it is not UTF-8 or UTF-16. The output is UTF-8")


def run(arguments: argparse.Namespace) -> None:
    from nmt.params.schema import Decode
    from nmt.progress import Progress, say
    from nmt.translation.streaming import arriving_lines
    from nmt.translation.translator import Translator

    checked(Decode, {"beam_size": arguments.beam})
    folder = arguments.model or layout.SELECTED
    translator = Translator(folder, device=arguments.device, beam_size=arguments.beam)
    say(f"Model: {folder} ({translator.card.text.source_lang} → {translator.card.text.target_lang})")
    with Progress("translating", unit="lines") as progress:
        for lines in arriving_lines(sys.stdin.fileno(), arguments.encoding):
            sys.stdout.buffer.write("".join(f"{line}\n" for line in translator.translate(lines)).encode())
            sys.stdout.buffer.flush()
            if not sys.stdout.isatty():
                progress.advance(len(lines))
