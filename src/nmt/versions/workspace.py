"""A private project inside the user's, on the same DVC cache. Sweeps and retraining run there.

Unlike the folder of `dvc exp run --temp`, it outlives a kill, so the next run resumes its training.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from dvc.repo import Repo

from nmt.project.layout import Project
from nmt.project.params.loading import parse_params
from nmt.project.sharing import without_secrets
from nmt.system.locks import locked
from nmt.system.storage import remove, write_text
from nmt.versions.git import Git

RESULTS = ("params.yaml", "dvc.yaml", "dvc.lock", "reports/metrics.json")


@dataclass(frozen=True)
class Workspace:
    owner: Project
    project: Project
    lock: int
    secrets: dict[str, str] = field(default_factory=dict)
    """The environment variables that stand for the secrets of the owner's params.yaml."""

    def prepare(self, params: str, purpose: str) -> None:
        """What an earlier run left is kept only if it had the same purpose."""
        root, mark = self.project.root, self.project.work / "purpose"
        if not mark.exists() or mark.read_text() != purpose:
            self.clear()
        with Repo(str(self.owner.root)) as repo:
            cache = {"dir": repo.cache.local_cache_dir} | {
                name: ",".join(value) if isinstance(value, list) else value
                for name, value in repo.config["cache"].items()
                if name in ("type", "shared")
            }
        settings = "".join(f'    {name} = "{value}"\n' for name, value in cache.items())
        # By default DVC would leave an index in /var/tmp for every workspace that there ever was.
        index = root.resolve() / ".dvc/tmp/index"
        core = f'    analytics = false\n    check_update = false\n    site_cache_dir = "{index}"\n'
        write_text(self.project.dvc_config, f"[core]\n{core}[cache]\n{settings}")
        Git(root).run("init", "--quiet")
        for name in ("dvc.yaml", ".dvcignore", ".gitignore"):
            if (self.owner.root / name).exists():
                shutil.copyfile(self.owner.root / name, root / name)
        write_text(self.project.params_file, without_secrets(params, parse_params(params, "params.yaml"), self.secrets))
        write_text(mark, purpose)
        self.owner.downloads.mkdir(parents=True, exist_ok=True)
        remove(self.project.downloads)
        self.project.downloads.symlink_to(self.owner.downloads.resolve())

    def clear(self) -> None:
        remove(self.project.work / "purpose")
        remove(self.project.root)


def results(project: Project) -> dict[str, bytes]:
    """The files that git needs to bring all of a run's outputs back from DVC, without secrets."""
    params = project.params()
    return {name: without_secrets((project.root / name).read_text(), params).encode() for name in RESULTS}


@contextmanager
def held_workspace(owner: Project, name: str) -> Iterator[Workspace]:
    with locked(owner.workspaces / name, f"{name} run") as lock:
        yield Workspace(owner, Project(owner.workspaces / name / "project", owner.root.resolve()), lock)
