"""Translation memories in TMX 1.1 to 1.4."""

import html
import re

from nmt.formats.inline import count_embedded, segment_text
from nmt.formats.markup import XML_LANG, elements, local_name
from nmt.formats.request import Format, Pairs, Request, Tagged
from nmt.formats.unpack import CorpusFile
from nmt.system.errors import NmtError
from nmt.text.languages import closest


def read_tmx(file: CorpusFile, request: Request) -> Pairs:
    from_omegat = False
    for unit in elements(file, request, "header", "tu"):
        if local_name(unit) == "header":
            from_omegat = unit.get("creationtool", "").startswith("OmegaT")
            continue
        texts: dict[str, list[str]] = {}
        for variant in unit.iterfind("{*}tuv"):
            if (segment := variant.find("{*}seg")) is not None:
                tag = variant.get(XML_LANG) or variant.get("lang") or ""
                text = segment_text(segment)
                texts.setdefault(tag, []).append(_without_omegat_tags(text) if from_omegat else text)
        request.seen_languages.update(texts)
        sources, targets = (closest(texts, language, request.min_match) for language in request.languages)
        if not sources or not targets or sources == targets:
            request.skipped["untranslated"] += 1
            continue
        for side, found in (("source", sources), ("target", targets)):
            if len(found) > 1:
                raise NmtError(
                    f"{file.name}:{unit.sourceline}: this unit has both {' and '.join(found)}. "
                    f"Set `{side}_lang` (--{side}-lang) to one of them."
                )
        count_embedded(unit.find("{*}tuv"), request)
        yield from ((source, target) for source in texts[sources[0]] for target in texts[targets[0]])


def _without_omegat_tags(text: str) -> str:
    """OmegaT writes inline markup into the text itself, as <g0>, </g0> and <br1/>."""
    bare, count = re.subn(r"</?[a-zA-Z]{1,2}\d+/?>", lambda tag: " " * tag[0].startswith("<br"), text)
    xml = re.sub(r"&lt;(/?[a-zA-Z]{1,2}\d+/?)&gt;", r"<\1>", html.escape(text, quote=False))
    return Tagged.of(re.sub(" {2,}", " ", bare), re.sub(r"<br\d+/>", "<br/>", xml)) if count else text


FORMATS = (Format("tmx", read_tmx, xml_roots=("tmx",), suffixes=(".tmx",), states_languages=True),)
