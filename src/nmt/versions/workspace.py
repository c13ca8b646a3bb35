"""A private project inside the user's, on the same DVC cache. Sweeps and retraining run there.

Unlike the folder of `dvc exp run --temp`, it outlives a kill, so the next run resumes its training.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from dvc.repo import Repo

from nmt.project.layout import Project
from nmt.project.params.loading import parse_params
from nmt.project.sharing import without_secrets
from nmt.system.locks import locked
from nmt.system.storage import remove, write_text
from nmt.versions.git import Git
from nmt.versions.graph import Graph

RESULTS = ("params.yaml", "dvc.yaml", "dvc.lock", "reports/metrics.json")
NOT_MIRRORED = set(map(Path, (".git", ".dvc", ".nmt", ".env", "params.yaml", "reports/horovod")))


@dataclass(frozen=True)
class Workspace:
    owner: Project
    project: Project
    lock: int
    secrets: dict[str, str] = field(default_factory=dict)
    """The environment variables that stand for the secrets of the owner's params.yaml."""

    def prepare(self, params: str) -> None:
        """Lay the user's project out anew, with these parameters. Only checkpoints stay."""
        root = self.project.root
        for path in root.glob("*"):
            if path != self.project.work:
                remove(path)
        _mirror(self.owner.root.resolve(), root)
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
        write_text(self.project.params_file, without_secrets(params, parse_params(params, "params.yaml"), self.secrets))
        self.project.work.mkdir(exist_ok=True)
        self.owner.downloads.mkdir(parents=True, exist_ok=True)
        remove(self.project.downloads)
        self.project.downloads.symlink_to(self.owner.downloads.resolve())

    def dedicate(self, purpose: str) -> None:
        """Drop the checkpoints of an earlier run, unless it had the same purpose."""
        mark = self.project.work / "purpose"
        if not mark.exists() or mark.read_text() != purpose:
            remove(self.project.runs)
            write_text(mark, purpose)

    def clear(self) -> None:
        remove(self.project.work / "purpose")
        remove(self.project.root)


def _mirror(original: Path, copy: Path) -> None:
    """Link all of the user's files, but for what a stage writes. A folder in which one writes is made anew."""
    graph = Graph.read(original)
    stages = [stage for stage in graph.stages.values() if stage.cmd]
    written = {path for stage in stages for path in graph.paths(stage.outs)} | NOT_MIRRORED
    stage_files = {Path(stage.path).relative_to(original) for stage in stages}
    folders = {
        parent for path in written | stage_files for parent in path.parents if path.parts[0] not in ("..", ".nmt")
    }
    for folder in sorted(folders):
        (copy / folder).mkdir(parents=True, exist_ok=True)
        for source in (original / folder).glob("*"):
            path = folder / source.name
            if source.name in ("dvc.yaml", ".gitignore", ".dvcignore"):  # these are written to
                shutil.copyfile(source, copy / path)
            elif not (path in written | folders or source.name == "dvc.lock" or path.suffix == ".dvc"):
                (copy / path).symlink_to(source)
    for path in (path for stage in stages for path in graph.paths(stage.deps)):
        if path.parts[:1] == ("..",) and ".." not in path.parts[1:]:  # a neighbour of the project
            with suppress(FileExistsError):
                (copy.parent / path.parts[1]).symlink_to(original.parent / path.parts[1])


def results(project: Project) -> dict[str, bytes]:
    """The files that git needs to bring all of a run's outputs back from DVC, without secrets."""
    params = project.params()
    graph = Graph.read(project.root)
    metrics = graph.paths(
        [out for each in graph.stages.values() for out in each.outs if out.metric and not out.use_cache]
    )
    return {
        str(name): without_secrets((project.root / name).read_text(), params).encode()
        for name in [*map(Path, RESULTS), *metrics]
    }


@contextmanager
def held_workspace(owner: Project, name: str) -> Iterator[Workspace]:
    with locked(owner.workspaces / name, f"{name} run") as lock:
        yield Workspace(owner, Project(owner.workspaces / name / "project"), lock)
