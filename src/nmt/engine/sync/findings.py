"""What is wrong with a repository's translations, without a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from nmt.engine.sync.bilingual import SideBySide
from nmt.engine.sync.lock import WHOLE
from nmt.engine.sync.repository import FilePair, Opened, Repository
from nmt.engine.sync.scope import Scope
from nmt.engine.sync.strings import Status, String
from nmt.engine.text.segment import plain
from nmt.engine.text.units import State
from nmt.engine.text.validity import fault_of, may_have_syntax, page_fault
from nmt.system.errors import FileError, NmtError

SENTENCE_WORDS = 3  # a shorter text is often the same in two languages


class FindingKind(StrEnum):
    """In the order in which a summary has them."""

    UNREADABLE = "unreadable"
    REMOVED = "removed"
    RETIRED = "retired"
    KEPT = "kept"
    STALE = "stale"
    MISSING = "missing"
    UNKNOWN = "unknown"
    PLACEHOLDER = "placeholder"
    UNTRANSLATED = "untranslated"
    LENGTH = "length"
    FUZZY = "fuzzy"
    DOUBTFUL = "doubtful"


LASTING = (FindingKind.STALE, FindingKind.UNKNOWN, FindingKind.UNTRANSLATED)


@dataclass(frozen=True)
class Finding:
    file: str
    line: int
    language: str
    key: str
    kind: FindingKind
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


def by_urgency(findings: list[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda each: list(FindingKind).index(each.kind))


def label(opened: Opened, string: String) -> str:
    """Its key or, in a file without keys, the start of its source."""
    if string.key == WHOLE:
        return "it"
    name = string.key if opened.bundle.has_keys else string.source or string.written_for or string.text or ""
    return repr(name[:60].replace("\x04", " | "))


def finding(opened: Opened, string: String, kind: FindingKind, message: str) -> Finding:
    """In the source, if the translation lacks the string. The message follows the string's name."""
    bundle = opened.bundle
    document = bundle.source if string.text is None or not bundle.target else bundle.target
    line = document.line_of(bundle.position(string))
    return Finding(document.name, line, opened.job.language, string.key, kind, f"{label(opened, string)}{message}")


def about_file(job: FilePair, kind: FindingKind, message: str, line: int = 1) -> Finding:
    return Finding(job.target, line, job.language, "", kind, message)


def unreadable(job: FilePair, error: Exception) -> Finding:
    if isinstance(error, FileError):
        return Finding(error.file, error.line, job.language, "", FindingKind.UNREADABLE, error.cause)
    return about_file(job, FindingKind.UNREADABLE, str(error))


def check(repository: Repository, scope: Scope = Scope()) -> list[Finding]:  # noqa: B008  (it is frozen)
    findings: list[Finding] = []
    for _, jobs in scope.jobs(repository):
        for job in jobs:
            try:
                opened = repository.open(job)
                findings += [*outdated(opened), *lasting(opened), *faults(opened, repository.settings.patterns)]
            except (NmtError, OSError) as error:
                findings.append(unreadable(job, error))
    return by_urgency(findings)


def left_whole(opened: Opened) -> Finding | None:
    """Why a run leaves this translation as it is."""
    bundle, job = opened.bundle, opened.job
    if opened.has_source and bundle.target and not bundle.source.text.strip():
        return about_file(job, FindingKind.STALE, f"{job.source} is empty, so this file was left as it is")
    if bundle.obstacle and bundle.target:
        position, cause = bundle.obstacle
        message = f"it is stale: {job.source} has changed, but {cause}. Update it by hand, and run `nmt sync --accept`"
        return about_file(job, FindingKind.STALE, message, bundle.target.line_of(position))
    return None


def outdated(opened: Opened) -> Iterator[Finding]:
    """What a run would mend."""
    bundle, job = opened.bundle, opened.job
    if left_whole(opened):
        return
    if opened.content is None:
        if any(string.source for string in bundle.strings):
            yield Finding(job.source, 1, job.language, "", FindingKind.MISSING, f"{job.target} is missing")
        return
    causes = {
        Status.MISSING: f" is missing in {job.language if job.target == job.source else job.target}",
        Status.STALE: " is stale: its source has changed",
        Status.REMOVED: " is no longer in the source",
    }
    strings = [string for string in bundle.strings if string.status in causes and not unknown_in(opened, string)]
    for string in strings:
        yield finding(opened, string, FindingKind(string.status.value), causes[string.status])
    if not strings and not bundle.is_laid_out and bundle.source.text and not isinstance(bundle, SideBySide):
        yield about_file(job, FindingKind.STALE, f"{job.source} has changed outside its text")


def unknown_in(opened: Opened, string: String) -> str | None:
    """The construct for which a string that needs a translation is left alone."""
    if opened.bundle.has_keys and string.status in (Status.MISSING, Status.STALE) and not string.is_optional:
        return next((unit.unknown_construct() for unit in opened.bundle.units(string)), None)
    return None


def lasting(opened: Opened) -> Iterator[Finding]:
    """What a run leaves to a person, and lists each time."""
    if whole := left_whole(opened):
        yield whole
        return
    for string in opened.bundle.strings:
        if task := left_to_a_person(opened, string):
            yield finding(opened, string, *task)


def left_to_a_person(opened: Opened, string: String) -> tuple[FindingKind, str] | None:
    if string.status is Status.HELD:
        return FindingKind.STALE, f" {_why_held(string)}. It stays as it is: check it, and run `nmt sync --accept`"
    if construct := unknown_in(opened, string):
        return (
            FindingKind.UNKNOWN,
            f" was left alone, since nmt does not know {construct}. Translate it by hand, or ignore it",
        )
    if string.status is Status.CURRENT and opened.bundle.copied_words(string) >= SENTENCE_WORDS:
        return FindingKind.UNTRANSLATED, " is not translated. Delete it, and the next run translates it"
    return None


def faults(opened: Opened, patterns: list[str]) -> Iterator[Finding]:
    for string in opened.bundle.strings:
        if fault := fault_in(opened, string, patterns):
            yield finding(opened, string, *fault)


def fault_in(opened: Opened, string: String, patterns: list[str]) -> tuple[FindingKind, str] | None:
    """Why an app would refuse a translation that is up to date, or show it wrongly."""
    bundle = opened.bundle
    if string.status not in (Status.CURRENT, Status.OWN) or string.is_accepted:
        return None
    if string.fault:
        return FindingKind.PLACEHOLDER, f": {string.fault}"
    if not (string.source and string.text and string.is_aligned):
        return None
    if not bundle.has_keys and (fault := page_fault(string.source, string.text)):
        return FindingKind.PLACEHOLDER, f": check its markup: {fault}"
    if bundle.has_keys or patterns or may_have_syntax(string.source + string.text):
        unit = bundle.pair(string.key, string.source, string.text)
        if unit and (fault := fault_of(unit.with_patterns(patterns) if patterns else unit, unit.target or [])):
            return FindingKind.PLACEHOLDER, f": {fault}"
        if unit and unit.max_length is not None and (length := len(plain(unit.target or []))) > unit.max_length:
            return FindingKind.LENGTH, f": too long: {length} characters, of at most {unit.max_length}"
    if string.state is State.DRAFT and bundle.source.hides_drafts:
        return FindingKind.FUZZY, " is fuzzy, so gettext shows its source"
    return None


def _why_held(string: String) -> str:
    if string.drift:
        return f"is stale: it {string.drift}"
    if string.source is None:
        return "has been edited, though its source has gone"
    if string.is_fixed:
        return "is stale: its source has changed, and people have worked on it"
    return "may be stale: nmt cannot tell for which source a person wrote it"
