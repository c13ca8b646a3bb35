"""A private project inside the user's, on the same DVC cache. Sweeps and retraining run there.

Unlike the folder of `dvc exp run --temp`, it outlives a kill, so the next run resumes its training.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dvc.repo import Repo

from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.editing import dumped, round_trip_yaml
from nmt.pipeline.project.params.loading import parse_params
from nmt.pipeline.project.sharing import without_secrets
from nmt.pipeline.versions.git import Git
from nmt.pipeline.versions.graph import Graph
from nmt.system.errors import NmtError
from nmt.system.locks import locked
from nmt.system.storage import remove, write_text

RESULTS = ("params.yaml", "dvc.yaml", "dvc.lock")
ONLY = "NMT_DIRECTION"  # the one direction that a workspace runs
MAX_COPIED_BYTES = 2**20
NOT_MIRRORED = set(map(Path, (".git", ".dvc", ".nmt", ".env", "params.yaml")))


@dataclass(frozen=True)
class Workspace:
    owner: Project
    project: Project
    lock: int
    environment: dict[str, str]
    """Its stages' direction, and the variables that stand for the secrets of the owner's params.yaml."""

    def prepare(self, params: str) -> None:
        """Lay the user's project out anew, with these parameters. Only checkpoints stay."""
        root = self.project.root
        for path in root.glob("*"):
            if path != self.project.work:
                remove(path)
        _mirror(self.owner.root.resolve(), root)
        for name in re.findall(r"(?<![\w./])\.\./(\w[\w.-]*)", params + self.project.graph.read_text()):
            with suppress(FileExistsError):
                (root.parent / name).symlink_to(self.owner.root.resolve().parent / name)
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
        write_text(
            self.project.params_file, without_secrets(params, parse_params(params, "params.yaml"), self.environment)
        )
        self._link_translator(params)
        self.project.work.mkdir(exist_ok=True)
        self.owner.downloads.mkdir(parents=True, exist_ok=True)
        remove(self.project.downloads)
        self.project.downloads.symlink_to(self.owner.downloads.resolve())

    def _link_translator(self, params: str) -> None:
        """Only one direction runs here, so another's model is the one that the owner translates with."""
        if name := self.project.params(params).translator:
            other = self.owner.only(name)
            if not (model := other.production if other.production.exists() else other.selected).exists():
                raise NmtError(f"translate_with: {name} has no model yet. Run `dvc repro {other.stage('select')}`.")
            (link := self.project.root / other.relative.selected).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(model.resolve())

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
    """Give the copy the user's files, but for what a stage writes.

    A folder in which a stage works, or finds an input, is made anew, and its small files are copied. So a script that
    looks around itself, or leaves a log, stays in the copy. All else is linked.
    """
    graph = Graph.read(original)
    stages = [graph.stages[name] for name in graph.order()]
    written = {path for stage in stages for path in graph.paths(stage.outs)}
    if outside := [path for path in written if ".." in path.parts]:
        raise NmtError(f"dvc.yaml: a private run would overwrite {outside[0]}. Move that output into the project.")
    read = {path for stage in stages for path in graph.paths(stage.deps)}
    own = {Path(os.path.relpath(each, original)) for stage in stages for each in (stage.path, f"{stage.wdir}/file")}
    for folder in sorted(folders := {parent for path in written | read | own for parent in path.parents}):
        if ".." in folder.parts or not (written | NOT_MIRRORED).isdisjoint([folder, *folder.parents]):
            continue
        (copy / folder).mkdir(parents=True, exist_ok=True)
        for source in (original / folder).glob("*"):
            path = folder / source.name
            if (
                path in written | folders | NOT_MIRRORED
                or path.match("reports/horovod")
                or path.name == "dvc.lock"
                or path.suffix == ".dvc"
            ):
                continue
            if source.is_file() and source.stat().st_size <= MAX_COPIED_BYTES:
                shutil.copy(source, copy / path)
            else:
                (copy / path).symlink_to(source)


def results(project: Project) -> dict[str, bytes]:
    """The files that git needs to bring all of a run's outputs back from DVC, without secrets."""
    params, graph = project.params(), Graph.read(project.root)
    uncached = [out for stage in graph.stages.values() for out in stage.outs if out.metric and not out.use_cache]
    metrics = [
        str(path) for path in graph.paths(uncached) if (project.root / path).is_file() and ".." not in path.parts
    ]
    names = (*RESULTS, str(project.relative.metrics), *metrics)
    return {name: without_secrets((project.root / name).read_text(), params).encode() for name in names}


def own_results(project: Project) -> dict[str, bytes]:
    """The same without the other directions' stages, whose files are not this version's to keep, push or free."""
    files = results(project)
    if not project.direction:
        return files
    parts = Graph.read(project.root).parts()
    own = {*parts.first, *parts.own[project.direction]}
    graph, lock = (round_trip_yaml().load(files[name]) for name in ("dvc.yaml", "dvc.lock"))
    lock["stages"] = {name: stage for name, stage in lock["stages"].items() if name in own}
    graph["stages"] = {
        name: stage for name, stage in graph["stages"].items() if name in {each.partition("@")[0] for each in own}
    }
    for stage in graph["stages"].values():
        items = stage.get("foreach")
        if items == "${directions}" or (isinstance(items, dict) and project.direction in items):
            stage["foreach"] = {project.direction: items[project.direction] if isinstance(items, dict) else {}}
    others = {str(each.relative.metrics) for each in project.directions() if each != project}
    files |= {"dvc.yaml": dumped(graph).encode(), "dvc.lock": dumped(lock).encode()}
    return {name: content for name, content in files.items() if name not in others}


@contextmanager
def held_workspace(owner: Project, name: str) -> Iterator[Workspace]:
    folder = owner.workspaces / (f"{name}-{owner.folder}" if owner.folder else name)
    with locked(folder, f"{name} run") as lock:
        yield Workspace(owner, replace(owner, root=folder / "project"), lock, {ONLY: owner.direction})
