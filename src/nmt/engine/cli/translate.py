"""Translate standard input to standard output, a line for a line, or translate documents.

Documents are PO, XLIFF, JSON, YAML, Android's, Java's and Apple's strings, DOCX, HTML, Markdown, subtitles and text.

examples:
  echo "Save the file" | nmt translate
  nmt translate --model path/to/selected --beam 1 < text.en > text.de
  nmt translate --model google-t5/t5-small --target-lang de < text.en
  nmt translate --format html --glossary terms.csv --json < fragments.en
  nmt translate messages.po help/ --output translated/
  nmt translate docs/ --target-lang de,fr --output 'site/{lang}'
"""

import argparse
import json
import os
import re
import sys
from functools import partial
from pathlib import Path

from nmt.engine.cli.engines import load_engine, places_in
from nmt.engine.cli.options import language, languages
from nmt.engine.formats.base.options import ReadOptions
from nmt.engine.model.settings import Decode, EngineSettings
from nmt.engine.model.students import find_student
from nmt.engine.projects.finding import Place
from nmt.engine.projects.layout import Layout
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.normalize import prepare_lines
from nmt.engine.text.units import Outcome, Translate, Unit
from nmt.engine.translation.documents import Summary, kind_of_document, planned_outputs, translate_file
from nmt.engine.translation.engine import Engine, translate_lines
from nmt.engine.translation.routes import all_routes, choose_routes, ends, translate_through
from nmt.engine.translation.streaming import arriving_lines
from nmt.system.errors import NmtError
from nmt.system.progress import Progress, say
from nmt.system.settings import checked
from nmt.system.storage import write_bytes
from nmt.system.units import counted

LANG = "{lang}"
SEGMENTS_AT_ONCE = 500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="documents, or folders of them")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="where their translations go, under the same names. {lang} stands for the language",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist in DIR, inputs included")
    parser.add_argument(
        "--model",
        type=Path,
        help="a model folder, a project, a version such as v3, or a published model (default: this project's "
        "production model, or else its selected one)",
    )
    parser.add_argument("--source-lang", type=language, metavar="XX", help="where there are several directions")
    parser.add_argument("--target-lang", type=languages, metavar="YY[,ZZ]")
    parser.add_argument("--fast", action="store_true", help="use the model's student, which is faster and less good")
    parser.add_argument("--int8", action="store_true", help="quantise the weights as they are loaded, for speed")
    parser.add_argument("--beam", type=int, metavar="N", help="beam size; 1 is greedy (default: the model's)")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--encoding", help="of the input, if it is not UTF-8 or UTF-16. Standard output is UTF-8")
    parser.add_argument(
        "--format", choices=["text", "html", "xml"], default="text", help="what each line of standard input is"
    )
    memory = parser.add_mutually_exclusive_group()
    memory.add_argument(
        "--memory",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help="also use these pairs. May be repeated; the last wins",
    )
    memory.add_argument("--no-memory", action="store_true", help="use no memory, not even the model's own")
    parser.add_argument(
        "--glossary", action="append", type=Path, default=[], metavar="FILE", help="terms to use: CSV, TSV, xlsx or TBX"
    )
    parser.add_argument("--pattern", action="append", default=[], metavar="REGEX", help="a further kind of placeholder")
    parser.add_argument(
        "--json",
        action="store_true",
        help="print an object for each line or segment, with origin, match, confidence and warnings",
    )


def run(arguments: argparse.Namespace) -> None:

    if bool(arguments.files) != bool(arguments.output):
        raise NmtError("Give documents together with --output DIR. Lines come from standard input.")
    checked(Decode, {"beam_size": arguments.beam})
    checked(ReadOptions, {"encoding": arguments.encoding})
    checked(EngineSettings, {"patterns": arguments.pattern})
    path = arguments.model or (Path() if Layout().params_file.exists() else Layout().selected)
    places = places_in([path], arguments.source_lang, arguments.target_lang)
    known, has_placeholder = all_routes(places), LANG in str(arguments.output)
    routes = choose_routes(known, arguments.source_lang, arguments.target_lang, may_be_all=has_placeholder)
    if routes[1:] and not has_placeholder:
        raise NmtError(f"Several languages need documents, and a folder for each, as in --output 'site/{LANG}'.")
    failures, has_folders = [], any(each.is_dir() for each in (*arguments.memory, *arguments.glossary))
    for route, asked in zip(routes, arguments.target_lang or [ends(each)[1] for each in routes], strict=True):
        is_shared = len(routes) > 1 or len(route) > 1 or (len(places) > 1 and has_folders)
        translate = partial(translate_through, [_engine(places[pair], arguments, is_shared) for pair in route])
        if not arguments.files:
            _translate_lines(translate, route[0][0], arguments)
            continue
        tags = [asked, *(arguments.target_lang or ()), *(ends(each)[1] for each in known if each[0][0] == route[0][0])]
        folders = [Path(str(arguments.output).replace(LANG, tag)) for tag in tags]
        if failure := _translate_documents(translate, ends(route), folders, arguments):
            failures.append(f"{asked}: {failure}" if routes[1:] else failure)
    if failures:
        raise NmtError("\n".join(failures))


def _engine(place: "Place", arguments: argparse.Namespace, is_shared: bool) -> "Engine":

    options = {"beam_size": arguments.beam, "int8": arguments.int8, "patterns": arguments.pattern}
    if arguments.fast and not find_student(place.link()):
        say(f"Note: {place.link()} has no student, and translates itself. student.minutes in params.yaml makes one.")
    engine = load_engine(place, arguments.device, not arguments.no_memory, fast=arguments.fast, **options)
    return engine.with_files(arguments.memory, arguments.glossary, is_shared)


def _translate_lines(translate: "Translate", language: str, arguments: argparse.Namespace) -> None:

    done = 0
    with Progress("translating", unit="lines") as progress:
        for lines in arriving_lines(sys.stdin.fileno(), language, arguments.encoding):
            head, hint = "\n".join(lines[:200]), "Name the file instead: nmt translate FILE --output DIR"
            if not done and (kind := kind_of_document(head)) and (kind, arguments.format) != ("an HTML page", "html"):
                raise NmtError(
                    f"Standard input looks like {kind}, which a translation line by line would break. {hint}"
                )
            if not done and re.search(r"(?m)^(```|#{1,6} \w.*\n\s*\n)|\A---\n", head):
                say(f"Warning: standard input looks like Markdown. {hint}")
            ready = [line.rstrip("\r") for line in lines] if arguments.json else prepare_lines(lines, normalize=False)
            results = translate_lines(translate, ready, Syntax(Format(arguments.format)))
            if arguments.json:
                printed = [json.dumps(vars(each), ensure_ascii=False) for each in results]
            else:  # a correction may have line breaks
                printed = prepare_lines([each.text for each in results], normalize=False)
            sys.stdout.buffer.write("".join(f"{line}\n" for line in printed).encode())
            sys.stdout.buffer.flush()
            done += len(lines)
            if not sys.stdout.isatty():
                progress.advance(len(lines))
            for number, each in enumerate(() if arguments.json else results, done - len(lines) + 1):
                if each.warnings:
                    say(f"Warning: line {number}: {'; '.join(each.warnings)}")


def _translate_documents(
    translate: "Translate", languages: tuple[str, str], folders: list[Path], arguments: argparse.Namespace
) -> str:
    """The first folder is this language's. Returns what has failed, if anything."""

    skipped: list[Path] = []
    plan, summary, failures = (
        list(planned_outputs(arguments.files, folders[0], skipped, folders[1:], languages[0])),
        Summary(details=[] if arguments.json else None),
        0,
    )
    inputs = {path.resolve() for path, _ in plan}
    written: set[Path] = set()
    with Progress("translating", unit="segments") as progress:

        def in_parts(units: list[Unit]) -> list[Outcome]:
            results: list[Outcome] = []
            for start in range(0, len(units), SEGMENTS_AT_ONCE):
                results += translate(units[start : start + SEGMENTS_AT_ONCE])
                progress.advance(len(results) - start, f"file {len(written) + failures + 1} of {len(plan)}")
            return results

        for path, output in plan:
            try:
                if output in written:
                    raise NmtError(
                        f"{path} would go to {output}, as another input did. Name their common folder instead."
                    )
                if output.resolve() in inputs and not (arguments.overwrite and output.resolve() == path.resolve()):
                    raise NmtError(f"{output} is an input. Choose another --output, or pass --overwrite.")
                content = translate_file(path, str(path), languages, in_parts, summary, arguments.encoding)
                _write(output, content, arguments.overwrite)
                written.add(output)
            except (NmtError, OSError) as error:
                say(f"nmt: {error}")
                failures += 1
    if skipped:
        say(f"Note: {counted(len(skipped), 'file')} of other formats left out, such as {skipped[0]}.")
    closing = f"Wrote {counted(len(written), 'file')} to {folders[0]}. {summary}"
    if summary.details is None:
        print(*summary.doubts, closing, sep="\n")
    else:
        sys.stdout.writelines(f"{json.dumps(each, ensure_ascii=False)}\n" for each in summary.details)
        say(closing)
    if not plan:
        raise NmtError("There is no document in these folders.")
    return f"{counted(failures, 'file')} could not be translated." if failures else ""


def _write(output: Path, content: bytes, may_replace: bool) -> None:

    if output.is_file() and output.read_bytes() == content:
        return
    if output.is_dir():
        raise NmtError(f"{output} is a folder. Move it away, or choose another --output.")
    if os.path.lexists(output) and not may_replace:
        raise NmtError(f"{output} exists with other content, and was left alone. Pass --overwrite to replace it.")
    write_bytes(output.resolve(), content)
