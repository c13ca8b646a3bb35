"""gettext catalogs: PO and MO."""

import gettext
import re
import struct
import tempfile

import polib

from nmt.corpus import languages
from nmt.corpus.formats.detect import head_text
from nmt.corpus.formats.request import Pairs, Request
from nmt.corpus.unpack import CorpusFile
from nmt.errors import NmtError
from nmt.progress import say


def read_po(file: CorpusFile, request: Request) -> Pairs:
    declared = re.search(r"charset=([\w-]+)", head_text(file))
    # From a string, polib would also break lines at U+0085 and U+2028.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=request.scratch) as copy:
        for number, line in enumerate(request.text(file, declared and declared[1]).lines(), 1):
            if line.lstrip().startswith(("msg", '"')) and not re.search(r'"(?:[^"\\]|\\.)*+"\s*$', line):
                raise NmtError(f"{file.name}:{number}: a string is not closed. Add its closing quote.")
            copy.write(f"{line}\n")
        copy.flush()
        try:
            catalog = polib.pofile(copy.name, encoding="utf-8")
        except OSError as error:
            found = re.search(r"\(line (\d+)\)", str(error))
            raise NmtError(
                f"{file.name}:{found[1] if found else 1}: not valid PO syntax. `msgfmt --check` says more."
            ) from None
    return _catalog_pairs(catalog, file, request)


def read_mo(file: CorpusFile, request: Request) -> Pairs:
    try:
        content = file.path.read_bytes()
        if not content.endswith(b"\0"):
            raise ValueError("it is cut short")
        return _catalog_pairs(polib.mofile(str(file.path)), file, request)
    except (OSError, ValueError, struct.error) as error:
        raise NmtError(
            f"{file.name} is not a readable MO file ({error}). Give its PO file, or compile it again."
        ) from None


def _language(catalog: polib.POFile | polib.MOFile, file: CorpusFile) -> str:
    """From the header or, where that is blank, from a path such as de/LC_MESSAGES/app.po or de.po."""
    steps = [step for step in file.plain_name.rpartition(".")[0].split("/") if step != "LC_MESSAGES"][-2:]
    named = (step for step in reversed(steps) if re.fullmatch(r"[a-z]{2}(_[A-Z]{2})?", step) and step != "po")
    return catalog.metadata.get("Language", "").partition("@")[0] or next(
        (step for step in named if languages.is_language(step[:2])), ""
    )


def _plural_forms(catalog: polib.POFile | polib.MOFile) -> tuple[int, int]:
    """Which form is for one thing, and which for several: Arabic, for one, starts with the form for none."""
    rule = re.search(r"plural=([^;]+)", catalog.metadata.get("Plural-Forms", ""))
    try:
        form = gettext.c2py(rule[1] if rule else "n != 1")
        return form(1), form(5)
    except (ValueError, ZeroDivisionError):
        return 0, 1


def _catalog_pairs(catalog: polib.POFile | polib.MOFile, file: CorpusFile, request: Request) -> Pairs:
    language, (one, several) = _language(catalog, file), _plural_forms(catalog)
    request.seen_languages.add(language)
    forward = not language or languages.closeness(language, request.target_lang)
    # Message ids are English by custom, so a German catalog also serves German to English.
    backward = languages.closeness(language, request.source_lang) and languages.base(request.target_lang) == "en"
    if forward and languages.base(request.source_lang) != "en":
        say(f"Warning: the message ids of {file.name} are read as {request.source_lang}, though most are English.")
    for entry in catalog:
        # Plone and other Zope projects use keys as ids, and keep the English in a comment.
        default = re.search(r'^Default: "(.*)"$', getattr(entry, "comment", ""), re.MULTILINE | re.DOTALL)
        pairs = [(polib.unescape(default[1]) if default else entry.msgid, entry.msgstr)]
        if entry.msgid_plural:
            forms = entry.msgstr_plural
            plural = several if several != one else max(forms, default=0)
            pairs = [(entry.msgid, forms.get(one, "")), (entry.msgid_plural, forms.get(plural, ""))]
        for original, translation in pairs:
            if not (forward or backward):
                request.skipped["other languages"] += 1
            elif entry.obsolete or "fuzzy" in getattr(entry, "flags", ()):
                request.skipped["obsolete" if entry.obsolete else "fuzzy"] += 1
            elif not translation:
                request.skipped["untranslated"] += 1
            else:
                yield (original, translation) if forward else (translation, original)
