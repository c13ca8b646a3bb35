"""gettext's catalogs: PO and MO as corpora, and PO and POT as documents."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby, takewhile
from typing import Self

from nmt.engine.formats.base.decoding import head_text, is_legacy
from nmt.engine.formats.base.document import Bilingual, Edit, Translations, edited
from nmt.engine.formats.base.pairs import Pair, Pairs
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.tree import Node, Tree, line_end
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.strings.gettext import CatalogEntry, header_of, parse_mo, parse_po, spelt_entry
from nmt.engine.formats.strings.gettext_plurals import Plurals, rule_of
from nmt.engine.text import grammars, languages
from nmt.engine.text.markup import Platform, Syntax
from nmt.engine.text.placeholders import directives_in
from nmt.engine.text.segment import text_of
from nmt.engine.text.units import Outcome, State, Unit
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.units import counted

CHARSET = r"charset=([\w-]+)"
NOTE, OLD_TEXT = "# nmt: ", "# nmt: was "
# Language codes that end a file's name as English words, as in how-to.po.
_WORDS = {"am", "as", "be", "id", "in", "is", "my", "no", "or", "so", "to"}


def _unit(message: CatalogEntry) -> Unit:
    """For a plural message, that of its singular."""
    flags = message.flags
    flag = next((name for each in flags if (name := each.removesuffix("-format")) in grammars.GRAMMARS), "")
    limit = next((each.partition(":")[2] for each in flags if re.fullmatch(r"max-length:\d+", each)), None)
    return Unit(
        [message.source],
        [message.fields.get("msgstr", "")],
        _state(message),
        Syntax(flag=flag, platform=Platform.OTHER),
        key=message.fields["msgid"] if message.plural or message.source != message.fields["msgid"] else "",
        context=message.fields.get("msgctxt", ""),
        note=message.developer_comment,
        max_length=int(limit) if limit else None,
        plural=message.plural,
        place=message,
    )


def _key(message: CatalogEntry) -> str:
    context = message.fields.get("msgctxt")
    return message.fields["msgid"] if context is None else f"{context}\x04{message.fields['msgid']}"


def _state(message: CatalogEntry) -> State:
    if message.obsolete:
        return State.OBSOLETE
    if not any(message.translations):
        return State.MISSING
    if "fuzzy" not in message.flags:
        return State.DONE
    return State.STALE if any(line.startswith("#|") for line in message.comments) else State.DRAFT


def _is_foreign_draft(message: CatalogEntry) -> bool:
    return _state(message) is State.DRAFT and not any(line.startswith(NOTE) for line in message.comments)


def _form(unit: Unit, source: str, index: int) -> Unit:
    return replace(unit, source=[source], target=[unit.place.form(index)], form=index)


def _fits(unit: Unit, may_omit: bool) -> bool:
    """Whether the singular's translation can take the arguments that the program gives for the plural."""
    singular, plural = (directives_in(text, unit.syntax.grammar) for text in (unit.place.source, unit.plural))
    return not grammars.argument_fault(plural, singular, may_omit)


def _pairs(message: CatalogEntry, plurals: Plurals) -> list[Pair]:
    """Training gets a singular and a plural, and the memory every form."""
    unit = _unit(message)
    if not message.plural:
        return [Pair.of(unit)]
    count = len(message.translations)
    several = min(plurals.several, count - 1)
    others = [index for index in range(count) if index not in (plurals.one, several)]
    if plurals.is_one_shared or not _fits(unit, may_omit=False):
        others.insert(0, plurals.one)
    forms = [_form(unit, message.plural, index) for index in (*others, several) if message.form(index)]
    return [Pair.of(_form(unit, message.source, plurals.one)), Pair(message.plural, message.form(several), forms)]


def read_po(file: CorpusFile, request: Request) -> Pairs:
    found = re.search(CHARSET, head_text(file))
    text = "".join(request.text(file, found and found[1]).blocks())
    return _catalog_pairs(_messages(text, file.name), file, request)


def _messages(text: str, name: str) -> list[CatalogEntry]:
    found = re.search(CHARSET, text)
    return list(parse_po(text, name, found[1] if found and is_legacy(found[1]) else "utf-8"))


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


def _catalog_pairs(messages: list[CatalogEntry], file: CorpusFile, request: Request) -> Pairs:
    header = header_of(messages)
    language, plurals = _language(header, file, request), Plurals.parse(header.get("plural-forms", "")) or Plurals()
    request.seen_languages.add(language)
    forward = not language or request.fits(language, request.target_lang)
    # Message ids are English by custom, so a German catalog also serves German to English.
    backward = request.fits(language, request.source_lang) and languages.base(request.target_lang) == "en"
    if forward and languages.base(request.source_lang) != "en":
        say(f"Warning: the message ids of {file.name} are read as {request.source_lang}, though most are English.")
    for message in (each for each in messages if not each.is_header):
        for pair in _pairs(message, plurals):
            if not (forward or backward):
                request.skipped["other languages"] += 1
            elif request.takes(_state(message), bool(pair.target), "fuzzy"):
                yield pair if forward else pair.swapped()


class Catalog(Bilingual):
    suffixes = (".po", ".pot")
    declaration = CHARSET
    is_always_utf8 = falls_back = hides_drafts = True

    @cached_property
    def _messages(self) -> list[CatalogEntry]:
        return _messages(self.text, self.name)

    @cached_property
    def _new_header(self) -> dict[str, str]:
        """The fields that a translation needs."""
        header, entries = header_of(self._messages), [each for each in self._messages if not each.is_header]
        language, rule = header.get("language", ""), header.get("plural-forms", "")
        is_empty = not any(any(each.translations) for each in entries if not each.obsolete)
        source, target = languages.base(self.source_lang), languages.base(self.target_lang)
        is_template = not language or languages.base(language) == source != target
        if language and not (is_empty if is_template else languages.match(language, self.target_lang)):
            raise NmtError(
                f"{self.name} has translations into {language}, not {self.target_lang}. Give its template, or a "
                f"catalog for {self.target_lang}."
            )
        fields = {"Language": self.target_lang.replace("-", "_")} if is_template else {}
        lacks_rule = not re.search(r"nplurals\s*=\s*\d", rule) and (rule or any(each.plural for each in entries))
        if lacks_rule or (is_template and is_empty):
            fields["Plural-Forms"] = rule_of(fields.get("Language", language))
        if "charset=utf-8" not in header.get("content-type", "").lower():
            fields["Content-Type"] = "text/plain; charset=UTF-8"
        return {name: value for name, value in fields.items() if header.get(name.lower()) != value}

    @cached_property
    def _plurals(self) -> Plurals | None:
        return Plurals.parse(self._new_header.get("Plural-Forms") or header_of(self._messages).get("plural-forms", ""))

    @cached_property
    def _finished(self) -> set[tuple[str, ...]]:
        return {tuple(each.translations) for each in self._messages if _state(each) in (State.DONE, State.OBSOLETE)}

    def _state(self, message: CatalogEntry) -> State:
        """Plain `msgmerge` records no earlier source, but what it copied from another entry is outdated too."""
        is_copy = _is_foreign_draft(message) and tuple(message.translations) in self._finished
        return State.STALE if is_copy else _state(message)

    def _own_forms(self, message: CatalogEntry) -> int:
        """How many forms the entry has, unless the header's rule is new."""
        return 0 if "Plural-Forms" in self._new_header else len(message.translations)

    def _form_count(self, message: CatalogEntry, outcomes: list[Outcome]) -> int:
        """That of the header. But real catalogs often contradict theirs, and an approved entry stays as it was."""
        count = self._plurals.count if self._plurals and message.plural else 1
        written = len(list(takewhile(lambda each: each.is_approved, outcomes)))
        return written if 0 < self._own_forms(message) <= written else count

    def read(self) -> Iterator[Unit]:
        plurals, drafts = self._plurals, 0
        for message in (each for each in self._messages if not each.is_header):
            unit = replace(_unit(message), state=self._state(message))
            drafts += unit.state is State.DRAFT and _is_foreign_draft(message)
            if not message.plural or not (plurals or unit.is_open):
                yield unit
                continue
            if not plurals:
                raise NmtError(f"{self.name}: its Plural-Forms cannot be read. Correct that line of the header.")
            # A form that also serves 21 needs the number, which "One file" lacks.
            may_omit = not plurals.is_one_shared and grammars.may_omit(unit.syntax.flag, message.plural)
            singular = plurals.one if plurals.count > 1 and _fits(unit, may_omit) else None
            for index in range(max(plurals.count, self._own_forms(message))):
                form = _form(unit, message.source if index == singular else message.plural, index)
                form.numbers = plurals.numbers[index] if index < plurals.count else 0
                if index == singular and form.numbers > 1 and not _fits(unit, may_omit=False):
                    form.general = [message.plural]  # French uses it for 0 too
                is_gap = form.state is State.DONE and index < len(message.translations) and not message.form(index)
                yield replace(form, state=State.MISSING) if is_gap else form
        if drafts:
            say(
                f"Note: {self.name} has {counted(drafts, 'fuzzy translation')} that nmt leaves for you to check. After "
                "`msgmerge --previous`, it translates those again whose source has changed."
            )

    def key_of(self, unit: Unit) -> str:
        return _key(unit.place) + ("" if unit.form is None else f" [{unit.form}]")

    def entry_of(self, unit: Unit) -> str:
        return _key(unit.place)

    def remains(self, node: Node, is_replaced: bool) -> str:
        """As with msgmerge, an entry with a translator's comment becomes obsolete."""
        message: CatalogEntry | None = node.detail
        comments = [line for line in message.comments if re.match(r"#(?: (?!nmt: )|$)", line)] if message else []
        if not (message and comments):
            return ""
        entry = [] if is_replaced else self.text[message.keywords_start : node.end].splitlines()
        return "".join(line + self.newline for line in ("", *comments, *(f"#~ {line}" for line in entry)))

    def span(self, unit: Unit) -> tuple[int, int]:
        return unit.place.translation_span

    def tree(self) -> Tree:
        items: list[Node] = []
        for message in self._messages:
            start, end = items[-1].end if items else 0, line_end(self.text, message.translation_span[1])
            is_text = not (message.is_header or message.obsolete)
            text = f"{message.source}\0{message.plural}" if is_text else None
            items.append(Node(_key(message), start, end, text, detail=message))
        return Tree(self.text, Node("", 0, len(self.text), children=items), self.newline, is_by_lines=True)

    def template(self) -> Self:
        filled = [each for each in self._messages if any(each.translations) and not (each.is_header or each.obsolete)]
        if sum(each.translations[0] != each.source for each in filled) > len(self._messages) / 2:
            raise NmtError(f"{self.name} has keys or translations where a template has none. Name the POT file.")
        plural = f'msgstr[0] ""{self.newline}msgstr[1] ""'
        edits = ((*each.translation_span, plural if each.plural else 'msgstr ""') for each in filled)
        return replace(self, text=edited(self.text, edits))

    @classmethod
    def spelt_language(cls, tag: str, path: str) -> str:
        return tag.replace("-", "_")

    def edits(self, translations: Translations) -> Iterator[Edit]:
        if translations:
            yield from self._header_edits()
        for message, units in groupby(translations, lambda unit: unit.place):
            # The forms that stay, around one that was empty or that a person has reviewed.
            is_draft = "fuzzy" in message.flags
            written = [Outcome([text], is_approved=not is_draft, is_source=True) for text in message.translations]
            forms = list((dict(enumerate(written)) | {unit.form or 0: translations[unit] for unit in units}).values())
            keywords = (
                f"msgstr[{index}]" if message.plural else "msgstr" for index in range(self._form_count(message, forms))
            )
            outcomes = dict(zip(keywords, forms, strict=False))
            entries = (spelt_entry(keyword, text_of(each.parts), self.newline) for keyword, each in outcomes.items())
            start, end = message.translation_span
            yield start, end, self.newline.join(entries)
            yield message.start, message.keywords_start, self._comments(message, list(outcomes.values()))

    def _comments(self, message: CatalogEntry, outcomes: list[Outcome]) -> str:
        """nmt's notes come first, as gettext wants a translator's comments."""
        is_stale = self._state(message) is State.STALE
        old = [spelt_entry(OLD_TEXT.strip(), text, " ") for text in message.translations if text and is_stale]
        notes = [*dict.fromkeys(NOTE + note for each in outcomes for note in each.notes), *old]
        lines = re.findall(r"[^\r\n]+", self.text[message.start : message.keywords_start])
        kept = [line for line in lines if line.startswith(OLD_TEXT) or not line.startswith((NOTE, "#|", "#,"))]
        flags = [flag for flag in message.flags if flag != "fuzzy"]
        if not all(each.is_approved for each in outcomes):
            flags.insert(0, "fuzzy")
        flag_lines = [f"#, {', '.join(flags)}"] if flags else []
        return "".join(line + self.newline for line in (*notes, *kept, *flag_lines))

    def _header_edits(self) -> Iterator[Edit]:
        if not self._new_header:
            return
        old = next((message for message in self._messages if message.is_header), None)
        lines = {
            line.partition(":")[0].lower(): line for line in (old.translations[0] if old else "").split("\n") if line
        }
        lines |= {name.lower(): f"{name}: {value}" for name, value in self._new_header.items()}
        entry = spelt_entry("msgstr", "".join(f"{line}\n" for line in lines.values()), self.newline)
        if not old:
            yield 0, 0, f'msgid ""{self.newline}{entry}{self.newline * 2}'
            return
        yield *old.translation_span, entry
        if fuzzy := re.compile(r"#, *fuzzy\s*[\r\n]").search(self.text, old.start, old.keywords_start):
            yield *fuzzy.span(), ""


def is_po(head: str) -> bool:
    return bool(re.search(r'(?:^|[\r\n])msgid\s*"', head) and re.search(r"[\r\n]msgstr", head))


FORMATS = (
    Format("po", read_po, document=Catalog, recognises=is_po, suffixes=(".po", ".pot"), trust=approved),
    Format("mo", read_mo, magic=(b"\xde\x12\x04\x95", b"\x95\x04\x12\xde"), trust=approved),
)
