"""WMT's test sets: a pair of SGML files, or one XML file."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from xml.sax.saxutils import unescape

from nmt.engine.formats.base.decoding import TextFile
from nmt.engine.formats.base.markup import elements
from nmt.engine.formats.base.pairs import Chunk, Pairs, chunks_of
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.system.errors import FileError, NmtError

Segments = dict[tuple[str, str, int], str]  # by document, segment id and repetition of that id


def choose_translator(found: Collection[str], request: Request, name: str) -> str:
    wanted = request.options.translator
    if len(found) == 1 and not wanted:
        return next(iter(found))
    if wanted is None or wanted not in found:
        raise NmtError(
            f"{name} has references by {', '.join(sorted(found))}. Choose one with `translator` (--translator).",
            names_option=True,
        )
    return wanted


def read_sgml(source: TextFile, target: TextFile, request: Request) -> Iterator[Chunk]:
    sources, targets = (_sgml_segments(text, request) for text in (source, target))
    for text, own, other in ((target, targets, sources), (source, sources, targets)):
        if missing := [key for key in other if key not in own]:
            raise NmtError(
                f"{text.file.name} lacks segment {missing[0][1]} of document {missing[0][0]!r}, which the other "
                "side has. Give the source and the reference of one test set."
            )
    return chunks_of(((text, targets[key]) for key, text in sources.items()), source.file.name)


def _sgml_segments(text: TextFile, request: Request) -> Segments:
    # These files are not XML: they hold bare & and <.
    content = "".join(text.blocks())
    systems: dict[str, Segments] = {}
    seen: Counter[tuple[str, str, str]] = Counter()
    document = system = ""
    for match in re.finditer(
        r"<doc\b([^>]*)>|<seg\b([^>]*)>(.*?)(</seg>|<seg\b|\Z)", content, re.DOTALL | re.IGNORECASE
    ):
        if match[1] is not None:
            document, system = _attribute(match[1], "docid"), _attribute(match[1], "sysid")
        elif match[4].lower() != "</seg>":
            raise FileError(
                text.file.name,
                content.count(chr(10), 0, match.start()) + 1,
                "this <seg> is not closed. Add its </seg>.",
            )
        else:
            key = document, _attribute(match[2], "id")
            seen[system, *key] += 1
            systems.setdefault(system, {})[*key, seen[system, *key]] = unescape(
                match[3], {"&quot;": '"', "&apos;": "'"}
            )
    if len(systems) > 1:
        return systems[choose_translator(systems, request, text.file.name)]
    return next(iter(systems.values()), {})


def _attribute(attributes: str, name: str) -> str:
    found = re.search(rf"""\b{name}\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", attributes, re.IGNORECASE)
    return "".join(found.groups("")) if found else ""


def read_wmt_xml(file: CorpusFile, request: Request) -> Pairs:
    for document in elements(file, request, "doc"):
        source = document.find("{*}src")
        if source is None:
            continue
        request.seen_languages.update(part.get("lang", "") for part in document.iter("{*}src", "{*}ref"))
        backward = not request.fits(source.get("lang", request.source_lang), request.source_lang)
        original, translated = request.languages[::-1] if backward else request.languages
        references = {
            reference.get("translator", ""): reference
            for reference in document.iterfind("{*}ref")
            if request.fits(source.get("lang", original), original)
            and request.fits(reference.get("lang", translated), translated)
        }
        targets = {}
        if references:
            chosen = references[choose_translator(references, request, f"{file.name}:{document.sourceline}")]
            targets = {segment.get("id"): "".join(segment.itertext()) for segment in chosen.iter("{*}seg")}
        for segment in source.iter("{*}seg"):
            if (target := targets.get(segment.get("id"))) is None:
                request.skipped["untranslated"] += 1
            else:
                yield (target, "".join(segment.itertext())) if backward else ("".join(segment.itertext()), target)


FORMATS = (
    Format("sgml", None, read_sgml, xml_roots=("srcset", "refset", "tstset", "mteval"), suffixes=(".sgm", ".sgml")),
    Format("wmt-xml", read_wmt_xml, xml_roots=("dataset",), states_languages=True),
)
