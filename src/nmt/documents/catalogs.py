"""gettext's PO and POT: empty entries are filled, and marked as fuzzy."""

import gettext
import re

from babel import localedata
from babel.messages.plurals import get_plural

from nmt.documents.document import Document, DocumentFormat, Edit, edited
from nmt.formats.decoding import is_legacy
from nmt.formats.po import Message, header_of, parse_po
from nmt.formats.readers.catalogs import source_text
from nmt.system.errors import NmtError
from nmt.text import languages
from nmt.text.markup import Syntax
from nmt.text.segment import codes_of

CHARSET = r"charset=([\w-]+)"
_ESCAPES = str.maketrans(dict(zip('\n\t\r\a\b\f\v"\\', (f"\\{each}" for each in 'ntrabfv"\\'), strict=True)))


def translate_catalog(document: Document) -> str:
    text, declared = document.text, re.search(CHARSET, document.text)
    messages = list(parse_po(text, document.name, declared[1] if declared and is_legacy(declared[1]) else "utf-8"))
    header, newline = header_of(messages), "\r\n" if "\r\n" in text else "\n"
    entries = [message for message in messages if not message.is_header and not message.obsolete]
    empty = [
        message
        for message in entries
        if not any(value for key, value in message.fields.items() if key.startswith("msgstr"))
    ]
    language = header.get("language", "")
    is_template = not language or languages.base(language) == languages.base(document.source_lang) != languages.base(
        document.target_lang
    )
    if language and not (
        len(empty) == len(entries) if is_template else languages.match(language, document.target_lang)
    ):
        raise NmtError(
            f"{document.name} has translations into {language}, not {document.target_lang}. Give its template, or a "
            f"catalog for {document.target_lang}."
        )

    rule = header.get("plural-forms", "")
    if (is_template and len(empty) == len(entries)) or not re.search(r"nplurals=\s*\d", rule):
        rule = (
            _plural_rule(document.target_lang)
            if is_template or any("msgid_plural" in each.fields for each in empty)
            else ""
        )
    wanted = {"Language": document.target_lang.replace("-", "_") if is_template else language, "Plural-Forms": rule}
    if not declared or declared[1].lower() != "utf-8":
        wanted["Content-Type"] = "text/plain; charset=UTF-8"
    edits = _header_edits(
        text,
        messages,
        {name: value for name, value in wanted.items() if value and header.get(name.lower()) != value},
        newline,
    )

    sources = [_sources(message, rule, document.name) for message in empty]
    translations = iter(document.translate([source for own in sources for source in own.values()], Syntax()))
    for message, own in zip(empty, sources, strict=True):
        edits.append(
            (*message.translation_span, newline.join(_entry(keyword, next(translations), newline) for keyword in own))
        )
        edits += _fuzzy_edits(text, message, newline)
    return edited(text, edits)


def _plural_rule(tag: str) -> str:
    language = "nb" if languages.base(tag) == "no" else languages.base(tag)
    return get_plural(language).plural_forms if localedata.exists(language) else "nplurals=2; plural=(n != 1);"


def _sources(message: Message, rule: str, name: str) -> dict[str, str]:
    """What to translate for each keyword."""
    if "msgid_plural" not in message.fields:
        return {"msgstr": source_text(message)}
    singular, plural = message.fields["msgid"], message.fields["msgid_plural"]
    try:
        count, form = (
            int(re.findall(r"nplurals=\s*(\d+)", rule)[0]),
            gettext.c2py(re.findall(r"\bplural=([^;]+)", rule)[0]),
        )
        others = {form(number) for number in range(2, 200)}
    except (IndexError, ValueError, ZeroDivisionError):
        raise NmtError(f"{name}: its Plural-Forms cannot be read. Correct that line of the header.") from None
    # Russian's form for 1 also serves 21, so it needs the number's placeholder, which "One file" lacks.
    same_codes = len(codes_of(Syntax().parse(singular))) == len(codes_of(Syntax().parse(plural)))
    is_singular = count > 1 and (form(1) not in others or same_codes)
    return {
        f"msgstr[{index}]": singular if index == form(1) and is_singular else plural for index in range(min(count, 10))
    }


def _entry(keyword: str, text: str, newline: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    return f"{keyword} " + newline.join(f'"{line.translate(_ESCAPES)}"' for line in ([""] * (len(lines) != 1) + lines))


def _fuzzy_edits(text: str, message: Message, newline: str) -> list[Edit]:
    if "fuzzy" in message.flags:
        return []
    comments = text[message.start : message.keywords_start]
    if flags := re.search(r"(?m)^#,", comments):
        return [(message.start + flags.end(), message.start + flags.end(), " fuzzy,")]
    previous = re.search(r"(?m)^#\|", comments)
    place = message.start + previous.start() if previous else message.keywords_start
    return [(place, place, f"#, fuzzy{newline}")]


def _header_edits(text: str, messages: list[Message], changes: dict[str, str], newline: str) -> list[Edit]:
    old = next((message for message in messages if message.is_header), None)
    if not changes:
        return []
    lines = {line.partition(":")[0].lower(): line for line in (old.fields["msgstr"] if old else "").split("\n") if line}
    lines |= {name.lower(): f"{name}: {value}" for name, value in changes.items()}
    entry = _entry("msgstr", "".join(f"{line}\n" for line in lines.values()), newline)
    if not old:
        return [(0, 0, f'msgid ""{newline}{entry}{newline}{newline}')]
    fuzzy = re.search(r"(?m)^#, *fuzzy\s*\n", text[old.start : old.keywords_start])
    return [
        (*old.translation_span, entry),
        *([(old.start + fuzzy.start(), old.start + fuzzy.end(), "")] if fuzzy else []),
    ]


FORMAT = DocumentFormat((".po", ".pot"), translate_catalog, CHARSET, is_always_utf8=True)
