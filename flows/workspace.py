"""A private project inside the user's, on the same DVC cache. Sweeps and retraining run there.

Unlike the folder of `dvc exp run --temp`, it outlives a kill, so the next run resumes its training.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dvc.repo import Repo

from nmt import layout
from nmt.locks import locked
from nmt.storage import remove, write_text
from nmt.versions.git import git

RESULTS = (str(layout.PARAMS), "dvc.yaml", "dvc.lock", str(layout.METRICS))


@dataclass(frozen=True)
class Workspace:
    root: Path
    lock: int

    def prepare(self, params: str, purpose: str) -> None:
        """What an earlier run left is kept only if it had the same purpose."""
        mark = self.root / layout.WORK / "purpose"
        if not mark.exists() or mark.read_text() != purpose:
            self.clear()
        with Repo() as repo:
            cache = {"dir": repo.cache.local_cache_dir} | {
                name: ",".join(value) if isinstance(value, list) else value
                for name, value in repo.config["cache"].items()
                if name in ("type", "shared")
            }
        settings = "".join(f'    {name} = "{value}"\n' for name, value in cache.items())
        # By default DVC would leave an index in /var/tmp for every workspace that there ever was.
        index = self.root.resolve() / ".dvc/tmp/index"
        core = f'    analytics = false\n    check_update = false\n    site_cache_dir = "{index}"\n'
        write_text(self.root / ".dvc/config", f"[core]\n{core}[cache]\n{settings}")
        git("init", "--quiet", self.root)
        for name in ("dvc.yaml", ".dvcignore", ".gitignore"):
            if Path(name).exists():
                (self.root / name).write_bytes(Path(name).read_bytes())
        write_text(self.root / layout.PARAMS, params)
        write_text(mark, purpose)
        layout.DOWNLOADS.mkdir(parents=True, exist_ok=True)
        remove(self.root / layout.DOWNLOADS)
        (self.root / layout.DOWNLOADS).symlink_to(layout.DOWNLOADS.resolve())

    def results(self) -> dict[str, bytes]:
        """The files that git needs to bring all outputs back from DVC."""
        return {name: (self.root / name).read_bytes() for name in RESULTS}

    def clear(self) -> None:
        remove(self.root / layout.WORK / "purpose")
        remove(self.root)


@contextmanager
def held_workspace(name: str) -> Iterator[Workspace]:
    with locked(layout.WORKSPACES / name, f"{name} run") as lock:
        yield Workspace(layout.WORKSPACES / name / "project", lock)
