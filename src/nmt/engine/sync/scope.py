"""The part of a repository that a command works on."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nmt.engine.sync.repository import FilePair, Repository
from nmt.engine.sync.settings import SETTINGS
from nmt.engine.text.languages import Match, closest
from nmt.system.errors import NmtError


@dataclass(frozen=True)
class Scope:
    """Where a list is empty, it is all."""

    languages: Sequence[str] = ()
    files: Sequence[Path] = ()
    """Sources, translations, or folders of either."""

    def jobs(self, repository: Repository) -> Iterator[tuple[str, list[FilePair]]]:
        """Each language with its jobs."""
        listed = repository.settings.target_langs
        if unknown := [each for each in self.languages if not closest(listed, each, Match.EXACT)]:
            raise NmtError(f"{SETTINGS} has no language {unknown[0]}. It has {', '.join(listed)}.")
        wanted = [each for each in listed if not self.languages or closest(self.languages, each, Match.EXACT)]
        paths = [Path(os.path.relpath(each, repository.root)) for each in self.files]
        for path in paths:
            if not any(_names(path, job) for language in listed for job in repository.jobs(language)):
                raise NmtError(f"{path} is no source and no translation in {SETTINGS}. Correct its name.")
        for language in wanted:
            jobs = repository.jobs(language)
            yield language, [job for job in jobs if not paths or any(_names(path, job) for path in paths)]


def _names(path: Path, job: FilePair) -> bool:
    return any(Path(each).is_relative_to(path) for each in (job.source, job.target))
