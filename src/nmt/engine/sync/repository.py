"""Going through a repository's files, each with its records in the lock."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from nmt.engine.formats.base.document import Bilingual, Document
from nmt.engine.formats.base.tree import fault_at
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.formats.detect import document_kind
from nmt.engine.formats.strings.resource import Resource
from nmt.engine.sync.addresses import relocated
from nmt.engine.sync.bilingual import SideBySide
from nmt.engine.sync.blocks import blocks_of, first_difference
from nmt.engine.sync.history import Authors, History
from nmt.engine.sync.keyed import Keyed, Neighbours
from nmt.engine.sync.lock import LOCK, WHOLE, Lock, LockEntry, Slot
from nmt.engine.sync.paragraphs import Paragraphs
from nmt.engine.sync.settings import Rule, Settings
from nmt.engine.sync.strings import Bundle
from nmt.engine.sync.whole import Whole, fingerprint
from nmt.engine.text import languages
from nmt.migrations.sync_lock import as_one_unit
from nmt.system.errors import FileError, NmtError
from nmt.system.storage import file_state

SAMPLE_TEXTS = 100
LOOKS_ALIKE = "alike"  # the layout of a page that has drifted, though it has as many paragraphs as its source


@dataclass(frozen=True)
class FilePair:
    language: str
    source: str
    target: str

    @property
    def slot(self) -> Slot:
        return self.language, self.source


@dataclass(frozen=True, eq=False)
class Opened:
    job: FilePair
    bundle: Bundle
    content: bytes | None
    """Of the translation, if it exists."""
    records: list[LockEntry]
    """All that the lock has of it."""
    has_source: bool
    reads_others: bool = False
    """Whether what it needs depends on other translations."""


class Repository:
    def __init__(self, path: Path) -> None:
        """`path` is its translate.yaml."""
        self.root, self.settings = path.parent, Settings.read(path)
        self.lock = Lock(self.root / LOCK)
        self._sources: dict[str, tuple[object, Document]] = {}
        self._authors: dict[str, Authors] = {}
        self._targets: dict[str, dict[str, str]] = {}

    @cached_property
    def _rules(self) -> dict[str, Rule]:
        return {source: rule for rule, source in self.settings.sources(self.root)}

    def targets(self, language: str) -> dict[str, str]:
        """Each source file's translation."""
        if language not in self._targets:
            pair = self.settings.source_lang, language
            self._targets[language] = {
                source: rule.target_of(self.root, source, pair) or source for source, rule in self._rules.items()
            }
        return self._targets[language]

    def jobs(self, language: str) -> list[FilePair]:
        """First those whose source has gone, and whose translation is still there."""
        return [*self._orphans(language), *(FilePair(language, *each) for each in self.targets(language).items())]

    def vanished(self, language: str) -> list[str]:
        """The source files that the last run saw, and that have gone."""
        slots = [
            source
            for (own, source), records in self.lock.records.items()
            if own == language and any(each.is_live for each in records)
        ]
        return [source for source in slots if not (self.root / source).exists()]

    def _orphans(self, language: str) -> Iterator[FilePair]:
        in_use = set(self.targets(language).values())
        for source in self.vanished(language):
            pair = self.settings.source_lang, language
            target = next(filter(None, (rule.target_of(self.root, source, pair) for rule in self.settings.files)), None)
            if target and target not in in_use and (self.root / target).exists():
                yield FilePair(language, source, target)

    @cached_property
    def _claims(self) -> dict[object, list[str]]:
        """For each file, whatever links lead to it, the names under which it is a source or a translation."""
        claims = defaultdict(list)
        for source in self._rules:
            claims[self._identity(source)].append(f"the source {source}")
        for language in self.settings.target_langs:
            for source, target in self.targets(language).items():
                if not document_kind(source).has_all_languages:
                    claims[self._identity(target)].append(_claim(FilePair(language, source, target)))
        return claims

    def _identity(self, name: str) -> object:
        path = self.root / name
        return (path.stat().st_dev, path.stat().st_ino) if path.exists() else os.path.realpath(path)

    def _check_claims(self, job: FilePair) -> None:
        others = [each for each in self._claims.get(self._identity(job.target), ()) if each != _claim(job)]
        if others and not document_kind(job.source).has_all_languages:
            raise FileError(
                job.target,
                1,
                f"as {_claim(job)}, it is also {others[0]}, and was left alone. Give it a file of its own.",
            )

    def open(self, job: FilePair, is_afresh: bool = False) -> Opened:
        """`is_afresh` sets aside where the last run saw its strings, but not who wrote them."""
        self._check_claims(job)
        if job.language not in self._authors:  # before any of its records change
            self._authors[job.language] = Authors(self._history_of(job.language))
        has_source, path = (self.root / job.source).exists(), self.root / job.target
        pair = self.settings.source_lang, job.language
        source = self._source(job) if has_source else document_kind(job.source).empty(job.source, pair)
        target = source if job.target == job.source else self._translation(job.target, job.language)
        content = target.content if target else b"" if path.exists() else None
        records, file = self.lock.of(job.slot, content), job.source
        if target and not any(each.is_live for each in records):
            file = self._before_renaming(job, target) or file
            records = [*records, *(self.lock.records[job.language, file] if file != job.source else ())]
        if target and not target.has_paragraphs and any(each.is_live and each.key != WHOLE for each in records):
            live = [each for each in records if each.is_live]
            records = [*(each for each in records if not each.is_live), *as_one_unit(live, source, target)]
        live = [] if is_afresh else [each for each in records if each.is_live]
        history = History(self._authors[job.language], file, live, has_source)
        if isinstance(source, Resource | Bilingual):
            return self._with_keys(job, (source, target), history, content, records)
        return Opened(job, self._without_keys(job, source, target, history), content, records, has_source)

    def _history_of(self, language: str) -> list[tuple[str, LockEntry]]:
        """With that of a language that translate.yaml has renamed since, as from de-DE to de."""
        dropped = {own for own, _ in self.lock.records} - set(self.settings.target_langs)
        names = [language, *sorted(each for each in dropped if languages.base(each) == languages.base(language))]
        return [found for name in names for found in self.lock.all_of(name)]

    def _with_keys(
        self,
        job: FilePair,
        documents: tuple[Document, Document | None],
        history: History,
        content: bytes | None,
        records: list[LockEntry],
    ) -> Opened:
        source, target = documents
        inherits, siblings = self._inherited(job, source, history), self._siblings(job, source)
        neighbours = Neighbours(self.settings.ignores, inherits or (lambda _: False), siblings)
        bundle: Bundle
        if isinstance(source, Resource):
            bundle = Keyed(source, target if isinstance(target, Resource) else None, history, neighbours)
        else:
            assert isinstance(source, Bilingual)
            bundle = SideBySide(source, target if isinstance(target, Bilingual) else None, history, neighbours)
        return Opened(job, bundle, content, records, history.has_source, reads_others=bool(inherits or siblings))

    def _without_keys(self, job: FilePair, source: Document, target: Document | None, history: History) -> Bundle:
        whole = next((each for each in history.records if each.key == WHOLE), None)
        if not source.has_paragraphs:
            return Whole(source, target, history)
        own, theirs = blocks_of(source), blocks_of(target) if target else []
        if target and (whole or not history.records):
            is_copy = fingerprint(target) == fingerprint(source) and own[2:]
            if is_copy or not target.text.strip():
                target, theirs = None, []
            elif (differs := first_difference(own, theirs)) or (whole and _is_still_adrift(whole, source, target)):
                if differs:
                    return Whole(
                        source, target, history, "has other paragraphs than its source from here on", differs.start
                    )
                return Whole(source, target, history, "has drifted from its source", layout=LOOKS_ALIKE)
        history = replace(history, records=[] if whole else history.records)
        relocate = partial(relocated, root=self.root, source=job.source, targets=self.targets(job.language))
        return Paragraphs((source, target), (own, theirs), history, relocate)

    def _inherited(self, job: FilePair, source: Document, history: History) -> Callable[[str], bool] | None:
        """Which keys a regional file may leave to that of its language. None if it has to be complete."""
        parent, rule = languages.base(job.language), self._rules.get(job.source)
        is_regional = languages.match(job.language, parent) is languages.Match.CLOSE
        if not (rule and is_regional and source.falls_back) or any(each.is_models for each in history.records):
            return None
        pair, path = (self.settings.source_lang, parent), self.root / job.target
        if languages.closest(self.settings.target_langs, parent, languages.Match.EXACT) or (
            parent == languages.base(pair[0]) and path.exists()
        ):
            is_copy = path.exists() and path.read_bytes() == source.content and parent != languages.base(pair[0])
            return None if is_copy else lambda _: True
        document = (
            self._translation(rule.target_of(self.root, job.source, pair) or "", parent)
            if parent != languages.base(pair[0])
            else None
        )
        if isinstance(document, Resource) and document.leaves:
            return document.leaves.__contains__
        if isinstance(document, Bilingual):
            return {document.key_of(unit) for unit in document.units if not unit.is_open}.__contains__
        return None

    def _siblings(self, job: FilePair, source: Document) -> dict[str, str]:
        """The strings of the other files in a translation's folder, but for those that this run takes from them."""
        found: dict[str, str] = {}
        if (
            not (isinstance(source, Resource) and source.shares_keys)
            or Path(job.source).parent == Path(job.target).parent
        ):
            return found
        sources = {target: own for own, target in self.targets(job.language).items()}
        for path in sorted((self.root / job.target).parent.glob(f"*{Path(job.target).suffix}")):
            name = os.path.relpath(path, self.root)
            with suppress(NmtError):  # a file that cannot be read is named by its own job, or is none of nmt's
                if name != job.target and isinstance(sibling := self._translation(name, job.language), Resource):
                    followed = {each.key for each in self._records_at_start(job.language, sources.get(name, ""))}
                    found |= {
                        key: node.text
                        for key, node in sibling.leaves.items()
                        if node.text and key in source.skeleton.leaves and key not in followed
                    }
        return found

    def _records_at_start(self, language: str, source: str) -> list[LockEntry]:
        return [record for file, record in self._authors[language].records if file == source and record.is_live]

    def _before_renaming(self, job: FilePair, target: Document) -> str | None:
        """A source file that has gone, if this translation has most of the texts that its translation had."""
        text = " ".join(target.text.split())
        for source in self.vanished(job.language):
            records = [each for each in self.lock.records[job.language, source] if each.is_live and each.text]
            texts = [each.text for each in records[:SAMPLE_TEXTS]]
            is_same = [each == fingerprint(target) or each in text for each in texts]
            if Path(source).suffix == Path(job.source).suffix and sum(is_same) >= len(texts) / 2 > 0:
                return source
        return None

    def _translation(self, name: str, language: str) -> Document | None:
        path = self.root / name
        if not path.is_file() or not path.stat().st_size:
            return None
        kind = document_kind(name)
        return _load(name, path, (self.settings.source_lang if issubclass(kind, Bilingual) else language, language))

    def _source(self, job: FilePair) -> Document:
        """It is read once for all languages."""
        path = self.root / job.source
        if job.source not in self._sources or self._sources[job.source][0] != file_state(path):
            self._sources[job.source] = (
                file_state(path),
                _load(job.source, path, (self.settings.source_lang, job.language)),
            )
        return self._sources[job.source][1].into(job.language)


def _is_still_adrift(whole: LockEntry, source: Document, target: Document) -> bool:
    """Unless a person has just given it its source's paragraphs. They may also have come to look alike by chance."""
    return whole.text == fingerprint(target) or whole.source != fingerprint(source) or whole.layout == LOOKS_ALIKE


def _claim(job: FilePair) -> str:
    return f"the {job.language} translation of {job.source}"


def _load(name: str, path: Path, pair: tuple[str, str]) -> Document:
    document = document_kind(name).load(CorpusFile(name, path), pair)
    if (position := document.conflict_position()) is not None:
        raise fault_at(name, document.text, position, "git has left the marks of a conflict here. Resolve it.")
    return document
