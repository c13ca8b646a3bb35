"""Translate standard input to standard output, a line for a line.

examples:
  echo "Save the file" | nmt translate
  nmt translate --model path/to/selected --beam 1 < text.en > text.de
"""

import argparse
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from nmt.cli.models import follow_registry
from nmt.project.layout import INT8, Project
from nmt.system.errors import NmtError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=Path,
        metavar="DIR",
        help="a model folder (default: models/production, or else models/selected)",
    )
    parser.add_argument("--int8", action="store_true", help="use the int8 copy that each promoted version has")
    parser.add_argument(
        "--beam", "--beam-size", type=int, metavar="N", help="beam size; 1 is greedy (default: the model's)"
    )
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument(
        "--format", choices=["text", "html", "xml"], default="text", help="what each line of standard input is"
    )
    memory = parser.add_mutually_exclusive_group()
    memory.add_argument(
        "--memory",
        action="append",
        default=[],
        metavar="FILE",
        help="also use these pairs. May be repeated; the last wins",
    )
    memory.add_argument("--no-memory", action="store_true", help="use no memory, not even the model's own")
    parser.add_argument("--glossary", action="append", metavar="FILE", help="terms to use: CSV, TSV, xlsx or TBX")
    parser.add_argument("--pattern", action="append", default=[], metavar="REGEX", help="a further kind of placeholder")
    parser.add_argument(
        "--json", action="store_true", help="print an object a line, with origin, match, confidence and warnings"
    )
    parser.add_argument("--encoding", help="of the input, if it is not UTF-8 or UTF-16. The output is UTF-8")


def run(arguments: argparse.Namespace) -> None:
    from nmt.system.progress import Progress, say
    from nmt.text.normalize import prepare_lines
    from nmt.translation.streaming import arriving_lines
    from nmt.translation.translator import Translator

    project = Project.current()
    folder = arguments.model or default_model(project)
    if arguments.int8 and not (folder := folder / INT8).is_dir():
        raise NmtError(f"{folder.parent} has no int8 copy. Only promoted versions have one: leave out --int8.")
    translator = Translator(
        folder,
        device=arguments.device,
        beam_size=arguments.beam,
        memory=not arguments.no_memory and arguments.memory,
        glossary=arguments.glossary,
        patterns=arguments.pattern,
    )
    version = f" = {os.path.relpath(translator.folder)}" * folder.is_relative_to(project.production)
    say(f"Model: {folder}{version} ({translator.card.text.source_lang} → {translator.card.text.target_lang})")
    done = 0
    with Progress("translating", unit="lines") as progress:
        for lines in arriving_lines(sys.stdin.fileno(), arguments.encoding):
            ready = [line.rstrip("\r") for line in lines] if arguments.json else prepare_lines(lines, normalize=False)
            results = translator.translate_detailed(ready, format=arguments.format)
            printed = (json.dumps(vars(each), ensure_ascii=False) if arguments.json else each.text for each in results)
            sys.stdout.buffer.write("".join(f"{line}\n" for line in printed).encode())
            for number, each in enumerate(() if arguments.json else results, done + 1):
                if each.warnings:
                    say(f"Warning: line {number}: {'; '.join(each.warnings)}")
            done += len(lines)
            sys.stdout.buffer.flush()
            if not sys.stdout.isatty():
                progress.advance(len(lines))


def default_model(project: Project) -> Path:
    if not project.production.exists() and project.params_file.exists():
        from nmt.versions.registry import Registry

        with suppress(NmtError, OSError):  # in a clone, DVC has yet to fetch the production model
            follow_registry(project, Registry.read(project))
    return project.production if project.production.exists() else project.selected
