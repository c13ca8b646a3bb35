"""Getting versions out of DVC's cache or remote, and switching production."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc_data.index.index import DataIndexError
from scmrepo.exceptions import SCMError

from nmt.engine.model.card import CARD, ModelCard
from nmt.engine.model.memories import MEMORY
from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions import pins, production
from nmt.pipeline.versions.git import Git
from nmt.pipeline.versions.graph import Graph
from nmt.pipeline.versions.registry import Loss, Registry, Switch, Version, held_registry, now
from nmt.pipeline.versions.tags import Tags
from nmt.pipeline.versions.workspace import RESULTS
from nmt.system.errors import NmtError
from nmt.system.progress import say
from nmt.system.secrets import has_secret
from nmt.system.storage import MANIFEST, new_folder, write_text


def _all_files(project: Project) -> list[Path]:
    return [Path(project.folder, name) for name in ("data", "models", "reports")]


def _settings(project: Project) -> dict[str, Any]:
    """Today's remotes. By itself DVC takes those of a version's commit, and silently skips one that knows none."""
    with Repo(str(project.root)) as repo:
        return {name: dict(repo.config[name]) for name in ("core", "remote", "cache")}


def is_stale(project: Project) -> bool:
    """Whether dvc.lock fails to describe the project's model."""
    graph = Graph.read(project.root, with_status=True)
    return graph.is_stale([project.stage("evaluate")], done=graph.order("check"))


def push(project: Project, registry: Registry, git_remote: str) -> None:
    """The files go first, so that no clone hears of a version that it cannot fetch."""
    settings, git = _settings(project), Git(project.root)
    private = [version for version in registry.versions if version.kept and _has_secret(git, version)]
    for version in private:
        say(f"Warning: {version.name} is not pushed: its parameters hold a password or a token. Train a new version.")
    versions = [version for version in registry.versions if version.kept and version not in private]
    if not versions:
        raise NmtError("There is no version to push yet.")
    if not settings["core"].get("remote"):
        raise NmtError("DVC has no default remote. Add one, as with: dvc remote add --default store /mnt/models")
    pins.keep(project, versions)
    try:
        with Repo(str(project.root), config=settings) as repo:
            repo.push(revs=[version.commit for version in versions], workspace=False)
            remote = repo.cloud.get_remote_odb()  # DVC passes over what the cache lacks
            lacking = {each.name: pins.lacking(remote, pins.stored_outputs(project, each)) for each in versions}
    except DvcException as error:
        raise NmtError(f"DVC could not push: {error}. Check its remote with `dvc push`.") from None
    current = registry.production()
    can_be_followed = not current or str(project.relative.selected) not in lacking.get(current.name, {})
    if can_be_followed:
        tags, held_back = Tags.of(project), {version.name for version in private}
        git.run("push", "--", git_remote, *(tags.ref(name) for name in tags.all() if name not in held_back))
    if names := [name for name, outputs in lacking.items() if outputs]:
        raise NmtError(
            f"Files of {', '.join(names)} are in neither DVC's cache nor its remote, so "
            f"{'only the rest was' if can_be_followed else 'no tag was'} pushed. Push from a copy of the project "
            "that has them, or train new versions until these expire."
        )


def losses(project: Project, registry: Registry) -> dict[str, Loss]:
    """The kept versions that have lost files, by name."""
    found: dict[str, Loss] = {}
    pins.keep(project, registry.versions)
    with Repo(str(project.root)) as repo:
        for version in (each for each in registry.versions if each.kept):
            lacking = pins.lacking(repo.cache.local, pins.stored_outputs(project, version))
            try:
                if lacking and repo.config["core"].get("remote"):
                    lacking = pins.lacking(repo.cloud.get_remote_odb(), lacking)
            except Exception:  # each kind of remote fails in its own way
                found[version.name] = Loss.UNKNOWN
                continue
            if lacking:
                has_model = str(project.relative.selected) not in lacking or version.folder(project).is_dir()
                found[version.name] = Loss.DATA if has_model else Loss.ALL
    return found


def _has_secret(git: Git, version: Version) -> bool:
    """A version of format 1 may have one."""
    return has_secret(git.read_file(version.commit, "params.yaml").decode())


def _get(project: Project, version: Version, paths: list[Path], folder: Path) -> None:
    pins.keep(project, [version])
    try:
        files = DVCFileSystem(str(project.root), rev=version.commit, config=_settings(project))
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            files.get(path.as_posix(), str(folder / path), recursive=True)
    except (DvcException, DataIndexError, FileNotFoundError, SCMError):
        if not version.kept:
            raise NmtError(f"{version.name} has expired, and no remote has it. Choose a newer version.") from None
        raise NmtError(
            f"{version.name} is in neither DVC's cache nor its remote. Where it was trained, run "
            "`nmt models push`; here, run `git fetch --tags`."
        ) from None


def ensure_folder(project: Project, version: Version) -> None:
    if not version.folder(project).is_dir():
        project.work.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=project.work) as scratch:
            _get(project, version, [project.relative.selected], Path(scratch))
            model = replace(project, root=Path(scratch)).selected
            if ModelCard.load(model / CARD).memory is not None:
                _get(project, version, [project.relative.clean / MEMORY], Path(scratch))
            if version.has_student:
                _get(project, version, [project.relative.student], Path(scratch))
            production.install(model, version.folder(project), version.has_student)


@contextmanager
def gate_data(project: Project, version: Version) -> Iterator[Path]:
    """A folder with the gate's share of a version's clean data."""
    text = ModelCard.load(version.folder(project) / CARD).text
    names = MANIFEST, f"gate.{text.source_lang}", f"gate.{text.target_lang}"
    with tempfile.TemporaryDirectory(dir=project.work) as scratch:
        _get(project, version, [project.relative.clean / name for name in names], Path(scratch))
        yield replace(project, root=Path(scratch)).clean


def follow(project: Project, registry: Registry) -> None:
    """Make models/production what the registry says: after a switch, in a clone, or after a kill."""
    pins.keep(project, registry.versions)  # those of an earlier release have no pins yet
    if version := registry.production():
        ensure_folder(project, version)
        production.point_at(project, version)


def switch(project: Project, registry: Registry, version: Version, by: Literal["gate", "promote", "rollback"]) -> None:
    """The folder comes first and the link last, so that a kill at any moment leaves a whole production model."""
    if not version.kept:  # its model alone may have stayed, but a kept version can also be restored and pushed
        with tempfile.TemporaryDirectory(dir=project.work) as scratch:
            _get(project, version, _all_files(project), Path(scratch))
    ensure_folder(project, version)
    version.kept = True
    Tags.of(project).set(version.name, version.commit)
    registry.switches.append(Switch(date=now(), to=version.name, by=by))
    registry.write(project, f"Put {version.name} into production")
    follow(project, registry)


def restore(project: Project, version: Version, folder: Path) -> None:
    pins.keep(project, Registry.read(project).versions)
    with new_folder(folder) as scratch:
        write_text(restored_mark(project, version), "")
        _get(project, version, _all_files(project), scratch)
        for name in (*RESULTS, str(project.relative.metrics)):
            (scratch / name).write_bytes(Git(project.root).read_file(version.commit, name))


def restored_mark(project: Project, version: Version) -> Path:
    """Exists once a version's files have left the cache. Any of them may since have been added to DVC elsewhere."""
    return project.registry / f"{version.name}.restored"


def promote(project: Project, name: str) -> Version:
    with held_registry(project) as registry:
        version = registry.named(name)
        if version is not registry.production():
            switch(project, registry, version, "promote")
        follow(project, registry)
    return version


def roll_back(project: Project) -> Version:
    with held_registry(project) as registry:
        if len(lineage := registry.lineage()) < 2:
            raise NmtError(
                "There is no earlier production model to go back to. `nmt models promote` takes any version."
            )
        switch(project, registry, lineage[-2], "rollback")
    return lineage[-2]


def catch_up(project: Project) -> None:
    """In a clone, or after a kill, the link to the production model may lag behind the registry."""
    try:
        with held_registry(project) as registry:
            follow(project, registry)
    except NmtError as error:
        say(f"Warning: {project.production} is not up to date. {error}")
