"""Translation memories in TMX 1.1 to 1.4."""

import re
from collections.abc import Iterator
from itertools import product

from nmt.engine.formats.base.decoding import head_text
from nmt.engine.formats.base.inline import Inline, count_embedded
from nmt.engine.formats.base.markup import XML_LANG, elements, local_name
from nmt.engine.formats.base.pairs import Pair, Pairs
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.trust import Trust
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.text.languages import closest
from nmt.engine.text.segment import Code, Kind, Parts
from nmt.engine.text.units import State, Unit
from nmt.system.errors import FileError

_HEADER = re.compile(r"(?s)<(?:\w+:)?header\b(.*?)(?:<(?:\w+:)?body\b|\Z)")
# Such as ParaCrawl's Bitextor, OPUS's Uplug, hunalign and LF Aligner.
_CRAWLER_OR_ALIGNER = re.compile(r"(?i)crawl|align|bitext|bicleaner|bifixer|uplug|\bopus|ilsp-?fc|stingray|spider")


def trust_of(file: CorpusFile) -> Trust:
    header = _HEADER.search(head_text(file))
    return "found" if header and _CRAWLER_OR_ALIGNER.search(header[1]) else "approved"


def read_tmx(file: CorpusFile, request: Request) -> Pairs:
    from_omegat = False
    for unit in elements(file, request, "header", "tu"):
        if local_name(unit) == "header":
            from_omegat = unit.get("creationtool", "").startswith("OmegaT")
            continue
        texts: dict[str, list[Parts]] = {}
        for variant in unit.iterfind("{*}tuv"):
            if (segment := variant.find("{*}seg")) is not None:
                tag = variant.get(XML_LANG) or variant.get("lang") or ""
                parts = Inline().parts(segment)
                texts.setdefault(tag, []).append(list(_with_omegat_tags(parts)) if from_omegat else parts)
        request.seen_languages.update(texts)
        sources, targets = (closest(texts, language, request.min_match) for language in request.languages)
        if not sources or not targets or sources == targets:
            request.skipped["untranslated"] += 1
            continue
        for side, found in (("source", sources), ("target", targets)):
            if len(found) > 1:
                raise FileError(
                    file.name,
                    unit.sourceline,
                    f"this unit has both {' and '.join(found)}. Set `{side}_lang` (--{side}-lang) to one of them.",
                    names_option=True,
                )
        request.position.line = unit.sourceline
        count_embedded(unit.find("{*}tuv"), request)
        for source, target in product(texts[sources[0]], texts[targets[0]]):
            yield Pair.of(Unit(source, target, State.DONE))


def _with_omegat_tags(parts: Parts) -> Iterator[str | Code]:
    """OmegaT writes inline markup into the text itself, as <g0>, </g0> and <br1/>."""
    for part in parts:
        for index, piece in enumerate(re.split(r"(</?[a-zA-Z]{1,2}\d+/?>)", part) if isinstance(part, str) else [part]):
            if index % 2 and isinstance(piece, str):
                is_break = piece.startswith("<br")
                yield Code(Kind.BREAK if is_break else Kind.MARK, "<br/>" if is_break else piece, "", True, piece)
            elif piece:
                yield piece


FORMATS = (Format("tmx", read_tmx, xml_roots=("tmx",), suffixes=(".tmx",), states_languages=True, trust=trust_of),)
