"""Reading XML safely, as a stream or with the place of each element."""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree

from nmt.engine.formats.base.decoding import head_text
from nmt.engine.formats.base.request import Request
from nmt.engine.formats.base.tree import Node
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.system.errors import FileError, NmtError

# XML forbids these controls, but translation tools write them, raw and as references.
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f]"
_FORBIDDEN = re.compile(rf"{_CONTROL}|&#(?:x0*(?:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));", re.IGNORECASE)
_MARKUP = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<!DOCTYPE(?:[^>\[]|\[.*?\]\s*(?=>))*+>|<(?:[^>"']|"[^"]*"|'[^']*')*+>""",
    re.DOTALL,
)
DECLARATION = r"""^\s*<\?xml[^>]*encoding=["']([\w.-]+)"""
# XLIFF embeds its original as one huge text node. Entity expansion stays limited all the same.
_SAFE = {"encoding": "utf-8", "resolve_entities": "internal", "load_dtd": False, "no_network": True, "huge_tree": True}


def local_name(element: Any) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def elements(file: CorpusFile, request: Request, *names: str) -> Iterator[Any]:
    """Each complete element of these names, freed once the caller moves on. No outside entity is resolved."""
    declared = re.match(DECLARATION, head_text(file))
    parser = etree.XMLPullParser(tag=[f"{{*}}{name}" for name in names], **_SAFE)
    try:
        rest = ""
        for index, block in enumerate(request.text(file, declared and declared[1]).blocks()):
            block = rest + (block if index else block.lstrip())
            cut = len(block) if "&" not in block[-12:] else block.rindex("&")  # not inside a reference
            block, rest = block[:cut], block[cut:]
            for start in range(0, len(data := _FORBIDDEN.sub(" ", block).encode()), 2**16):
                parser.feed(data[start : start + 2**16])
                _refuse_unknown_entities(parser.feed_error_log, file.name)
                for _, element in parser.read_events():
                    yield element
                    element.clear()
                    while element.getprevious() is not None and element.getparent() is not None:
                        del element.getparent()[0]
        parser.feed(rest.encode())
        parser.close()
        yield from (element for _, element in parser.read_events())
    except etree.XMLSyntaxError as error:
        raise _not_well_formed(error, file.name) from None


class Span(NamedTuple):
    """Where an element stands in the text of its file."""

    start: int
    content_start: int
    content_end: int
    end: int


def parse_document(text: str, name: str) -> dict[Any, Span]:
    """Every element, the root first. lxml keeps no offsets, but the start tags of the text come in the same order."""
    parser = etree.XMLParser(**_SAFE)
    try:
        root = etree.fromstring(_FORBIDDEN.sub(" ", text.lstrip()).encode(), parser)
    except etree.XMLSyntaxError as error:
        raise _not_well_formed(error, name) from None
    _refuse_unknown_entities(parser.error_log, name)
    spans: list[Span] = []
    opened: list[int] = []
    for tag in _MARKUP.finditer(text):
        if tag[0].startswith("</"):
            index = opened.pop()
            spans[index] = spans[index]._replace(content_end=tag.start(), end=tag.end())
        elif tag[0][1] not in "!?":
            opened += [] if tag[0].endswith("/>") else [len(spans)]
            spans.append(Span(tag.start(), tag.end(), tag.end(), tag.end()))
    if len(found := list(root.iter(etree.Element))) != len(spans):
        raise NmtError(f"{name} has an entity that holds elements. Write them in its place.")
    return dict(zip(found, spans, strict=True))


def xml_items(parent: Any, spans: dict[Any, Span]) -> Iterator[tuple[Any, Node]]:
    """Its child elements, each with the white space and the comments before it."""
    start = spans[parent].content_start
    for child in parent.iterchildren(etree.Element):
        yield child, Node("", start, spans[child].end)
        start = spans[child].end


def escaped(text: str) -> str:
    return html.escape(re.sub(_CONTROL, " ", text), quote=False).replace("\r", "&#13;")


def serialised(element: Any) -> str:
    """As it can be written beside itself: without the namespaces that are declared above it."""
    text = str(etree.tostring(element, encoding="unicode", with_tail=False))
    for prefix, space in element.getparent().nsmap.items():
        text = text.replace(f' xmlns:{prefix}="{space}"' if prefix else f' xmlns="{space}"', "", 1)
    return text


def tags_of(element: Any) -> tuple[str, str]:
    """Its start tag and its end tag."""
    text = serialised(element)
    return text[: text.index(">") + 1], text[text.rindex("</") :]


def _not_well_formed(error: Any, name: str) -> NmtError:
    cause = re.sub(r", line \d+, column \d+.*", "", error.msg, flags=re.DOTALL).strip()
    return FileError(name, error.lineno or 1, f"not well-formed XML ({cause}). Fix it, or export the file again.")


def _refuse_unknown_entities(log: Any, name: str) -> None:
    # With a DOCTYPE, libxml2 only logs an entity that it does not know, and leaves it out of the text.
    for entry in log:
        if "ENTITY" in entry.type_name:
            raise FileError(
                name,
                entry.line,
                f"{entry.message.strip()}. Entities from outside the file are never "
                "resolved: write the text itself in its place.",
            )


XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
