"""A project's corrections as a corpus: the latest for each source, but for those that were withdrawn."""

from nmt.formats.ledger import STAMP, latest, read_entries
from nmt.formats.pairs import Pairs
from nmt.formats.request import Format, Request
from nmt.formats.unpack import CorpusFile

CORRECTIONS = "corrections.tsv"
# How params.yaml names that file's layout. Nothing is left to detection, since a correction may look like a header.
CORRECTION_OPTIONS = {"format": "tsv", "delimiter": "\t", "quoted": False, "header": False, "columns": [1, 2]}


def read_corrections(file: CorpusFile, request: Request) -> Pairs:
    return ((each.key, each.value) for each in latest(read_entries(request.text(file))).values() if each.value)


def _has_stamps(head: str) -> bool:
    return any(STAMP.fullmatch(line.rpartition("\t")[2].strip()) for line in head.split("\n") if line.count("\t") == 2)


FORMATS = (Format("corrections", read_corrections, recognises=_has_stamps),)
