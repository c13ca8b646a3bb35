"""Score translations against references with sacreBLEU: BLEU and chrF, with 95% intervals.

examples:
  nmt score hypotheses.de reference.de --target-lang de
  nmt score hypotheses.ja first.ja second.ja --target-lang ja --json
"""

import argparse
import json
import tempfile
from pathlib import Path

from nmt.engine.cli.options import language
from nmt.engine.formats.base.decoding import TextFile
from nmt.engine.formats.base.options import ReadOptions
from nmt.engine.formats.base.unpack import STANDARD_INPUT, CorpusFile, seekable, unpack
from nmt.engine.metrics.scoring import score
from nmt.engine.metrics.settings import Score
from nmt.system.errors import NmtError
from nmt.system.settings import checked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hypotheses", metavar="HYP", help="detokenized translations, one a line; - is standard input")
    parser.add_argument("references", nargs="+", metavar="REF", help="a file for each reference")
    parser.add_argument("--target-lang", required=True, type=language, metavar="YY", help="chooses the tokenizer")
    parser.add_argument("--tokenize", help="another tokenizer: 13a, intl, zh, ja-mecab, ko-mecab, char or none")
    parser.add_argument("--encoding", help="of all files, where it is not detected")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> None:

    tokenize = checked(Score, {"tokenize": arguments.tokenize}).tokenize
    names = [arguments.hypotheses, *arguments.references]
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
    scores = score(texts[0][:count], [lines[:count] for lines in texts[1:]], arguments.target_lang, tokenize=tokenize)
    if arguments.json:
        print(json.dumps(vars(scores), indent=2))
    else:
        for each in scores.by_metric():
            print(f"{each.label} {each.value:6.2f} ± {each.interval:.2f}  {each.signature}")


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
