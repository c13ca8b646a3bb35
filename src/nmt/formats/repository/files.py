"""Going through a repository's files, each with its records in the lock."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nmt.formats.detect import document_kind
from nmt.formats.document import Bilingual, Document
from nmt.formats.repository.bilingual import SideBySide
from nmt.formats.repository.keyless import Keyless
from nmt.formats.repository.lock import LOCK, RETIRED, Lock, Record, Slot
from nmt.formats.repository.monolingual import Monolingual
from nmt.formats.repository.settings import Rule, Settings
from nmt.formats.repository.strings import Bundle, Status
from nmt.formats.resource import Resource
from nmt.formats.unpack import CorpusFile
from nmt.system.storage import file_state
from nmt.text.units import Unit

SAMPLE_TEXTS = 100


@dataclass(frozen=True)
class Job:
    language: str
    source: str
    target: str

    @property
    def slot(self) -> Slot:
        return self.language, self.source


@dataclass(frozen=True, eq=False)
class Opened:
    job: Job
    bundle: Bundle
    content: bytes | None
    """Of the translation, if it exists."""
    retired: list[Record]

    def newly_retired(self) -> list[Record]:
        """People's texts whose source has changed or gone."""
        outdated = (each for each in self.bundle.strings if each.status in (Status.STALE, Status.REMOVED))
        return [
            Record(each.key, (each.written_for or "") if each.is_reviewed else "", each.text, RETIRED)
            for each in outdated
            if each.text and each.is_persons
        ]

    def all_retired(self) -> list[Record]:
        """The latest text for each key and source."""
        return list(
            {(each.key, each.source or each.text): each for each in self.retired + self.newly_retired()}.values()
        )

    def reviewed(self) -> list[Unit]:
        """All that people wrote or changed, the current texts last."""
        old = [(each.key, each.source, each.text) for each in self.all_retired()]
        current = [
            (each.key, each.source, each.text)
            for each in self.bundle.strings
            if each.status is Status.CURRENT and each.is_reviewed
        ]
        pairs = (self.bundle.pair(key, source, text) for key, source, text in old + current if source and text)
        return [unit for unit in pairs if unit]


class Repository:
    def __init__(self, path: Path) -> None:
        """`path` is its translate.yaml."""
        self.root, self.settings = path.parent, Settings.read(path)
        self.lock = Lock(self.root / LOCK)
        self._sources: dict[str, tuple[object, Document]] = {}

    @cached_property
    def _rules(self) -> dict[str, Rule]:
        return {source: rule for rule, source in self.settings.sources(self.root)}

    def jobs(self, language: str) -> list[Job]:
        languages = self.settings.source_lang, language
        return [
            Job(language, source, rule.target_of(self.root, source, languages) or source)
            for source, rule in self._rules.items()
        ]

    def orphans(self, language: str) -> Iterator[Job]:
        """Those of the lock whose source file has gone."""
        for own, source in list(self.lock.records):
            if own == language and not (self.root / source).exists():
                targets = (
                    rule.target_of(self.root, source, (self.settings.source_lang, language))
                    for rule in self.settings.files
                )
                if target := next(filter(None, targets), None):
                    yield Job(language, source, target)

    def open(self, job: Job) -> Opened:
        kind, path = document_kind(job.source), self.root / job.target
        source = (
            self._source(job)
            if (self.root / job.source).exists()
            else kind.empty(job.source, (self.settings.source_lang, job.language))
        )
        target = source if job.target == job.source else None
        if not target and path.exists() and path.stat().st_size:
            own = job.language if not issubclass(kind, Bilingual) else self.settings.source_lang
            target = kind.load(CorpusFile(job.target, path), (own, job.language))
        content = target.content if target else b"" if path.exists() else None
        records = self.lock.of(job.slot, content)
        retired, live = (
            [each for each in records if each.by == RETIRED],
            [each for each in records if each.by != RETIRED],
        )
        if not live and target:
            live = self._before_renaming(job, target) if source.text else []
            target = target if source.text else None  # what is left of a removed file is no longer nmt's
        return Opened(job, _bundle(source, target, live), content, retired)

    def _before_renaming(self, job: Job, target: Document) -> list[Record]:
        """The records of a file that has gone with its translation, if this one has most of its texts."""
        for orphan in (each for each in self.orphans(job.language) if not (self.root / each.target).exists()):
            records = [each for each in self.lock.records[orphan.slot] if each.by != RETIRED]
            texts = [each.text for each in records if each.text][:SAMPLE_TEXTS]
            if sum(text in target.text for text in texts) >= len(texts) / 2 > 0:
                return records
        return []

    def _source(self, job: Job) -> Document:
        """It is read once for all languages."""
        path = self.root / job.source
        if job.source not in self._sources or self._sources[job.source][0] != file_state(path):
            languages = self.settings.source_lang, job.language
            self._sources[job.source] = (
                file_state(path),
                document_kind(job.source).load(CorpusFile(job.source, path), languages),
            )
        return self._sources[job.source][1].into(job.language)


def _bundle(source: Document, target: Document | None, records: list[Record]) -> Bundle:
    if isinstance(source, Resource):
        return Monolingual(source, target if isinstance(target, Resource) else None, records)
    if isinstance(source, Bilingual):
        return SideBySide(source, target if isinstance(target, Bilingual) else None, records)
    return Keyless(source, target, records)
