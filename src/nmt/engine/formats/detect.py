"""Telling a file's format from its content and, failing that, its name."""

import importlib
import pkgutil
import re
from functools import cache
from pathlib import PurePosixPath

from nmt.engine.formats import corpora, documents, strings
from nmt.engine.formats.base.decoding import head_text
from nmt.engine.formats.base.document import Document
from nmt.engine.formats.base.request import Format
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.system.errors import NmtError

PLUG_INS = ("nmt.engine.sync.corpus",)  # further modules with formats, which build on the others
_XML_ROOT = re.compile(r"(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>|\s)*+<(?:\w+:)?(\w+)", re.DOTALL)


@cache
def _all_formats() -> list[Format]:
    packages = corpora, documents, strings
    names = [f"{each.__name__}.{module.name}" for each in packages for module in pkgutil.iter_modules(each.__path__)]
    names.sort(key=lambda name: name.rpartition(".")[2])
    modules = map(importlib.import_module, [*names, *PLUG_INS])
    return [each for module in modules for each in getattr(module, "FORMATS", ())]


@cache
def known_formats() -> dict[str, Format]:
    """Those of corpora, by name."""
    return {each.name: each for each in _all_formats() if each.has_pairs}


@cache
def known_documents() -> dict[str, type[Document]]:
    """By suffix."""
    return {suffix: each.document for each in _all_formats() if each.document for suffix in each.document.suffixes}


def detect(file: CorpusFile) -> Format | None:
    """`text` is any other text: one side of a corpus, or a table. None is a binary file of no known kind."""
    formats, magic = known_formats().values(), file.head(4)
    suffix = PurePosixPath(file.plain_name).suffix.lower()
    named = [each for each in formats if suffix in each.suffixes]
    if found := [each for each in formats if PurePosixPath(file.name).name in each.names]:
        return found[0]
    if named and named[0].document and not named[0].document.is_text:  # a zip, as workbooks are too
        return named[0]
    if found := [each for each in formats if magic in each.magic]:
        return found[0]
    text = head_text(file).lstrip()
    if len(re.findall("[\x00-\x08]", text)) > max(2, len(text) / 100):
        return None
    root = _XML_ROOT.match(text)
    found = [each for each in formats if root and root[1].lower() in each.xml_roots]
    found = found or [each for each in formats if each.recognises and each.recognises(text)]
    found = [each for each in found if each in named] or found or named
    return found[0] if found else known_formats()["text"]


def document_kind(name: str) -> type[Document]:
    if not (kind := known_documents().get(PurePosixPath(name).suffix.lower())):
        known = ", ".join(known_documents())
        raise NmtError(f"{name} is no format that nmt translates: {known}. A CAT tool can export it as XLIFF.")
    return kind
