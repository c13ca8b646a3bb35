"""Telling a file's format from its content and, failing that, its name."""

import importlib
import pkgutil
import re
from functools import cache
from pathlib import PurePosixPath

from nmt.formats import readers
from nmt.formats.decoding import head_text
from nmt.formats.request import Format
from nmt.formats.unpack import CorpusFile

_XML_ROOT = re.compile(r"(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>|\s)*+<(?:\w+:)?(\w+)", re.DOTALL)


@cache
def known_formats() -> dict[str, Format]:
    modules = (
        importlib.import_module(f"{readers.__name__}.{each.name}") for each in pkgutil.iter_modules(readers.__path__)
    )
    return {each.name: each for module in modules for each in module.FORMATS}


def detect(file: CorpusFile) -> Format | None:
    """`text` is any other text: one side of a corpus, or a table. None is a binary file of no known kind."""
    formats, magic = known_formats().values(), file.head(4)
    if found := [each for each in formats if magic in each.magic]:
        return found[0]
    text = head_text(file).lstrip()
    if len(re.findall("[\x00-\x08]", text)) > max(2, len(text) / 100):
        return None
    root, suffix = _XML_ROOT.match(text), PurePosixPath(file.plain_name).suffix.lower()
    found = [each for each in formats if root and root[1].lower() in each.xml_roots]
    found = found or [each for each in formats if each.recognises and each.recognises(text)]
    found = found or [each for each in formats if suffix in each.suffixes]
    return found[0] if found else known_formats()["text"]
