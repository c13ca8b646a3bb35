"""Translation memories and localisation files: TMX 1.1 to 1.4, and XLIFF 1.2 and 2."""

import re
from typing import Any

from nmt.corpus.formats.markup import elements, local_name, segment_text
from nmt.corpus.formats.request import Pairs, Request
from nmt.corpus.languages import closest
from nmt.corpus.unpack import CorpusFile
from nmt.errors import NmtError

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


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
        sources, targets = (closest(texts, language) for language in request.languages)
        if not sources or not targets or sources == targets:
            request.skipped["untranslated"] += 1
            continue
        for side, found in (("source", sources), ("target", targets)):
            if len(found) > 1:
                raise NmtError(
                    f"{file.name}:{unit.sourceline}: this unit has both {' and '.join(found)}. "
                    f"Set `{side}_lang` (--{side}-lang) to one of them."
                )
        yield from ((source, target) for source in texts[sources[0]] for target in texts[targets[0]])


def _without_omegat_tags(text: str) -> str:
    """OmegaT writes inline markup into the text itself, as <g0>, </g0> and <br1/>."""
    bare, count = re.subn(r"</?[a-zA-Z]{1,2}\d+/?>", lambda tag: " " * tag[0].startswith("<br"), text)
    return re.sub(" {2,}", " ", bare) if count else text


def read_xliff(file: CorpusFile, request: Request) -> Pairs:
    for unit in elements(file, request, "trans-unit", "unit"):
        source_lang, target_lang = (
            _inherited(unit, "source-language", "srcLang"),
            _inherited(unit, "target-language", "trgLang"),
        )
        for source, target in _segments(unit):
            if target is None or not segment_text(target).strip():
                request.skipped["untranslated"] += 1
            else:
                tags = source.get(XML_LANG, source_lang), target.get(XML_LANG, target_lang)
                yield from request.oriented((segment_text(source), segment_text(target)), tags)


def _segments(unit: Any) -> list[tuple[Any, Any]]:
    """Each source element of a unit with its target element, or with None."""
    if local_name(unit) == "unit":
        found = [(segment.find("{*}source"), segment.find("{*}target")) for segment in unit.iterfind("{*}segment")]
    elif (target := unit.find("{*}target")) is None or target.get("state") == "needs-translation":
        found = [(unit.find("{*}source"), None)]
    else:
        marked = {mark.get("mid"): mark for mark in target.iterfind(".//{*}mrk[@mtype='seg']")}
        sources = unit.findall("{*}seg-source//{*}mrk[@mtype='seg']") if marked else []
        found = [(mark, marked.get(mark.get("mid"))) for mark in sources] or [(unit.find("{*}source"), target)]
    return [(source, None if source is None else target) for source, target in found]


def _inherited(unit: Any, *attributes: str) -> str:
    return next((found for parent in unit.iterancestors() for name in attributes if (found := parent.get(name))), "")
