"""Streaming XML safely, and taking the text out of a segment."""

import html
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from nmt.corpus.formats.detect import head_text
from nmt.corpus.formats.request import Request
from nmt.corpus.unpack import CorpusFile
from nmt.errors import NmtError

# XML forbids these controls, but translation tools write them, raw and as references.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*(?:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));",
    re.IGNORECASE,
)
# These elements hold the original document's own codes, such as <b>, and no text but what is in a <sub>.
_CODES = {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"}
_PLACEHOLDER = re.compile(r"%(\d+\$|\(\w+\))?[-+#0]?[\d.]*[lhz]*[a-zA-Z@]|\$\w+|%\d+|[$%]?\{\{?[^{}<>\\]*\}\}?")
_BREAK = re.compile(r"<br\s*/?>|\\n|\s+", re.IGNORECASE)


def local_name(element: Any) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def elements(file: CorpusFile, request: Request, *names: str) -> Iterator[Any]:
    """Each complete element of these names, freed once the caller moves on. No outside entity is resolved."""
    declared = re.match(r"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""", head_text(file))
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8",
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
    )
    try:
        rest = ""
        for index, block in enumerate(request.text(file, declared and declared[1]).blocks()):
            block = rest + (block if index else block.lstrip())
            cut = len(block) if "&" not in block[-12:] else block.rindex("&")  # not inside a reference
            block, rest = block[:cut], block[cut:]
            for start in range(0, len(data := _FORBIDDEN.sub(" ", block).encode()), 2**16):
                parser.feed(data[start : start + 2**16])
                _refuse_unknown_entities(parser, file)
                for _, element in parser.read_events():
                    yield element
                    element.clear()
                    while element.getprevious() is not None and element.getparent() is not None:
                        del element.getparent()[0]
        parser.feed(rest.encode())
        parser.close()
        yield from (element for _, element in parser.read_events())
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", line \d+, column \d+.*", "", error.msg, flags=re.DOTALL).strip()
        raise NmtError(
            f"{file.name}:{error.lineno or 1}: not well-formed XML ({cause}). Mend it, or export the file again."
        ) from None


def _refuse_unknown_entities(parser: Any, file: CorpusFile) -> None:
    # With a DOCTYPE, libxml2 only logs an entity that it does not know, and leaves it out of the text.
    for entry in parser.feed_error_log:
        if "ENTITY" in entry.type_name:
            raise NmtError(
                f"{file.name}:{entry.line}: {entry.message.strip()}. Entities from outside the file are never "
                "resolved: write the text itself in its place."
            )


def segment_text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        name = local_name(child)
        if name in _CODES:
            parts += [
                _code_text(child),
                *(f" {segment_text(sub)} " for sub in child if local_name(sub) == "sub"),
            ]
        elif name == "cp":
            parts.append(" ")  # XLIFF 2's spelling of a control character
        elif name and child.get("mtype") != "x-sdl-deleted":  # a tracked deletion
            parts.append(segment_text(child))
        parts.append(child.tail or "")
    return re.sub(" {2,}", " ", "".join(parts)) if len(parts) > 1 else parts[0]


def _code_text(element: Any) -> str:
    """A placeholder stays, a line break becomes a space, and any other code goes."""
    codes = [element.text, *(element.get(name) for name in ("equiv-text", "equiv", "disp"))]
    if reference := element.get("dataRef"):
        unit = next(element.iterancestors("{*}unit"), element)
        codes += [data.text for data in unit.iter("{*}data") if data.get("id") == reference]
    for code in filter(None, codes):
        if local_name(element) in ("ph", "x") and _PLACEHOLDER.fullmatch(code):
            return code
        if re.fullmatch(r"&#?\w+;", code):
            return html.unescape(code)
        if _BREAK.fullmatch(code):
            return " "
    return " " * ("lb" in (element.get("ctype"), element.get("type")) or element.get("subType") == "xlf:lb")
