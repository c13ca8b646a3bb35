"""Count the words of documents by how well the memory matches them, as translators quote a job.

In a repository that `nmt sync` keeps, it also says how much of the machine's text people have changed.

examples:
  nmt analyse manual.docx locales/en.json --target-lang de
  nmt analyse docs/ --model ../mt --csv > quote.csv
  nmt analyse
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nmt.engine.cli.engines import load_engine, places_in
from nmt.engine.cli.options import language, languages
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.detect import document_kind
from nmt.engine.memory.memory import Memory, Preparation
from nmt.engine.projects.layout import Layout
from nmt.engine.sync.analysis import BANDS, WordCount, edits_by_model
from nmt.engine.sync.repository import Repository
from nmt.engine.sync.reviews import reviewed
from nmt.engine.sync.settings import SETTINGS
from nmt.engine.translation.documents import planned_outputs
from nmt.engine.translation.routes import all_routes, choose_routes, ends
from nmt.system.errors import NmtError
from nmt.system.tables import spreadsheet, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="documents, or folders of them")
    parser.add_argument(
        "--model",
        type=Path,
        metavar="PATH",
        help="whose memory counts (default: that of translate.yaml, or this project)",
    )
    parser.add_argument(
        "--memory",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help="also count matches in these pairs. With both languages given, it needs no model",
    )
    parser.add_argument("--source-lang", type=language, metavar="XX")
    parser.add_argument("--target-lang", type=languages, metavar="YY[,ZZ]", help="default: all")
    parser.add_argument("--csv", action="store_true", help="print CSV")


def run(arguments: argparse.Namespace) -> None:

    repository = Repository(Path(SETTINGS)) if Path(SETTINGS).exists() else None
    if not (arguments.files or repository):
        raise NmtError(f"Name the documents to count, or go to a repository that has a {SETTINGS}.")
    tables = [list(_word_rows(arguments, repository))] if arguments.files else []
    if repository and not (arguments.files and arguments.csv):  # a CSV file has one table
        tables.append(list(_edit_rows(repository)))
    print("\n\n".join(spreadsheet(rows).rstrip() if arguments.csv else table(rows) for rows in tables))


def _word_rows(arguments: argparse.Namespace, repository: "Repository | None") -> Iterator[list[str]]:

    yield ["file", "language", *BANDS, "total"]
    for pair, memory in _memories(arguments, repository):
        count, total = WordCount(memory, pair[0]), Counter[str]()
        paths = [path for path, _ in planned_outputs(arguments.files, Path("/"), [], language=pair[0])]
        if not paths:
            raise NmtError("There is no document in these folders.")
        for path in paths:
            document = document_kind(str(path)).load(CorpusFile(str(path), path), pair)
            total += (words := count.of(unit for unit in document.units if unit.is_open))
            yield [str(path), pair[1], *(str(words[band]) for band in BANDS), str(words.total())]
        if paths[1:]:
            yield ["all files", pair[1], *(str(total[band]) for band in BANDS), str(total.total())]


def _memories(
    arguments: argparse.Namespace, repository: "Repository | None"
) -> Iterator[tuple[tuple[str, str], "Memory"]]:

    settings = repository.settings if repository else None
    source = arguments.source_lang or (settings.source_lang if settings else None)
    targets = arguments.target_lang or (settings.target_langs if settings else None)
    paths = [arguments.model] if arguments.model else list(map(Path, settings.model if settings else ()))
    places = places_in(paths or ([Path()] if Layout().params_file.exists() else []))
    if places:
        routes = choose_routes(all_routes(places), source, targets, may_be_all=True)
    elif source and targets:
        routes = [((source, target),) for target in targets]
    else:
        raise NmtError("Name a model with --model, or the languages with --source-lang and --target-lang.")
    for route, target in zip(routes, targets or [ends(each)[1] for each in routes], strict=True):
        pair = ends(route)[0], target
        memory = load_engine(places[route[0]], "cpu").memory if places and len(route) == 1 else Memory(Preparation())
        if repository and target in repository.settings.target_langs:
            opened = list(map(repository.open, repository.jobs(target)))
            memory = memory.with_units(reviewed(repository, target, opened))
        for path in arguments.memory:
            memory = memory.with_file(path, pair, is_shared=len(routes) > 1)
        yield pair, memory


def _edit_rows(repository: "Repository") -> Iterator[list[str]]:

    yield ["language", "model", "machine strings", "changed by people", "edit rate"]
    for (target, version), each in edits_by_model(repository).items():
        shares = each.changed / each.strings, each.edits / max(1, each.words)
        yield [target, version, str(each.strings), *(f"{share:.1%}" for share in shares)]
