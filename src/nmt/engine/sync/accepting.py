"""`nmt sync --accept`: a person overrules what a check lists. Only the lock changes."""

from collections.abc import Iterator, Sequence

from nmt.engine.sync.findings import Finding, FindingKind, about_file, fault_in, finding, lasting, left_to_a_person
from nmt.engine.sync.lock import LockEntry
from nmt.engine.sync.records import record_of, with_history
from nmt.engine.sync.repository import Opened, Repository
from nmt.engine.sync.scope import Scope
from nmt.engine.sync.settings import matches_key
from nmt.engine.sync.strings import Status, String
from nmt.engine.sync.whole import Whole


def accept(repository: Repository, scope: Scope, keys: Sequence[str] = ()) -> list[Finding]:
    """Returns what was accepted. With `keys`, only strings that match one are."""
    accepted: list[Finding] = []
    for job in (job for _, jobs in scope.jobs(repository) for job in jobs):
        opened = repository.open(job)
        if not opened.has_source or not opened.bundle.target or not opened.bundle.source.text.strip():
            continue
        if opened.bundle.obstacle:
            if keys:
                continue
            accepted.append(about_file(job, FindingKind.STALE, "accepted as it is"))
            opened = repository.open(job, is_afresh=True)
        elif isinstance(opened.bundle, Whole) and opened.bundle.strings[0].layout and not keys:
            accepted += lasting(opened)  # it has its source's paragraphs, so they can be followed from now on
            opened = repository.open(job, is_afresh=True)
        records = list(_records(opened, repository.settings.patterns, tuple(keys), accepted))
        repository.lock.put(job.slot, with_history([*records, opened.bundle.frame], opened.records, opened.bundle))
    repository.lock.save()
    return accepted


def _records(
    opened: Opened, patterns: list[str], keys: tuple[str, ...], accepted: list[Finding]
) -> Iterator[LockEntry | None]:
    bundle = opened.bundle
    for string in bundle.strings:
        kind = _listed_as(opened, string, patterns)
        if not kind or (keys and not matches_key(string.key, keys)):
            yield record_of(string, bundle)
            continue
        accepted.append(finding(opened, string, kind, ": accepted"))
        is_overruled = string.status is Status.CURRENT or bool(string.drift)
        string.status, string.written_for = Status.OWN if string.source is None else Status.CURRENT, string.source
        if record := record_of(string, bundle):
            string.record = record._replace(is_accepted=is_overruled)
            yield record_of(string, bundle)


def _listed_as(opened: Opened, string: String, patterns: list[str]) -> FindingKind | None:
    """Of those that have a text to accept. What has left the source is for the next run to remove."""
    if string.status is Status.STALE:
        return FindingKind.STALE
    if string.text is None:
        return None
    fault = left_to_a_person(opened, string) or fault_in(opened, string, patterns)
    return fault[0] if fault else None
