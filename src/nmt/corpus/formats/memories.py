"""Translation memories and localisation files: TMX 1.1 to 1.4, and XLIFF 1.2 and 2."""

import re
from typing import Any

from nmt.corpus.formats.inline import segment_text
from nmt.corpus.formats.markup import elements, local_name
from nmt.corpus.formats.request import Pairs, Request
from nmt.corpus.languages import closest
from nmt.corpus.unpack import CorpusFile
from nmt.errors import NmtError

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_UNFINISHED_STATES = {"new", "needs-translation", "needs-l10n", "needs-adaptation"}
_ACCEPTED_STATES = {"translated", "signed-off", "final"}
_SUGGESTIONS = {"fuzzy-match", "leveraged-mt", "mt-suggestion", "tm-suggestion"}
_MEMOQ_UNFINISHED = {"NotStarted", "PartiallyEdited", "MachineTranslated", "AssembledFromFragments", "Rejected"}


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
        sources, targets = (closest(texts, language, request.least_match) for language in request.languages)
        if not sources or not targets or sources == targets:
            request.skipped["untranslated"] += 1
            continue
        for side, found in (("source", sources), ("target", targets)):
            if len(found) > 1:
                raise NmtError(
                    f"{file.name}:{unit.sourceline}: this unit has both {' and '.join(found)}. "
                    f"Set `{side}_lang` (--{side}-lang) to one of them."
                )
        _count_embedded(unit.find("{*}tuv"), request)
        yield from ((source, target) for source in texts[sources[0]] for target in texts[targets[0]])


def _count_embedded(source: Any, request: Request) -> None:
    """A <sub> is a footnote or an attribute's text inside a code, and no part of the sentence around it."""
    if count := len(source.findall(".//{*}sub")):
        request.skipped["texts inside codes"] += count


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
            translation = "" if target is None else segment_text(target, source)
            if not translation.strip():
                request.skipped["untranslated"] += 1
            elif not is_unfinished(unit, target) or request.takes_unfinished("unfinished"):
                tags = source.get(XML_LANG, source_lang), target.get(XML_LANG, target_lang)
                _count_embedded(source, request)
                yield from request.oriented((segment_text(source), translation), tags)


def is_unfinished(unit: Any, target: Any) -> bool:
    """Whether XLIFF's own states, or those of Trados or memoQ, say that nobody has accepted this target."""
    if local_name(unit) == "unit":
        return bool(target.getparent().get("state") == "initial")
    state, qualifier = (unit.find("{*}target").get(name, "") for name in ("state", "state-qualifier"))
    if "rejected" in qualifier or "rejected" in state:
        return True
    if unit.get("approved") == "yes":
        return False
    if state in _UNFINISHED_STATES or (qualifier in _SUGGESTIONS and state not in _ACCEPTED_STATES):
        return True
    for segment in unit.iterfind("{*}seg-defs/{*}seg"):
        if segment.get("id") == target.get("mid"):
            suggested = segment.get("origin") in ("mt", "nmt", "tm") and segment.get("percent") != "100"
            return bool(segment.get("conf", "Draft" * suggested).startswith(("Draft", "Rejected")))
    status, percent = unit.get("{MQXliff}status"), unit.get("{MQXliff}percent", "")
    return status in _MEMOQ_UNFINISHED or (status == "PreTranslated" and not re.fullmatch(r"10\d", percent))


def _segments(unit: Any) -> list[tuple[Any, Any]]:
    """Each source element of a unit with its target element, or with None."""
    if local_name(unit) == "unit":
        found = [(segment.find("{*}source"), segment.find("{*}target")) for segment in unit.iterfind("{*}segment")]
    elif (target := unit.find("{*}target")) is None:
        found = [(unit.find("{*}source"), None)]
    else:
        marked = {mark.get("mid"): mark for mark in target.iterfind(".//{*}mrk[@mtype='seg']")}
        sources = unit.findall("{*}seg-source//{*}mrk[@mtype='seg']") if marked else []
        found = [(mark, marked.get(mark.get("mid"))) for mark in sources] or [(unit.find("{*}source"), target)]
    return [(source, None if source is None else target) for source, target in found]


def _inherited(unit: Any, *attributes: str) -> str:
    return next((found for parent in unit.iterancestors() for name in attributes if (found := parent.get(name))), "")
