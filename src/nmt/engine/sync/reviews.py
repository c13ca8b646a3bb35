"""What people have written in a repository, as pairs to train on and to serve from the memory."""

from collections.abc import Iterator

from nmt.engine.sync.records import retired_of
from nmt.engine.sync.repository import FilePair, Opened, Repository
from nmt.engine.sync.strings import Status
from nmt.engine.text.units import Unit


def reviewed(repository: Repository, language: str, opened: list[Opened]) -> list[Unit]:
    """The current texts come last. One that is retired counts once, and only if it is not current too."""
    current = [
        (each.bundle, string.key, string.source or "", string.text or "")
        for each in opened
        for string in each.bundle.strings
        if string.status is Status.CURRENT and each.bundle.is_pair(string)
    ]
    retired = {
        (record.source, record.text): (each.bundle, record.key, record.source, record.text)
        for each in (*_of_files_that_have_gone(repository, language, opened), *opened)
        for record in retired_of(each.records, each.bundle)
    }
    for _, _, source, text in current:
        retired.pop((source, text), None)
    units = (
        bundle.pair(key, source, text) for bundle, key, source, text in [*retired.values(), *current] if source and text
    )
    return [unit for unit in units if unit]


def _of_files_that_have_gone(repository: Repository, language: str, opened: list[Opened]) -> Iterator[Opened]:
    sources = {each.job.source for each in opened}
    for own, source in list(repository.lock.records):
        if own == language and source not in sources and not (repository.root / source).exists():
            yield repository.open(FilePair(language, source, target=""))
