"""Telling a file's format from its content and, failing that, its name."""

import json
import re
from pathlib import PurePosixPath

from nmt.corpus.decoding import unicode_encoding
from nmt.corpus.unpack import CorpusFile
from nmt.params.data import Format

_MAGIC: dict[bytes, Format] = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "xlsx",
    b"\xde\x12\x04\x95": "mo",
    b"\x95\x04\x12\xde": "mo",
}
_ROOTS: dict[str, Format] = {
    "tmx": "tmx", "xliff": "xliff", "dataset": "wmt-xml",
    "srcset": "sgml", "refset": "sgml", "tstset": "sgml", "mteval": "sgml",
}  # fmt: skip
_SUFFIXES: dict[str, Format] = {
    ".tsv": "tsv", ".tab": "tsv", ".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl",
    ".tmx": "tmx", ".xlf": "xliff", ".xliff": "xliff", ".po": "po", ".pot": "po", ".sgm": "sgml", ".sgml": "sgml",
}  # fmt: skip


def head_text(file: CorpusFile) -> str:
    head = file.head(2**16)
    return head.decode(unicode_encoding(head) or "utf-8", "replace").lstrip("\ufeff")


def detect(file: CorpusFile) -> Format | None:
    """`text` is any other text: one side of a corpus, or a table. None is a binary file of no known kind."""
    if found := _MAGIC.get(file.head(4)):
        return found
    text = head_text(file).lstrip()
    if len(re.findall("[\x00-\x08]", text)) > max(2, len(text) / 100):
        return None
    root = re.match(r"(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>|\s)*+<(?:\w+:)?(\w+)", text, re.DOTALL)
    if root and root[1].lower() in _ROOTS:
        return _ROOTS[root[1].lower()]
    if re.search(r'^msgid\s*"', text, re.MULTILINE) and re.search(r"^msgstr", text, re.MULTILINE):
        return "po"
    if text.startswith("{") and _is_json(text.partition("\n")[0]):
        return "jsonl"
    return _SUFFIXES.get(PurePosixPath(file.plain_name).suffix.lower(), "text")


def _is_json(line: str) -> bool:
    try:
        return bool(json.loads(line, strict=False))
    except (ValueError, RecursionError):
        return False
