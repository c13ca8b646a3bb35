"""gettext catalogs: PO and MO."""

import re
import struct
import tempfile

import polib

from nmt.corpus import languages
from nmt.corpus.formats.detect import head_text
from nmt.corpus.formats.request import Pairs, Request
from nmt.corpus.unpack import CorpusFile
from nmt.errors import NmtError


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
    return _catalog_pairs(catalog, request)


def read_mo(file: CorpusFile, request: Request) -> Pairs:
    try:
        content = file.path.read_bytes()
        if not content.endswith(b"\0"):
            raise ValueError("it is cut short")
        return _catalog_pairs(polib.mofile(str(file.path)), request)
    except (OSError, ValueError, struct.error) as error:
        raise NmtError(
            f"{file.name} is not a readable MO file ({error}). Give its PO file, or compile it again."
        ) from None


def _catalog_pairs(catalog: polib.POFile | polib.MOFile, request: Request) -> Pairs:
    language = catalog.metadata.get("Language", "").partition("@")[0]
    request.seen_languages.add(language)
    forward = not language or languages.closeness(language, request.target_lang)
    # Message ids are English by custom, so a German catalog also serves German to English.
    backward = languages.closeness(language, request.source_lang) and languages.base(request.target_lang) == "en"
    for entry in catalog:
        # Plone and other Zope projects use keys as ids, and keep the English in a comment.
        default = re.search(r'^Default: "(.*)"$', getattr(entry, "comment", ""), re.MULTILINE | re.DOTALL)
        pairs = [(polib.unescape(default[1]) if default else entry.msgid, entry.msgstr)]
        if entry.msgid_plural:
            forms = entry.msgstr_plural
            pairs = [(entry.msgid, forms.get(0, "")), (entry.msgid_plural, forms.get(1, forms.get(0, "")))]
        for original, translation in pairs:
            if not (forward or backward):
                request.skipped["other languages"] += 1
            elif entry.obsolete or "fuzzy" in getattr(entry, "flags", ()):
                request.skipped["obsolete" if entry.obsolete else "fuzzy"] += 1
            elif not translation:
                request.skipped["untranslated"] += 1
            else:
                yield (original, translation) if forward else (translation, original)
