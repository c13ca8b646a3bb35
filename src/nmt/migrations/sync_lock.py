"""A lock of version 1 followed the paragraphs of a DOCX file and the cues of subtitles. Each is one unit now."""

import html
import io
import re
import zipfile
from itertools import groupby

from nmt.engine.formats.base.document import Document
from nmt.engine.sync.lock import END, PERSON, RETIRED, WHOLE, LockEntry, checksum
from nmt.engine.sync.whole import fingerprint
from nmt.engine.text.segment import plain

_PART_OF = " ⁂ "  # stood between a cue and the sentence that it is a part of


def as_one_unit(records: list[LockEntry], source: Document, target: Document) -> list[LockEntry]:
    """The file is the machine's if it has just the machine's words, and nothing else that the source lacks.

    What people wrote for a paragraph or a whole sentence is retired, and so stays in the memory.
    """
    parts = _by_sentences(sorted(each for each in records if each.key != END))
    texts, present = [each.text for each in parts], _texts(target)
    is_untouched = _words(present) == _words(texts) and _surroundings(target) == _surroundings(source)
    is_machines = parts and is_untouched and not any(each.is_persons for each in parts)
    if source.is_text:
        is_current = _words(_texts(source)) == _words([each.source for each in parts])
    else:
        is_current = any(each.key == END and each.layout == checksum(source.content) for each in records)
    by = parts[0].by if is_machines else PERSON
    whole = LockEntry(WHOLE, fingerprint(source) if is_current else "", fingerprint(target), by, is_aligned=False)
    retired = [
        LockEntry(record.key, record.source, now, RETIRED)
        for record, now in zip(parts, present if len(present) == len(parts) else texts, strict=True)
        if record.is_aligned and (record.is_persons or now != record.text)
    ]
    return [whole, *retired]


def _by_sentences(records: list[LockEntry]) -> list[LockEntry]:
    """In plain text, with one record for the cues of a sentence."""
    joined = []
    for sentence, run in groupby(records, lambda each: each.source.partition(_PART_OF)[2] or each):
        cues = list(run)
        source = " ".join(_plain(each.source.partition(_PART_OF)[0]) for each in cues)
        by = PERSON if any(each.is_persons for each in cues) else cues[0].by
        text = " ".join(_plain(each.text) for each in cues)
        joined.append(LockEntry(cues[0].key, source, text, by, is_aligned=not isinstance(sentence, str)))
    return joined


def _plain(text: str) -> str:
    return " ".join(html.unescape(re.sub("<[^<>]*>", "", text)).split())


def _texts(document: Document) -> list[str]:
    """Descriptions of pictures were not translated then."""
    units = (unit for unit in document.units if document.is_text or unit.place[2])
    return [_plain(plain(unit.source)) if document.is_text else " ".join(plain(unit.source).split()) for unit in units]


def _words(texts: list[str]) -> list[str]:
    return re.findall(r"\w+", " ".join(texts))


def _surroundings(document: Document) -> object:
    """The times of subtitles, or the members of a DOCX file that hold no text."""
    if document.is_text:
        return re.findall(r"[\d:.,]+ *--> *[\d:.,]+", document.text)
    if not document.content:
        return None
    with zipfile.ZipFile(io.BytesIO(document.content)) as archive:
        with_text = {unit.key for unit in document.units}
        return {each.filename: each.CRC for each in archive.infolist() if each.filename not in with_text}
