"""An app's strings, in a file for each language. A translation is edited in place, so its comments and order stay."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from nmt.engine.formats.base.document import Translations
from nmt.engine.formats.base.tree import Node
from nmt.engine.formats.strings.resource import Resource
from nmt.engine.sync.history import History, with_records
from nmt.engine.sync.lock import END, MEMORY, LockEntry, layout_of, with_line_feeds
from nmt.engine.sync.strings import Bundle, Status, String, leaves_the_file
from nmt.engine.text import languages
from nmt.engine.text.plurals import CATEGORIES, plural_counts
from nmt.engine.text.segment import Parts
from nmt.engine.text.units import Unit
from nmt.system.errors import FileError, NmtError

# As the platforms end the key of a plural form. The last two are of i18next 3.
FORM = re.compile(rf"[._](?:{'|'.join(CATEGORIES)})$|_plural$")
_NUMBERED_FORM = re.compile(r"_\d$")
_BOOLEAN = re.compile(r"(?<!\"): +(?:[Yy]es|[Nn]o|[Oo]n|[Oo]ff)$")
_HINT = "Lay it out as its source is."
_NO_VALUE = re.compile(r"(?::|\bnull|~|/>|\{\}|\[\])\s*$")


@dataclass(frozen=True)
class Neighbours:
    """What else decides which strings a translation needs."""

    ignores: Callable[[str], bool]
    inherits: Callable[[str], bool] = lambda _: False
    """Whether the platform finds a key in the file of the language, where this file is only for a region."""
    siblings: Mapping[str, str] = field(default_factory=dict)
    """The strings of other files in its folder, where the platform reads them all as one."""


class Keyed(Bundle):
    source: Resource
    target: Resource | None

    def __init__(self, source: Resource, target: Resource | None, history: History, neighbours: Neighbours) -> None:
        source.check_keys()
        self.source, self._own, self._history, self._neighbours = source, source.skeleton, history, neighbours
        if target and source.text:
            target.check_beside(source)
        self.target = None if target and not history.records and self._is_copy(target) else target
        self._wanted = {key: node for key, node in self._own.leaves.items() if not neighbours.ignores(key)}
        self._present = self.target.leaves if self.target else {}
        self._records = [each for each in history.records if each.key != END]
        self._units: dict[String, Unit] = {}
        self._shared = self.target.shared_texts() if self.target else set()
        frame = self._frame_of(self.target)
        self.frame = frame if frame in history.records else None
        self._renewed: set[Node] = set()
        self._check_language_key()

        lists = list(self._uneven_lists())
        in_lists = tuple(f"{each.key}." for each in lists)
        keys = [key for key in self._wanted | self._present if not key.startswith(in_lists)]
        strings = [self._string(key) for key in keys if not neighbours.ignores(key)]
        with_records(strings := strings + lists, self._records)
        self._adopt_own_shapes(strings)
        self._by_key = {each.key: history.judge(each) for each in strings}
        self._staying = self._staying_stems()
        self.strings = [each for each in strings if each.status is not Status.MISSING or self._is_needed(each)]
        for string in self.strings:
            self._note_comments(string)
        self.is_laid_out = not self._renewed

    def _is_copy(self, target: Resource) -> bool:
        own = self.source
        if languages.base(own.source_lang) == languages.base(own.target_lang):
            return False
        is_same = all(key in own.leaves and own.leaves[key].text == node.text for key, node in target.leaves.items())
        has_own_comments = any(
            comment not in own.text for node in target.nodes.values() for comment in target.comments(node)
        )
        if len(own.leaves) > 1 and target.text == own.text:
            return True
        # A few words such as "Status" may be all that a person has translated so far.
        texts = [node.text or "" for node in target.leaves.values()]
        is_telling = len(texts) == len(own.leaves) or any(len(text.split()) > 1 for text in texts)
        has_no_more = not has_own_comments and target.nodes.keys() <= own.nodes.keys()
        return len(texts) > 1 and is_same and is_telling and has_no_more

    def _check_language_key(self) -> None:
        """As in a Rails file that is under another language's name."""
        below = {key.partition(".")[2] for key in self._present}
        if self.target and self._present.keys().isdisjoint(self._wanted) and not below.isdisjoint(self._wanted):
            raise FileError(self.target.name, 1, f"it has no key of {self.source.name}. Check its language key.")

    def _string(self, key: str) -> String:
        own, theirs = self._wanted.get(key), self._present.get(key)
        source = own.text if own else None
        if theirs and (theirs.text or not source):
            return String(key, source, theirs.text, theirs.value[0], fault=theirs.fault, is_fixed=key in self._shared)
        if self.target and (item := self.target.nodes.get(key)) and not item.has_text and not theirs:
            spelt = self.target.text[item.start : item.end].strip()
            if not _NO_VALUE.search(spelt):  # a reference, which the lock cannot give back
                fault = "YAML reads it as true or false. Put it in quotes" if _BOOLEAN.search(spelt) else ""
                return String(key, source, spelt, item.end - 1, is_aligned=False, fault=fault)
        position = self.source.span(Unit([], key=key))[0]
        if key in self._neighbours.siblings:
            return String(key, source, self._neighbours.siblings[key], is_fixed=True)
        return String(key, source, None, position)

    def _uneven_lists(self) -> Iterator[String]:
        """Each is one unit. Where a person has changed a list, the places of its items may tell nothing."""
        for key, own in self._own.nodes.items():
            theirs = self.target.nodes.get(key) if self.target and own.is_list and own.has_text else None
            if not theirs or not theirs.is_list or not theirs.has_text or self._neighbours.ignores(key):
                continue
            of_items = [each for each in self._records if each.key.startswith(f"{key}.")]
            if self._can_follow(key, own, theirs, of_items):
                continue
            self._records = [each for each in self._records if each not in of_items]
            source, text = (" | ".join(node.text or "" for _, node in each.walk()) for each in (own, theirs))
            was_uneven = any((each.key, each.text) == (key, text) for each in self._records)
            has_other_length = len(theirs.children or ()) != len(own.children or ())
            if was_uneven or has_other_length or (of_items and self._differ_beside_text(own, theirs)):
                drift = f"is a list {'of another length' if has_other_length else 'with other items'} than its source"
                yield String(key, source, text, theirs.end - 1, is_aligned=False, is_fixed=True, drift=drift)

    def _can_follow(self, key: str, own: Node, theirs: Node, of_items: list[LockEntry]) -> bool:
        """Whether the lock tells which item is which. Also notes a list that has to be laid out anew."""
        places = {each.key.removeprefix(f"{key}.").partition(".")[0] for each in of_items}
        if places != {child.key for child in theirs.children or () if child.has_text}:
            return False
        sources, texts = ({path: node.text for path, node in each.walk(key)} for each in (own, theirs))
        has_shifted = len(theirs.children or ()) != len(own.children or ())
        changed = [each for each in of_items if each.source != sources.get(each.key)]
        if has_shifted and any(each.text != texts.get(each.key) for each in changed):
            return False  # an item was edited, and may have moved too
        if not self._differ_beside_text(own, theirs):
            return True
        if self.frame:
            self._renewed.add(theirs)
        return bool(self.frame) or not (changed or has_shifted)

    def _differ_beside_text(self, own: Node, theirs: Node) -> bool:
        """Whether two lists differ in their numbers, references and the like."""
        assert self.target

        def others(document: Resource, whole: Node) -> list[tuple[str, str]]:
            found = [(path, node) for path, node in whole.walk() if node.text is None and not node.children]
            return [(path, "".join(document.text[node.start : node.end].split())) for path, node in found]

        return others(self._own, own) != others(self.target, theirs)

    def _adopt_own_shapes(self, strings: list[String]) -> None:
        """A translator may add plural forms, or give some to a plain string. They follow that string's source."""
        sources = {
            FORM.sub("", key): node.text for key, node in self._wanted.items() if not key.endswith(CATEGORIES[:-1])
        }
        for string in strings:
            is_new = not string.record or not string.record.is_aligned
            if string.source is None and is_new and (stem := self._stem(string.key)) in sources:
                string.source, string.is_aligned, string.is_optional = sources[stem], False, True

    def _stem(self, key: str) -> str:
        numbered = _NUMBERED_FORM.sub("", key)
        return numbered if f"{numbered}_plural" in self._wanted else FORM.sub("", key)

    def _staying_stems(self) -> dict[str, list[String]]:
        """The texts that stay, by their keys without a plural form, and by those of all that holds them."""
        staying = defaultdict(list)
        for string in self._by_key.values():
            if string.text is not None and not leaves_the_file(string):
                steps = string.key.split(".")
                for stem in {self._stem(string.key), *(".".join(steps[:end]) for end in range(1, len(steps) + 1))}:
                    staying[stem].append(string)
        return staying

    def _is_needed(self, string: String) -> bool:
        """For one that is missing."""
        key, node = string.key, self._wanted[string.key]
        if self._neighbours.inherits(key) or self._is_blocked(key):
            return False
        if self.target and self.target.may_inherit(key, self._own):
            return False
        stem = FORM.sub("", key)
        relatives = [each for each in self._staying.get(stem, ()) if self._stem(each.key) == stem]
        if relatives and all(each.is_optional for each in relatives):
            return False  # the translator has given it another shape
        category = self._own.categories.get(node)
        if category and self._other(string) and key not in self.source.leaves:
            return (
                self.source.needs_every_form
                and plural_counts(self.source.target_lang, "_ordinal_" in key)[category] > 0
            )
        return True

    def _is_blocked(self, key: str) -> bool:
        """Whether a text that stays has its place, as a group of strings or as one string in place of its group."""
        if not self.target:
            return False
        steps = key.split(".")
        groups = (".".join(steps[:end]) for end in range(1, len(steps)))
        in_the_way = [
            group
            for group in groups
            if group in self._present and group in self._own.nodes and group not in self._own.leaves
        ]
        if (item := self.target.nodes.get(key)) and item.children:
            in_the_way.append(key)
        return any(each in self._staying or self._neighbours.ignores(each) for each in in_the_way)

    def _other(self, string: String) -> String | None:
        """The form `other` of a plural form's string, if the translation has it."""
        category = self._own.categories.get(self._wanted[string.key], "")
        other = self._by_key.get(f"{string.key.removesuffix(category)}other") if category else None
        return other if other and other.text is not None else None

    def filled_from(self, string: String) -> String | None:
        other = self._other(string) if string.key not in self.source.leaves else None
        return other if other and other.status is Status.CURRENT else None

    def _note_comments(self, string: String) -> None:
        """Its layout is that of the comments that it has from the source, for as long as it has just those."""
        theirs = self._present.get(string.key)
        own = self._wanted.get(string.key)
        of_source = _comments(self._own, own) if own else ""
        if self.target and theirs:
            comments = _comments(self.target, theirs)
            is_copied = comments in (of_source, string.record.layout if string.record else "")
            string.layout = comments if is_copied else ""
        else:
            string.layout = of_source

    @staticmethod
    def _frame_of(document: Resource | None) -> LockEntry | None:
        return LockEntry(END, "", "", MEMORY, layout_of(document.tree.frame())) if document else None

    @property
    def is_nmts(self) -> bool:
        assert self.target
        has_own_comments = any(_comments(self.target, self._present[each.key]) != each.layout for each in self.strings)
        are_all_nmts = sum(not each.is_persons for each in self.strings) == len(self.target.tree.strings)
        return bool(self.frame) and are_all_nmts and not has_own_comments

    def pair(self, key: str, source: str, text: str) -> Unit:
        return replace(self._own.unit(key, source, self._own.leaves.get(key)), target=self._own.parts(text))

    def units(self, string: String) -> list[Unit]:
        if string not in self._units:
            self._units[string] = self._own.unit(string.key, string.source or "", self._own.leaves[string.key])
        return [self._units[string]]

    def rewritten(self, opened: set[String], translations: Translations) -> tuple[bytes, dict[String, str]]:
        leaving = [each for each in self.strings if leaves_the_file(each)]
        merged = self._merged(opened, leaving)
        if absent := [each.key for each in opened if each.key not in merged.leaves]:
            raise NmtError(f"{merged.name} has no place for {absent[0]!r}, and was left alone. {_HINT}")
        values: dict[str, tuple[Parts, Unit]] = {
            each.key: (translations[self.units(each)[0]].parts, self.units(each)[0]) for each in opened
        }
        kept = {key: node.text or "" for key, node in self._present.items() if key not in values}
        for string in leaving:
            kept.pop(string.key, None)
        for key, text in kept.items():
            if key in merged.leaves and merged.leaves[key].text != text:  # its list was replaced whole
                values[key] = merged.parts(text), merged.unit(key, text, merged.leaves[key])
        done = merged.with_text(merged.filled({merged.leaves[key]: value for key, value in values.items()}))
        if lost := [key for key, text in kept.items() if key not in done.leaves or done.leaves[key].text != text]:
            raise NmtError(f"{done.name} cannot be updated without changing {lost[0]!r}, and was left alone. {_HINT}")
        if self.frame or not self.target:
            self.frame = self._frame_of(done)
        return self.encoded(done), {each: with_line_feeds(done.leaves[each.key].text or "") for each in opened}

    def _merged(self, opened: set[String], leaving: list[String]) -> Resource:
        """What is open still has the source's text, or its old one."""
        target, drops, copied = self.target, set(), set()
        for string in leaving if target else ():
            assert target
            node = target.nodes[string.key]
            drops |= {node, *target.companions(string.key, bool(self.frame))}
            if string.layout:
                copied.add(node)
        added = {each.key for each in opened}
        replaces = set(self._renewed)
        for string in opened:
            if target and string.status is Status.STALE:
                replaces.update(target.outdated_with(string.key, self._own, bool(self.frame)))
        for key, node in target.nodes.items() if target and replaces else ():
            if node in replaces:
                added.update(dict(node.walk(key)))
                copied.update(
                    self._present[each.key] for each in self.strings if each.layout and each.key in self._present
                )
        omits = {node for key, node in self._own.leaves.items() if key not in added}
        return self.source.merged_into(target, drops, omits, copied, replaces)


def _comments(document: Resource, node: Node) -> str:
    comments = document.comments(node)
    return layout_of("\n".join(map(str.strip, comments))) if comments else ""
