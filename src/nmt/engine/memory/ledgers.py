"""Files of a project that keep what the server has acknowledged: corrections, and clients' glossaries.

Git shares such a file, but git and DVC also put older states of it back. So every line that nmt wrote has a copy in
the repository's own folder, which no command of theirs touches, and a line that the file has lost returns from there.
"""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from nmt.engine.formats.base.decoding import TextFile
from nmt.engine.formats.base.ledger import EVERYWHERE, CorrectionScope, Entry, identity, latest, read_entries
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.system.locks import path_locked
from nmt.system.progress import collected_notes, say
from nmt.system.storage import file_state, write_bytes
from nmt.system.units import counted

_TICK = timedelta(microseconds=1)


class Ledger:
    def __init__(self, path: Path, languages: tuple[str, ...] = ()) -> None:
        self.path, self._languages = path, languages
        self._head, self._copy = _places_in_git(path)
        self._entries: list[Entry] = []
        self._latest: dict[str, Entry] = {}
        self._seen: object = None
        self._lost = 0

    def state(self) -> object:
        """Changes whenever `read` may give something else."""
        return file_state(self.path), file_state(self._copy)

    def read(self) -> dict[str, Entry]:
        """The latest entry for each key, withdrawn ones included. The file gets back what it has lost."""
        self.peek()
        if self._lost and self._is_on_a_branch():
            with path_locked(self.path.parent), suppress(OSError):  # this user may only read the project
                self._load()
                if lost := self._lost:
                    self._save(self._entries)
                    say(f"Note: {counted(lost, 'line')} that {self.path} had lost came back from {self._copy}.")
        return self._latest

    def peek(self) -> dict[str, Entry]:
        """The same, but the file stays as it is. A server's polling must not get in the way of `git stash`."""
        if self.state() != self._seen:
            with path_locked(self.path.parent):
                self._load()
        return self._latest

    def put(self, values: Iterable[tuple[str, str]], scope: CorrectionScope = EVERYWHERE) -> None:
        """When this returns, they are on the disk, and what they replace is not. An empty value withdraws its key."""
        with path_locked(self.path.parent):
            self._load()
            # A colleague's clock may be ahead of this one.
            newest = max((each.time for each in self._entries), default="")
            time = max(datetime.now(UTC), datetime.fromisoformat(newest or "2000-01-01T00:00Z") + _TICK)
            self._replace(values, time, scope)

    def adopt(self) -> int:
        """Give the lines without a time that of the file, so that they have a copy too. Returns their number."""
        with path_locked(self.path.parent):
            self._load()
            if values := [(each.key, each.value) for each in self._latest.values() if not each.time]:
                self._replace(values, datetime.fromtimestamp(self.path.stat().st_mtime, UTC))
        return len(values)

    def take_over(self, entries: Iterable[Entry]) -> int:
        """Add those of another file's entries that are newer than what this one has. Returns their number."""
        with path_locked(self.path.parent):
            self._load()
            own = self._latest
            if new := [
                each for each in entries if each.identity not in own or "" < own[each.identity].time < each.time
            ]:
                self._save([*self._entries, *new])
        return len(new)

    def _replace(self, values: Iterable[tuple[str, str]], time: datetime, scope: CorrectionScope = EVERYWHERE) -> None:
        new = {identity(key, scope): (key, value) for key, value in values}
        earlier: dict[str, list[Entry]] = {name: [] for name in new}
        kept: list[Entry] = []
        for entry in self._entries:
            earlier.get(entry.identity, kept).append(entry)
        added = (Entry.at(time + index * _TICK, *new[name], earlier[name], scope) for index, name in enumerate(new))
        self._save([*kept, *added])

    def _load(self) -> None:
        if (state := self.state()) == self._seen:
            return
        present, copied = self._entries_in(self.path), self._entries_in(self._copy)
        times, timed = {each.time for each in present}, _timed(present)
        lost = [
            each
            for each in copied
            if each.time not in times and not (each.identity in timed and timed[each.identity].time > each.time)
        ]
        by_hand = {each.identity for each in present if not each.time}  # which are newer, unless they were replaced
        self._entries = [*(each for each in lost if each.identity in by_hand), *present]
        self._entries += [each for each in lost if each.identity not in by_hand]
        self._latest, self._seen, self._lost = latest(self._entries), state, len(lost)
        if list(_timed(self._entries).values()) != copied:
            with suppress(OSError):  # this user may only read the project
                self._save_copy(self._entries)

    def _is_on_a_branch(self) -> bool:
        """In a rebase, or at an old commit, a changed file would be in git's way."""
        return self._head is not None and self._head.read_text().startswith("ref:")

    def _entries_in(self, path: Path | None) -> list[Entry]:
        if not path or not os.path.isfile(path):  # noqa: PTH113  (it never raises)
            return []
        with collected_notes():  # they quote the text, which must not reach a server's log
            return read_entries(TextFile.open(CorpusFile(str(path), path), self._languages))

    def _save(self, entries: list[Entry]) -> None:
        self._save_copy(entries)
        write_bytes(self.path.resolve(), _content(entries))
        self._entries, self._latest, self._seen, self._lost = entries, latest(entries), self.state(), 0

    def _save_copy(self, entries: list[Entry]) -> None:
        if self._copy:
            write_bytes(self._copy, _content(_timed(entries).values()), like=self.path)


def _timed(entries: list[Entry]) -> dict[str, Entry]:
    return latest(each for each in entries if each.time)


def _content(entries: Iterable[Entry]) -> bytes:
    return "".join(f"{each.line}\n" for each in entries).encode()


def _places_in_git(path: Path) -> tuple[Path | None, Path | None]:
    """The repository's HEAD, and the file's copy. Outside a repository, no command of git's can take a line away."""
    try:
        answer = subprocess.check_output(
            ["git", "rev-parse", "--absolute-git-dir", "--show-prefix"], cwd=path.parent, stderr=subprocess.DEVNULL
        )
    except (OSError, subprocess.CalledProcessError):
        return None, None
    folder, prefix, *_ = os.fsdecode(answer).split("\n")
    return Path(folder, "HEAD"), Path(folder, "nmt", prefix, path.name)
