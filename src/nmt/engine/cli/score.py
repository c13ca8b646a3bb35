"""Score translations against references by BLEU, chrF and any further metric, with 95% intervals.

In a project, the metrics under score.metrics are taken too.

examples:
  nmt score hypotheses.de reference.de --target-lang de
  nmt score hypotheses.ja first.ja second.ja --target-lang ja --json
  nmt score hyp.de ref.de --target-lang de --source text.en --metric 'comet=./comet {source} {hypothesis} {reference}'
"""

import argparse
import json
import tempfile
from contextlib import suppress
from pathlib import Path

from nmt.engine.cli.options import language
from nmt.engine.formats.base.decoding import TextFile
from nmt.engine.formats.base.options import ReadOptions
from nmt.engine.formats.base.unpack import STANDARD_INPUT, CorpusFile, seekable, unpack
from nmt.engine.metrics.metric import Segments
from nmt.engine.metrics.scoring import Metrics, Scores, metrics_of
from nmt.engine.metrics.settings import Score
from nmt.engine.projects.layout import Layout
from nmt.engine.projects.listing import read_params, section_in
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.settings import checked
from nmt.system.yaml_files import parse_yaml


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hypotheses", metavar="HYP", help="detokenized translations, one a line; - is standard input")
    parser.add_argument("references", nargs="+", metavar="REF", help="a file for each reference")
    parser.add_argument("--target-lang", required=True, type=language, metavar="YY", help="chooses the tokenizer")
    parser.add_argument("--tokenize", help="another tokenizer: 13a, intl, zh, ja-mecab, ko-mecab, char or none")
    parser.add_argument("--source", metavar="FILE", help="the source text, for a metric that reads it")
    parser.add_argument(
        "--metric", action="append", default=[], metavar="NAME=COMMAND",
        help="a command that prints a score for each line. May be repeated",
    )  # fmt: skip
    parser.add_argument("--encoding", help="of all files, where it is not detected")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> None:

    metrics = _metrics(arguments)
    names = [arguments.hypotheses, *arguments.references, *filter(None, [arguments.source])]
    texts = [_read(name, arguments.target_lang, arguments.encoding) for name in names]
    # Blank lines at the very end of a file shift nothing.
    count = min(map(len, texts))
    for name, lines in zip(names, texts, strict=True):
        if not lines:
            raise NmtError(f"{name} is empty. Give a file with one sentence on each line.")
        if any(line.strip() for line in lines[count:]):
            shortest = names[[len(each) for each in texts].index(count)]
            raise NmtError(
                f"{name} has {len(lines):,} lines, but {shortest} has {count:,}. Give every file one line for "
                f"each sentence."
            )
    hypotheses, *others = (lines[:count] for lines in texts)
    sources = others.pop() if arguments.source else []
    scores = Scores.of(metrics, Segments(hypotheses, others, sources))
    if arguments.json:
        print(json.dumps(scores.flat() | {"sentences": scores.sentences}, indent=2))
    else:
        for each in scores.by_metric().values():
            print(f"{each.label} {each.figures:>13}  {each.signature}")


def _metrics(arguments: argparse.Namespace) -> Metrics:
    project, of_project = Layout(), {}
    with suppress(NmtError):  # BLEU needs no project
        document = parse_yaml(read_params(project.params_file), str(project.params_file))
        of_project = section_in(section_in(document, "score"), "metrics") if isinstance(document, dict) else {}
    given = {name: command for name, _, command in (each.partition("=") for each in arguments.metric)}
    settings = checked(Score, {"tokenize": arguments.tokenize, "metrics": of_project | given})
    metrics = metrics_of(settings, arguments.target_lang, store=project.metric_scores if of_project else None)
    for name, each in settings.metrics.items():
        if "{source}" in each.command and not arguments.source:
            if name in given:
                raise NmtError(f"The metric {name} reads the source text. Give that with --source FILE.")
            say(f"Note: {name} is left out, since it reads the source text. Give that with --source FILE.")
            del metrics[name]
    return metrics


def _read(name: str, target_lang: str, encoding: str | None) -> list[str]:
    """The lines unchanged, not even by NFC, so that scores equal those of sacreBLEU's own command."""

    checked(ReadOptions, {"encoding": encoding})
    given = STANDARD_INPUT if name == "-" else CorpusFile(name, Path(name).expanduser())
    if not given.path.exists():
        raise NmtError(f"{name} does not exist. Correct the path.")
    with tempfile.TemporaryDirectory() as scratch:
        files = [] if given.path.is_dir() else unpack(seekable(given, Path(scratch)), [], Path(scratch))
        if len(files) != 1:
            raise NmtError(f"{name} is several files, or none. Give one.")
        return list(TextFile.open(files[0], (target_lang,), encoding).lines())
