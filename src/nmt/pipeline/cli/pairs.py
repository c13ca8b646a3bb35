"""Print a corpus as the pipeline reads it, before filtering: a pair a line, tab-separated.

examples:
  nmt pairs memory.tmx --source-lang en --target-lang de
  nmt pairs corpus.en corpus.de --source-lang en --target-lang de
  nmt pairs strings.csv --columns 2 3 --source-lang en --target-lang de
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter

from nmt.engine.cli.options import language
from nmt.engine.formats.base.options import ReadOptions
from nmt.engine.formats.reading import describe_skipped
from nmt.pipeline.corpus.sources.locate import temporary_project
from nmt.pipeline.corpus.sources.reading import read_corpus
from nmt.pipeline.frames.columns import normalize_pairs
from nmt.pipeline.project.params.data import Corpus
from nmt.system.progress import say
from nmt.system.settings import checked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="a file, folder, archive, glob or URL; or two aligned files"
    )
    parser.add_argument("--source-lang", required=True, type=language, metavar="XX")
    parser.add_argument("--target-lang", required=True, type=language, metavar="YY")
    parser.add_argument("--normalize", action="store_true", help="also normalise the text, as cleaning does")
    parser.add_argument(
        "--similarity", action="store_true", help="add a column with how alike the sides are in meaning"
    )
    parser.add_argument("--similarity-model", metavar="MODEL", help="the encoder for that (default: LaBSE)")
    group = parser.add_argument_group("what a corpus in params.yaml can say")
    group.add_argument("--sacrebleu", metavar="NAME", help="a sacreBLEU test set, in place of FILE")
    group.add_argument("--members", nargs="+", metavar="PATTERN", help="files inside an archive or a folder")
    group.add_argument("--format", help="such as text, csv, tmx or xliff (default: detected)")
    group.add_argument("--encoding", help="such as cp1251 or shift_jis")
    group.add_argument("--delimiter", help=r"one character, or \t")
    group.add_argument("--quoted", action=argparse.BooleanOptionalAction, help="whether quotes enclose cells")
    group.add_argument("--header", action=argparse.BooleanOptionalAction, help="whether a table has a header")
    group.add_argument("--columns", nargs=2, metavar=("SOURCE", "TARGET"), help="by name, or by number from 1")
    group.add_argument("--skip-bad-rows", action="store_true", help="leave out rows of the wrong width")
    group.add_argument("--keep-unfinished", action="store_true", help="also read fuzzy and unapproved translations")
    group.add_argument("--sheet", help="the worksheet of an xlsx file")
    group.add_argument("--translator", help="which of several WMT references")


def run(arguments: argparse.Namespace) -> None:

    given = {name: getattr(arguments, name) for name in ("files", "sacrebleu", *ReadOptions.model_fields)}
    if arguments.columns:
        given["columns"] = [int(column) if column.isdecimal() else column for column in arguments.columns]
    if arguments.delimiter == r"\t":
        given["delimiter"] = "\t"
    corpus = checked(Corpus, given)
    skipped: Counter[str] = Counter()
    count, similarity = 0, None
    if arguments.similarity:
        from nmt.pipeline.corpus.cleaning.similarity import Similarity, find_encoder
        from nmt.pipeline.project.layout import Project
        from nmt.pipeline.project.params.cleaning import SIMILARITY_MODEL
        from nmt.system.storage import user_cache

        here = Project()
        cache = here.downloads if here.params_file.exists() else user_cache()
        similarity = Similarity(
            find_encoder(here, arguments.similarity_model or SIMILARITY_MODEL), cache / "similarity"
        )
    # Nothing is printed until all is read: sides of unequal length show only at the end.
    with temporary_project() as project, tempfile.TemporaryFile() as held:
        for chunk in read_corpus(corpus, arguments.source_lang, arguments.target_lang, project, skipped):
            pairs = normalize_pairs(chunk) if arguments.normalize else chunk.select("source", "target")
            if similarity:
                pairs = pairs.with_columns(similarity.of(normalize_pairs(chunk)))
            pairs.write_csv(held, float_precision=3, separator="\t", include_header=False, quote_style="never")
            count += len(chunk)
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)
    if skipped:
        say(f"{count:,} pairs{describe_skipped(skipped)}")
