"""Bringing a repository's translations up to date. Only what the lock can account for is replaced or deleted."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nmt.engine.formats.base.document import Translations
from nmt.engine.sync.findings import LASTING, Finding, FindingKind, about_file, finding, lasting, left_whole, unknown_in
from nmt.engine.sync.lock import MEMORY, WHOLE, LockEntry
from nmt.engine.sync.machine import Carried, Machine, as_outcomes, carried_texts
from nmt.engine.sync.records import record_of, with_history
from nmt.engine.sync.repository import FilePair, Opened, Repository
from nmt.engine.sync.reviews import reviewed
from nmt.engine.sync.scope import Scope
from nmt.engine.sync.settled import Settled
from nmt.engine.sync.strings import Status, String, leaves_the_file
from nmt.engine.text import languages
from nmt.engine.text.units import Outcome
from nmt.engine.translation.documents import doubts_about
from nmt.engine.translation.engine import Engine
from nmt.system.errors import NmtError
from nmt.system.progress import Progress
from nmt.system.storage import write_bytes

EnginesFor = Callable[[str], Sequence[Engine]]


@dataclass
class SyncResult:
    translated: int = 0
    removed: int = 0
    written: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Change:
    opened: Opened
    content: bytes | None
    """None deletes the file."""
    records: list[LockEntry]
    result: SyncResult


def sync(repository: Repository, engines_for: EnginesFor, redo: bool, scope: Scope = Scope()) -> SyncResult:  # noqa: B008
    """`engines_for` is asked only for a language that has something to translate."""
    result = SyncResult()
    for language, jobs in scope.jobs(repository):
        settled = Settled(repository, language)
        if not redo and (listed := settled.findings(repository.jobs(language))) is not None:
            result.findings += [each for each in listed if any(each.file in (job.source, job.target) for job in jobs)]
            continue
        failures = len(result.failures)
        try:
            changes = _changes(repository, language, jobs, engines_for, redo, result)
        except NmtError as error:
            result.failures.append(f"{language}: {error}")
            continue
        _write(repository, changes, result)
        if not scope.files:
            _retire_vanished(repository, language, jobs)
        if (
            len(result.failures) == failures
            and not scope.files
            and not any(each.opened.reads_others for each in changes)
        ):
            states = [
                (each.opened.job, each.opened.bundle.source.content, each.content, each.records)
                for each in changes
                if each.opened.has_source
            ]
            settled.note(
                states, [each for change in changes for each in change.result.findings if each.kind in LASTING]
            )
    repository.lock.save()
    return result


def _changes(
    repository: Repository, language: str, jobs: list[FilePair], engines_for: EnginesFor, redo: bool, result: SyncResult
) -> list[_Change]:
    opened = list(_opened(repository, jobs, result.failures))
    todo = {each: _open_strings(each, redo) for each in opened}
    carried = {each: carried_texts(each, strings) for each, strings in todo.items()}
    left = {each: [string for string in strings if string not in carried[each]] for each, strings in todo.items()}
    machine, settings, changes = None, repository.settings, []
    if any(left.values()):
        others = _opened(repository, [job for job in repository.jobs(language) if job not in jobs], [])
        known, glossaries = (
            reviewed(repository, language, [*opened, *others]),
            [repository.root / each for each in settings.glossary],
        )
        machine = Machine(engines_for(language), known, glossaries, settings.patterns)
    with Progress(f"translating into {language}", sum(map(len, left.values())) or None, "strings") as progress:
        for each in opened:
            try:
                translations = machine.translate(each, left[each], progress) if machine else {}
                changes.append(
                    _change(each, todo[each], carried[each], translations, machine.version if machine else "")
                )
            except NmtError as error:
                result.failures.append(str(error))
    return changes


def _opened(repository: Repository, jobs: list[FilePair], failures: list[str]) -> Iterator[Opened]:
    for job in jobs:
        try:
            yield repository.open(job)
        except (NmtError, OSError) as error:
            failures.append(str(error))


def _open_strings(opened: Opened, redo: bool) -> list[String]:
    def is_open(string: String) -> bool:
        if string.status is Status.CURRENT:
            return redo and bool(string.text) and not string.is_persons and not string.is_optional
        return (
            string.status in (Status.MISSING, Status.STALE)
            and not string.is_optional
            and not unknown_in(opened, string)
        )

    return [] if left_whole(opened) or not opened.has_source else list(filter(is_open, opened.bundle.strings))


def _change(
    opened: Opened, strings: list[String], carried: dict[String, Carried], translations: Translations, version: str
) -> _Change:
    bundle, redone = opened.bundle, set(strings)
    if not opened.has_source:
        return _without_source(opened)
    findings = list(lasting(opened))
    if left_whole(opened):
        return _Change(opened, opened.content, opened.records, SyncResult(findings=findings))
    leaving = [each for each in bundle.strings if leaves_the_file(each)]
    content, texts = opened.content, dict[String, str]()
    if redone or leaving or (not bundle.is_laid_out and bundle.source.text.strip()):
        content, texts = bundle.rewritten(redone, translations | as_outcomes(opened, carried))
    findings += _retirements(opened, redone, carried)
    records: list[LockEntry | None] = [bundle.frame if content else None]
    for string in bundle.strings:
        if string in redone:
            outcomes = [] if string in carried else [translations[unit] for unit in bundle.units(string)]
            by = carried[string].by if string in carried else _author(outcomes, version)
            record = LockEntry(string.key, string.source or "", texts.get(string, ""), by, string.layout, string.wrote)
            records.append(record._replace(is_aligned=string.key != WHOLE))
            findings += _doubts(opened, string, outcomes)
        elif not leaves_the_file(string):
            records.append(record_of(string, bundle))
    moved = sum(each.origin in leaving for each in carried.values())
    result = SyncResult(len(strings), len(leaving) - moved, findings=findings)
    return _Change(opened, content, with_history(records, opened.records, bundle), result)


def _author(outcomes: list[Outcome], version: str) -> str:
    return MEMORY if all(each.is_approved or each.is_source for each in outcomes) else version


def _without_source(opened: Opened) -> _Change:
    bundle, records = opened.bundle, with_history([], opened.records, opened.bundle)
    if not bundle.target or bundle.is_nmts:
        findings = [about_file(opened.job, FindingKind.REMOVED, "deleted, since its source has gone")]
        return _Change(opened, None, records, SyncResult(removed=len(bundle.strings), findings=findings))
    message = "its source has gone. It may have people's work, so it is yours to delete"
    return _Change(
        opened, opened.content, records, SyncResult(findings=[about_file(opened.job, FindingKind.KEPT, message)])
    )


def _retirements(opened: Opened, redone: set[String], carried: dict[String, Carried]) -> Iterator[Finding]:
    """People's texts that leave the file."""
    bundle, moved = opened.bundle, {each.origin for each in carried.values()}
    replaced = [each for each in bundle.strings if leaves_the_file(each) or each in redone]
    in_use = {each.key for each in bundle.strings}
    for string in [*replaced, *(each for each in bundle.set_aside if each.key not in in_use)]:
        if string.is_persons and string.text and string not in moved:
            cause = "changed" if string.source and string not in bundle.set_aside else "gone"
            message = f": its source has {cause}. A person's text stays in the memory: {string.text!r}"
            yield finding(opened, string, FindingKind.RETIRED, message)


def _doubts(opened: Opened, string: String, outcomes: list[Outcome]) -> Iterator[Finding]:
    if reasons := dict.fromkeys(reason for each in outcomes for reason in doubts_about(each)):
        yield finding(
            opened, string, FindingKind.DOUBTFUL, f" in {opened.job.language}: {'; '.join(list(reasons)[:5])}"
        )


def _retire_vanished(repository: Repository, language: str, jobs: list[FilePair]) -> None:
    """The records of a file that has gone with its translation, or has moved, still show who wrote its texts."""
    for source in set(repository.vanished(language)) - {job.source for job in jobs}:
        opened = repository.open(FilePair(language, source, target=""))
        repository.lock.put(opened.job.slot, with_history([], opened.records, opened.bundle))


def _write(repository: Repository, changes: list[_Change], result: SyncResult) -> None:
    """The lock announces each file before it is written, so that a kill leaves the two in agreement."""
    lock, written = repository.lock, [each for each in changes if each.content != each.opened.content]
    for change in written:
        lock.announce(change.opened.job.slot, change.records, change.opened.content)
    if written:
        lock.save()
    for change in changes:
        job = change.opened.job
        try:
            if change in written:
                _replace(repository.root / job.target, change.opened.content, change.content)
                result.written.append(job.target)
            result.written += _add_base_of_region(repository, job)
        except (NmtError, OSError) as error:
            lock.put(job.slot, lock.records.get(job.slot, []))
            result.failures.append(f"{job.target}: {error}")
            continue
        lock.put(job.slot, change.records)
        result.translated += change.result.translated
        result.removed += change.result.removed
        result.findings += change.result.findings
    if written:
        lock.save()


def _replace(path: Path, before: bytes | None, content: bytes | None) -> None:
    if (path.read_bytes() if path.exists() else None) != before:
        raise NmtError("it was saved meanwhile, and was left alone. Run the command again.")
    if content is None:
        path.unlink()
    else:
        write_bytes(path.resolve(), content)


def _add_base_of_region(repository: Repository, job: FilePair) -> list[str]:
    """Flutter builds an app with pt_BR only if it has a file for pt too, which may be empty."""
    base = languages.base(job.language)
    if (
        not job.target.endswith(".arb")
        or not (repository.root / job.target).exists()
        or base == languages.base(repository.settings.source_lang)
    ):
        return []
    name = repository.targets(base).get(job.source)
    if not name or (repository.root / name).exists() or base in repository.settings.target_langs:
        return []
    write_bytes(repository.root / name, f"{json.dumps({'@@locale': base}, indent=2)}\n".encode())
    return [name]
