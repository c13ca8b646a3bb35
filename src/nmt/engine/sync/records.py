"""What the lock is to keep of a translation after a run."""

from collections.abc import Iterable, Iterator

from nmt.engine.sync.lock import END, FORMER, PERSON, RETIRED, UNCONFIRMED, WHOLE, LockEntry, digest
from nmt.engine.sync.strings import Bundle, Status, String


def record_of(string: String, bundle: Bundle) -> LockEntry | None:
    """For a string that stays as it is."""
    old = string.record
    if string.is_tangled or string.status in (Status.MISSING, Status.STALE, Status.REMOVED):
        return old._replace(key=string.key) if old and string.text is not None else None
    if string.status is Status.OWN and bundle.has_keys:
        return None
    is_held = string.status is Status.HELD
    return LockEntry(
        string.key,
        string.source or "",
        string.text or "",
        UNCONFIRMED if is_held else string.by,
        string.layout,
        string.wrote,
        *(("", "") if is_held else string.draft),
        is_aligned=string.is_aligned,
        is_pair=not string.is_persons or is_held or not string.is_aligned or bundle.is_pair(string),
        is_accepted=string.is_accepted,
    )


def retired_of(records: list[LockEntry], bundle: Bundle) -> list[LockEntry]:
    """People's texts that have left the file, or will with the next run. Each key and source has its latest."""
    staying = {(each.source, each.key) for each in bundle.strings if each.status is Status.CURRENT}
    deleted = {(each.source, each.key) for each in bundle.strings if each.status is Status.MISSING}
    # A paragraph's key may change, but its string knows its record.
    staying |= {
        (each.source, each.record.key) for each in bundle.strings if each.record and each.status is Status.CURRENT
    }
    deleted |= {
        (each.source, each.record.key) for each in bundle.strings if each.record and each.status is Status.MISSING
    }
    retired = [each for each in records if each.by == RETIRED]
    for record in (each for each in records if each.is_live and each.is_persons and each.source):
        if (record.source, record.key) not in staying and record.by == PERSON:
            is_pair = record.is_pair and record.is_aligned and (record.source, record.key) not in deleted
            retired.append(LockEntry(record.key, record.source if is_pair else "", record.text, RETIRED))
    outdated = [each for each in bundle.strings if each.status in (Status.STALE, Status.REMOVED)]
    for string in (each for each in (*outdated, *bundle.set_aside) if each.is_persons):
        source = string.written_for if bundle.is_pair(string) else None
        retired.append(LockEntry(string.key, source or "", string.text or "", RETIRED))
    retired = [each for each in retired if each.text and each.key != WHOLE]
    return list({(each.key, each.source or each.text): each for each in retired}.values())


def with_history(live: Iterable[LockEntry | None], old: list[LockEntry], bundle: Bundle) -> list[LockEntry]:
    """Beside the records of the file as it is now, those of all texts that it once had."""
    records = [each for each in live if each]
    of_people = {(each.source, each.text) for each in records if each.by == PERSON}
    retired = [each for each in retired_of(old, bundle) if (each.source, each.text) not in of_people]
    former = {each for each in old if each.by.startswith(FORMER)} | set(_former(old))
    return [*records, *retired, *(former - set(_former(records)))]


def _former(records: list[LockEntry]) -> Iterator[LockEntry]:
    """The machines' texts in these, as the lock keeps them once they have left the file."""
    for record in (each for each in records if each.is_live and each.key != END):
        text, by = (record.draft, record.model) if record.is_persons else (record.text, record.by)
        if text:
            yield LockEntry(record.key, digest(record.source), digest(text), FORMER + by)
