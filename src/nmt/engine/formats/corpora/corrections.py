"""A project's corrections as a corpus: the latest for each source, but for those that were withdrawn."""

from nmt.engine.formats.base.ledger import EVERYWHERE, STAMP, latest, read_entries
from nmt.engine.formats.base.pairs import Pair, Pairs
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.text.units import Unit

CORRECTIONS = "corrections.tsv"
# How params.yaml names that file's layout. Nothing is left to detection, since a correction may look like a header.
CORRECTION_OPTIONS = {"format": "tsv", "delimiter": "\t", "quoted": False, "header": False, "columns": [1, 2]}


def read_corrections(file: CorpusFile, request: Request) -> Pairs:
    for entry in latest(read_entries(request.text(file))).values():
        if entry.value and entry.scope == EVERYWHERE:
            yield entry.key, entry.value
        elif entry.value:
            yield Pair.of(Unit([entry.key], [entry.value], context=entry.scope.context, form=entry.scope.form))


def _has_stamps(head: str) -> bool:
    rows = (line.split("\t") for line in head.split("\n"))
    return any(STAMP.fullmatch(cells[2].strip()) for cells in rows if len(cells) > 2)


FORMATS = (Format("corrections", read_corrections, recognises=_has_stamps, trust=approved),)
