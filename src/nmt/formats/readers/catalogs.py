"""gettext catalogs as corpora."""

import re
import struct

from nmt.formats.decoding import head_text, is_legacy
from nmt.formats.po import Message, header_of, parse_mo, parse_po, plural_forms, unescape
from nmt.formats.request import Format, Pairs, Request
from nmt.formats.unpack import CorpusFile
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.text import languages

# Language codes that end a file's name as English words, as in how-to.po.
_WORDS = {"am", "as", "be", "id", "in", "is", "my", "no", "or", "so", "to"}


def read_po(file: CorpusFile, request: Request) -> Pairs:
    found = re.search(r"charset=([\w-]+)", head_text(file))
    declared = found[1] if found and is_legacy(found[1]) else None
    text = "\n".join(request.text(file, declared).lines())
    return _catalog_pairs(list(parse_po(text, file.name, declared or "utf-8")), file, request)


def read_mo(file: CorpusFile, request: Request) -> Pairs:
    try:
        messages = list(parse_mo(file.path.read_bytes()))
    except (LookupError, ValueError, struct.error) as error:
        raise NmtError(
            f"{file.name} is not a readable MO file ({error}). Give its PO file, or compile it again."
        ) from None
    return _catalog_pairs(messages, file, request)


def _language_in_path(file: CorpusFile, request: Request) -> str:
    """As in de/LC_MESSAGES/app.po, pt-BR/app.po, de.po, app.fr.po or app_fr.po."""
    *folders, stem = ["", *file.plain_name.rpartition(".")[0].split("/")]
    if folders[-1].upper() == "LC_MESSAGES" and re.fullmatch(r"[a-z]{2,3}([-_@.]\S+)?", folders[-2]):
        return folders[-2]
    endings = [stem[mark.end() :] for mark in re.finditer("[._-]", stem)]
    named = [step for step in (stem, *endings, folders[-1]) if languages.is_tag(step)]
    wanted = [step for step in named if languages.base(step) in map(languages.base, request.languages)]
    return next(iter(wanted or [step for step in named if step not in _WORDS or step in (stem, folders[-1])]), "")


def _language(header: dict[str, str], file: CorpusFile, request: Request) -> str:
    stated, in_path = header.get("language", ""), _language_in_path(file, request)
    for wanted in request.languages:
        if languages.match_name(stated, wanted, request.languages) >= languages.Match.CLOSE:
            return wanted
    # The path may say more than the header, as sr@latin does beside `Language: sr`.
    return in_path if not stated or stated == languages.base(in_path) else stated


def _catalog_pairs(messages: list[Message], file: CorpusFile, request: Request) -> Pairs:
    header = header_of(messages)
    language, (one, several) = _language(header, file, request), plural_forms(header)
    request.seen_languages.add(language)
    forward = not language or request.fits(language, request.target_lang)
    # Message ids are English by custom, so a German catalog also serves German to English.
    backward = request.fits(language, request.source_lang) and languages.base(request.target_lang) == "en"
    if forward and languages.base(request.source_lang) != "en":
        say(f"Warning: the message ids of {file.name} are read as {request.source_lang}, though most are English.")
    for message in messages:
        for original, translation in [] if message.is_header else _pairs_of(message, one, several):
            if not (forward or backward):
                request.skipped["other languages"] += 1
            elif message.obsolete:
                request.skipped["obsolete"] += 1
            elif "fuzzy" in message.flags and not request.takes_unfinished("fuzzy"):
                continue
            elif not translation:
                request.skipped["untranslated"] += 1
            else:
                yield (original, translation) if forward else (translation, original)


def source_text(message: Message) -> str:
    """Plone and other Zope projects use keys as ids, and keep the English in a comment."""
    comment = "\n".join(line[3:] for line in message.comments if line.startswith("#."))
    default = re.search(r'^Default: "(.*)"$', comment, re.MULTILINE | re.DOTALL)
    return unescape(default[1].replace("\\\n", "\\\\\n")) if default else message.fields["msgid"]


def _pairs_of(message: Message, one: int, several: int) -> list[tuple[str, str]]:
    fields = message.fields
    if not fields.get("msgid_plural"):
        return [(source_text(message), fields.get("msgstr", ""))]
    last = sum(keyword.startswith("msgstr[") for keyword in fields) - 1
    return [
        (fields["msgid"], message.form(one)),
        (fields["msgid_plural"], message.form(several if several != one else last)),
    ]


def is_po(head: str) -> bool:
    return bool(re.search(r'^msgid\s*"', head, re.MULTILINE) and re.search(r"^msgstr", head, re.MULTILINE))


FORMATS = (
    Format("po", read_po, recognises=is_po, suffixes=(".po", ".pot")),
    Format("mo", read_mo, magic=(b"\xde\x12\x04\x95", b"\x95\x04\x12\xde")),
)
