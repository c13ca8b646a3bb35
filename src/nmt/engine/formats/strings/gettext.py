"""The syntax of gettext's PO and MO files.

polib, rspolib and Babel each refuse or misread files that msgfmt accepts, so the small grammar is written out here.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

from nmt.system.errors import FileError, NmtError

_TOKEN = re.compile(
    r"""(?P<space>[\s\ufeff]+) | (?P<obsolete>\#~(?![|\#])) | (?P<comment>\#[^\r\n]*)
      | (?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*\d+\s*\])?|domain)
      | "(?P<string>(?:[^"\\\n]|\\.|\\\r?\n)*+)" | (?P<fault>.)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})+)|\\(\r?\n|.)")
_CONTROLS = dict(zip('ntrabfv"\\', '\n\t\r\a\b\f\v"\\', strict=True)) | {"\n": "", "\r\n": ""}


_ESCAPES = str.maketrans({character: f"\\{letter}" for letter, character in _CONTROLS.items() if character})


@dataclass(eq=False)
class CatalogEntry:
    fields: dict[str, str] = field(default_factory=dict)
    """By keyword, such as `msgid` or `msgstr[1]`."""
    comments: list[str] = field(default_factory=list)
    obsolete: bool = False
    start: int = 0
    """Where its comments start in the PO text."""
    keywords_start: int = 0
    translation_span: tuple[int, int] = (0, 0)

    @property
    def is_header(self) -> bool:
        return not self.fields["msgid"] and "msgctxt" not in self.fields and not self.obsolete

    @property
    def flags(self) -> list[str]:
        return [flag.strip() for line in self.comments if line.startswith("#,") for flag in line[2:].split(",")]

    @property
    def developer_comment(self) -> str:
        return "\n".join(line[3:] for line in self.comments if line.startswith("#."))

    @property
    def source(self) -> str:
        """Plone and other Zope projects use keys as ids, and keep the English in a comment."""
        default = not self.plural and re.search(r'^Default: "(.*)"$', self.developer_comment, re.MULTILINE | re.DOTALL)
        return unescape(default[1].replace("\\\n", "\\\\\n")) if default else self.fields["msgid"]

    @property
    def plural(self) -> str:
        return self.fields.get("msgid_plural", "")

    @property
    def translations(self) -> list[str]:
        return [text for keyword, text in self.fields.items() if keyword.startswith("msgstr")]

    def form(self, index: int) -> str:
        return self.fields.get(f"msgstr[{index}]", "")


def header_of(messages: list[CatalogEntry]) -> dict[str, str]:
    """The header's fields, with their names in lower case."""
    text = next((message.fields.get("msgstr", "") for message in messages if message.is_header), "")
    return {
        name.strip().lower(): value.strip() for name, _, value in (line.partition(":") for line in text.split("\n"))
    }


def spelt_entry(keyword: str, text: str, newline: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    strings = lines if len(lines) == 1 else ["", *lines]
    return f"{keyword} " + newline.join(f'"{line.translate(_ESCAPES)}"' for line in strings)


def unescape(text: str, charset: str = "utf-8") -> str:
    """Octal and hexadecimal escapes are bytes in the catalog's own character set."""

    def plain(found: re.Match[str]) -> str:
        if found[1]:
            return found[1].encode().decode("unicode_escape").encode("latin-1").decode(charset)
        return _CONTROLS.get(found[2], found[0])

    return _ESCAPE.sub(plain, text) if "\\" in text else text


def parse_po(text: str, name: str, charset: str) -> Iterator[CatalogEntry]:
    line_end = "\n" if "\n" in text else "\r"

    def fault(position: int, cause: str) -> NmtError:
        return FileError(name, text.count(line_end, 0, position) + 1, cause)

    def finished() -> CatalogEntry:
        if "msgid" not in strings or not keyword.startswith("msgstr") or not all(strings.values()):
            raise fault(start, "this entry lacks its msgid or its msgstr. Add it.")
        try:
            message.fields = {key: unescape(_joined(parts), charset) for key, parts in strings.items()}
        except UnicodeError:
            raise fault(start, f"the escapes in this entry are not valid {charset}. Write the text itself.") from None
        return message

    message, keyword, start = CatalogEntry(), "", 0
    strings: dict[str, list[str]] = {}
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "fault":
            cause = "a string is not closed. Add its closing quote." if token[0] == '"' else ""
            raise fault(token.start(), cause or "not valid PO syntax. `msgfmt --check` says more.")
        if keyword.startswith("msgstr") and (kind == "comment" or token[0] in ("msgctxt", "msgid", "domain")):
            yield finished()
            message, keyword, strings = CatalogEntry(), "", {}
        if kind in ("comment", "keyword") and not message.comments and not strings:
            message.start = token.start()
        if kind == "comment":
            message.comments.append(token[0].rstrip())
        elif kind == "keyword":
            keyword = "".join(token[0].split())
            if keyword in strings and keyword != "domain":
                raise fault(start, "this entry lacks its msgid or its msgstr. Add it.")
            message.keywords_start = start = start if strings else token.start()
            if keyword.startswith("msgstr") and not message.translation_span[0]:
                message.translation_span = token.span()
            strings[keyword] = []
            message.obsolete = "#~" in text[max(0, token.start() - 8) : token.start()].rpartition(line_end)[2]
        elif kind == "string":
            if not keyword:
                raise fault(token.start(), "a string without a keyword. `msgfmt --check` says more.")
            strings[keyword].append(token["string"])
            message.translation_span = message.translation_span[0], token.end()
    if strings:
        yield finished()


def _joined(strings: list[str]) -> str:
    """A short escape at the end of one string must not take digits from the next."""
    padded = (
        re.sub(
            r"(?<!\\)\\(?:([0-7]{1,2})|x([0-9a-fA-F]))$",
            lambda end: f"\\{int(end[1] or end[2], 8 if end[1] else 16):03o}",
            each,
        )
        for each in strings
    )
    return "".join(padded) if len(strings) > 1 else strings[0]


def parse_mo(content: bytes) -> Iterator[CatalogEntry]:
    """Raises ValueError, LookupError or struct.error for a damaged file."""
    order = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}[content[:4]]

    def numbers(offset: int, count: int = 2) -> tuple[int, ...]:
        return struct.unpack_from(f"{order}{count}I", content, offset)

    def string(length: int, offset: int) -> bytes:
        if offset + length > len(content):
            raise ValueError("it is cut short")
        return content[offset : offset + length]

    def system_dependent(place: int) -> bytes:
        """A string with macros such as <PRIu64>, which is stored in segments."""
        (offset,), text = numbers(place, 1), b""
        while True:
            length, macro = numbers(place + 4)
            text, offset, place = text + string(length, offset), offset + length, place + 8
            if macro == 0xFFFFFFFF:
                return text.removesuffix(b"\0")
            name = string(*numbers(macros + 8 * macro)).rstrip(b"\0")
            text += name if name == b"I" else b"<" + name + b">"

    if not content.endswith(b"\0"):
        raise ValueError("it is cut short")
    revision, count, *tables = numbers(4, 4)
    entries = [[string(*numbers(table + 8 * index)) for table in tables] for index in range(count)]
    if revision & 0xFFFF:
        _, macros, count, *tables = numbers(28, 5)
        entries += [[system_dependent(*numbers(table + 4 * index, 1)) for table in tables] for index in range(count)]
    declared = re.search(rb"charset=(?!CHARSET)([\w-]+)", entries[0][1]) if entries and not entries[0][0] else None
    for entry in entries:
        original, translation = (side.decode(declared[1].decode() if declared else "utf-8") for side in entry)
        context, separator, original = original.rpartition("\x04")
        msgid, _, plural = original.partition("\0")
        forms = {f"msgstr[{index}]": form for index, form in enumerate(translation.split("\0"))}
        own = {"msgid_plural": plural, **forms} if plural else {"msgstr": translation}
        yield CatalogEntry({"msgid": msgid, **own} | ({"msgctxt": context} if separator else {}))
