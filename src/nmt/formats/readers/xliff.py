"""XLIFF 1.2 and 2."""

import re
from typing import Any

from nmt.formats.inline import count_embedded, segment_text
from nmt.formats.markup import XML_LANG, elements, local_name
from nmt.formats.request import Format, Pairs, Request
from nmt.formats.unpack import CorpusFile

_UNFINISHED_STATES = {"new", "needs-translation", "needs-l10n", "needs-adaptation"}
_ACCEPTED_STATES = {"translated", "signed-off", "final"}
_SUGGESTIONS = {"fuzzy-match", "leveraged-mt", "mt-suggestion", "tm-suggestion"}
_MEMOQ_UNFINISHED = {"NotStarted", "PartiallyEdited", "MachineTranslated", "AssembledFromFragments", "Rejected"}


def read_xliff(file: CorpusFile, request: Request) -> Pairs:
    for unit in elements(file, request, "trans-unit", "unit"):
        source_lang, target_lang = (
            _inherited(unit, "source-language", "srcLang"),
            _inherited(unit, "target-language", "trgLang"),
        )
        definitions = segment_definitions(unit)
        for source, target in _segments(unit):
            translation = "" if target is None else segment_text(target, source)
            if not translation.strip():
                request.skipped["untranslated"] += 1
            elif not _is_unfinished(unit, target, definitions) or request.takes_unfinished("unfinished"):
                tags = source.get(XML_LANG, source_lang), target.get(XML_LANG, target_lang)
                count_embedded(source, request)
                yield from request.oriented((segment_text(source), translation), tags)


def segment_definitions(unit: Any) -> dict[str, Any]:
    """The status that Trados keeps for each segment, by the segment's id."""
    return {each.get("id"): each for each in unit.iterfind("{*}seg-defs/{*}seg")}


def _is_unfinished(unit: Any, target: Any, definitions: dict[str, Any]) -> bool:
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
    if (segment := definitions.get(target.get("mid", ""))) is not None:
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


FORMATS = (Format("xliff", read_xliff, xml_roots=("xliff",), suffixes=(".xlf", ".xliff"), states_languages=True),)
