"""Bringing a repository's translations up to date. A person's text is never replaced while its source stands."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nmt.formats.document import Translations
from nmt.formats.repository.files import Job, Opened, Repository
from nmt.formats.repository.lock import MEMORY, PERSON, Record
from nmt.formats.repository.settled import Settled
from nmt.formats.repository.strings import Status, String
from nmt.system.errors import NmtError, blaming
from nmt.system.progress import Progress
from nmt.system.storage import write_bytes
from nmt.text.units import Outcome, Unit
from nmt.translation import recall
from nmt.translation.documents import LOW_CONFIDENCE
from nmt.translation.engine import Engine
from nmt.translation.findings import Finding, finding, label
from nmt.translation.glossary import Glossary
from nmt.translation.memory import Memory
from nmt.translation.routes import translate_through

UNITS_AT_ONCE = 200


@dataclass
class Result:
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
    records: list[Record]
    result: Result


def sync(repository: Repository, engines_for: Callable[[str], Sequence[Engine]], redo: bool) -> Result:
    """`engines_for` is asked only for a language that has something to translate."""
    result = Result()
    for language in repository.settings.target_langs:
        jobs, settled = [*repository.orphans(language), *repository.jobs(language)], Settled(repository, language)
        if not redo and settled.holds(jobs):
            continue
        opened = list(_opened(repository, jobs, result))
        todo = {each: [string for string in each.bundle.strings if _is_open(string, redo)] for each in opened}
        try:
            machine = _Machine(engines_for(language), opened) if any(todo.values()) else None
        except NmtError as error:
            result.failures.append(f"{language}: {error}")
            continue
        changes = []
        with Progress(f"translating into {language}", sum(map(len, todo.values())) or None, "strings") as progress:
            for each, strings in todo.items():
                try:
                    translations = machine.translate(each, strings, progress) if machine else {}
                    changes.append(_change(repository, each, strings, translations, machine.version if machine else ""))
                except NmtError as error:
                    result.failures.append(str(error))
        _write(repository, changes, result)
        if not result.failures and not any(each.kind == "kept" for each in result.findings):
            settled.note(
                (each.opened.job, each.opened.bundle.source.content, each.content, each.records) for each in changes
            )
    repository.lock.save()
    return result


def _opened(repository: Repository, jobs: list[Job], result: Result) -> Iterator[Opened]:
    for job in jobs:
        try:
            yield repository.open(job)
        except (NmtError, OSError) as error:
            result.failures.append(str(error))


def _is_open(string: String, redo: bool) -> bool:
    status = string.status
    is_redone = redo and status is Status.CURRENT and bool(string.text) and not string.is_persons
    return is_redone or status in (Status.MISSING, Status.STALE)


class _Machine:
    def __init__(self, engines: Sequence[Engine], opened: list[Opened]) -> None:
        """What people have written in the repository outranks the model's own memory."""
        self._first, self._engines = engines[0], engines
        self.version = "+".join(map(_version_of, engines))
        self._reviewed = self._memory([unit for each in opened for unit in each.reviewed()])

    def _memory(self, units: list[Unit]) -> Memory:
        return Memory(self._first.memory.preparation).with_units(units)

    def translate(self, opened: Opened, strings: list[String], progress: Progress) -> Translations:
        bundle, done = opened.bundle, Translations()
        stale = [each for each in strings if each.status is Status.STALE and each.written_for and each.text]
        before = self._memory(
            [unit for each in stale if (unit := bundle.pair(each.key, each.written_for or "", each.text or ""))]
        )
        for group, earlier in ((stale, before), (list(set(strings) - set(stale)), None)):
            units = list(
                dict.fromkeys(
                    unit for string in sorted(group, key=lambda each: each.key) for unit in bundle.units(string)
                )
            )
            for start in range(0, len(units), UNITS_AT_ONCE):
                with blaming(opened.job.source):
                    done |= self._translated(units[start : start + UNITS_AT_ONCE], earlier)
                progress.advance(len(units[start : start + UNITS_AT_ONCE]))
        return done

    def _translated(self, units: list[Unit], earlier: Memory | None) -> Translations:
        first = self._first
        if self._engines[1:]:  # neither of two models can take the repository's pairs
            done = recall.approved(self._reviewed, Glossary(), units)
            left = [unit for unit in units if unit not in done]
            return done | dict(zip(left, translate_through(self._engines, left), strict=True))
        memory = replace(first.memory, tables=(*first.memory.tables, *self._reviewed.tables))
        return dict(zip(units, replace(first, memory=memory, earlier=earlier).translate_units(units), strict=True))


def _version_of(engine: Engine) -> str:
    folder = engine.decoder.folder
    return folder.name if folder.parent.name == "versions" else f"{folder.name} {engine.decoder.card.run[:8]}".strip()


def _change(
    repository: Repository, opened: Opened, strings: list[String], translations: Translations, version: str
) -> _Change:
    bundle, job, redone = opened.bundle, opened.job, set(strings)
    removed = [each for each in bundle.strings if each.status is Status.REMOVED]
    records, result = opened.all_retired(), Result(len(strings), len(removed))
    if not (repository.root / job.source).exists():
        is_touched = any(each.text and each.is_persons for each in removed) or not bundle.is_untouched
        if is_touched and removed:
            result.findings.append(
                Finding(
                    job.target,
                    1,
                    job.language,
                    "",
                    "kept",
                    "its source has gone. It has people's text, so it is yours to delete",
                )
            )
        return _Change(opened, opened.content if is_touched or not removed else None, records, result)
    content, texts = opened.content, {each.key: each.text or "" for each in bundle.strings}
    if strings or removed or not bundle.is_laid_out:
        document, texts = bundle.rewritten(redone, translations)
        is_same = bundle.target and document.text == bundle.target.text
        content = opened.content if is_same else document.encoded(document.text)
    for string in bundle.strings:
        if string.status in (Status.STALE, Status.REMOVED) and string.text and string.is_persons:
            cause = "has changed" if string.source else "has gone"
            message = f"the source of {label(string)} {cause}. A person's text stays in the memory: {string.text!r}"
            result.findings.append(finding(opened, string, "retired", message))
        if string in redone:
            outcomes = [translations[unit] for unit in bundle.units(string)]
            by = MEMORY if all(each.is_approved or each.is_source for each in outcomes) else version
            records.append(Record(string.key, string.source or "", texts.get(string.key, ""), by, string.layout))
            result.findings += _doubts(opened, string, outcomes)
        elif string.source is not None:
            records.append(_kept(opened, string, texts.get(string.key), content != opened.content))
    return _Change(opened, content, records, result)


def _kept(opened: Opened, string: String, text: str | None, is_rewritten: bool) -> Record:
    """The machine's record stays when a person edits its text, which gives the edit rate."""
    if text != string.text and opened.bundle.source.is_text:
        raise NmtError(
            f"{opened.job.target} cannot be updated without changing {label(string)}, and was left alone. Lay it out "
            "as its source is."
        )
    if not (record := string.record):
        return Record(string.key, string.source or "", text or "", PERSON, string.layout)
    is_renewed = is_rewritten and record.by == PERSON and string.is_reviewed
    return record._replace(key=string.key, layout=string.layout, text=text or "" if is_renewed else record.text)


def _doubts(opened: Opened, string: String, outcomes: list[Outcome]) -> list[Finding]:
    reasons = [warning for each in outcomes for warning in each.warnings]
    if not reasons and all(each.confidence >= LOW_CONFIDENCE for each in outcomes):
        return []
    return [
        finding(
            opened,
            string,
            "doubtful",
            f"{label(string)} in {opened.job.language}: {'; '.join(reasons) or 'low confidence'}",
        )
    ]


def _write(repository: Repository, changes: list[_Change], result: Result) -> None:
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
    path.unlink() if content is None else write_bytes(path.resolve(), content)
