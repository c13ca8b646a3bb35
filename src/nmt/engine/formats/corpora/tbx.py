"""Term bases in TBX 2 and 3."""

import re
from typing import Any

from nmt.engine.formats.base.markup import XML_LANG, elements
from nmt.engine.formats.base.pairs import Pairs
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.text.languages import closest

_REJECTED = re.compile("deprecated|superseded|notRecommended|obsolete|forbidden", re.IGNORECASE)
_NOT_TRANSLATED = re.compile(r"do ?n.t ?translate|\bdnt\b|read-only|translat\w* (no|false)", re.IGNORECASE)


def read_tbx(file: CorpusFile, request: Request) -> Pairs:
    """Each source term with the preferred target term, or with itself if it is marked as not to be translated."""
    for entry in elements(file, request, "termEntry", "conceptEntry"):
        sections = {each.get(XML_LANG) or each.get("lang", ""): each for each in entry.iter("{*}langSet", "{*}langSec")}
        request.seen_languages.update(sections)
        sources, targets = (
            [term for tag in closest(sections, language, request.min_match) for term in sections[tag].iter("{*}term")]
            for language in request.languages
        )
        targets = [term for term in targets if _text(term) and not _REJECTED.search(_notes(term.getparent()))]
        targets.sort(key=lambda term: "preferred" not in _notes(term.getparent()))
        is_fixed = _NOT_TRANSLATED.search(f"{_notes(entry)} {' '.join(entry.attrib.values())}")
        if sources and (targets or is_fixed):
            yield from ((_text(term), _text(term if is_fixed else targets[0])) for term in sources)
        else:
            request.skipped["untranslated"] += 1


def _text(term: Any) -> str:
    return "".join(term.itertext()).strip()


def _notes(element: Any) -> str:
    notes = element.iter(
        "{*}termNote", "{*}descrip", "{*}admin", "{*}note", "{*}administrativeStatus", "{*}normativeAuthorization"
    )
    return " ".join(f"{note.get('type', '')} {note.text or ''}" for note in notes)


FORMATS = (
    Format("tbx", read_tbx, xml_roots=("martif", "tbx"), suffixes=(".tbx",), states_languages=True, trust=approved),
)
