"""Getting versions out of DVC's cache or remote, and freeing the space of those that have expired."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc_data.index.index import DataIndexError
from scmrepo.exceptions import SCMError

from nmt import layout
from nmt.errors import NmtError
from nmt.flows.workspace import RESULTS
from nmt.storage import MANIFEST, atomic_folder, remove
from nmt.translation.card import CARD, ModelCard
from nmt.versions import production
from nmt.versions.git import git, read_file, tags
from nmt.versions.registry import Registry, Switch, Version, now


def _settings() -> dict[str, Any]:
    """Today's remotes. By itself DVC takes those of a version's commit, and silently skips one that knows none."""
    with Repo() as repo:
        return {name: dict(repo.config[name]) for name in ("core", "remote", "cache")}


def push(registry: Registry, git_remote: str) -> None:
    """The files go first, so that no clone hears of a version that it cannot fetch."""
    settings, commits = _settings(), [version.commit for version in registry.versions if version.kept]
    if not commits:
        raise NmtError("There is no version to push yet.")
    if not settings["core"].get("remote"):
        raise NmtError("DVC has no default remote. Add one, as with: dvc remote add --default store /mnt/models")
    try:
        with Repo(config=settings) as repo:
            repo.push(revs=commits, workspace=False)
    except DvcException as error:
        raise NmtError(f"DVC could not push: {error}. Check its remote with `dvc push`.") from None
    git("push", "--", git_remote, "refs/tags/nmt/*:refs/tags/nmt/*")


def _get(version: Version, paths: list[Path], folder: Path) -> None:
    try:
        files = DVCFileSystem(".", rev=version.commit, config=_settings())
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


def ensure_folder(version: Version) -> None:
    if not version.folder.is_dir():
        with tempfile.TemporaryDirectory(dir=layout.WORK) as scratch:
            _get(version, [layout.SELECTED], Path(scratch))
            production.install(scratch / layout.SELECTED, version.folder)


@contextmanager
def gate_data(version: Version) -> Iterator[Path]:
    """A folder with the gate's share of a version's clean data."""
    text = ModelCard.load(version.folder / CARD).text
    names = MANIFEST, f"gate.{text.source_lang}", f"gate.{text.target_lang}"
    with tempfile.TemporaryDirectory(dir=layout.WORK) as scratch:
        _get(version, [layout.CLEAN / name for name in names], Path(scratch))
        yield scratch / layout.CLEAN


def follow(registry: Registry) -> None:
    """Make models/production what the registry says: after a switch, in a clone, or after a kill."""
    if version := registry.production():
        ensure_folder(version)
        production.point_at(version)


def switch(registry: Registry, version: Version, by: Literal["gate", "promote", "rollback"]) -> None:
    """The folder comes first and the link last, so that a kill at any moment leaves a whole production model."""
    ensure_folder(version)
    version.kept = True
    git("update-ref", f"refs/tags/{version.tag}", version.commit)
    registry.switches.append(Switch(date=now(), to=version.name, by=by))
    registry.write(f"Put {version.name} into production")
    follow(registry)


def restore(version: Version, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise NmtError(f"{folder} is not empty. Name a new folder.")
    with atomic_folder(folder.resolve()) as scratch:
        _get(version, [Path("data"), Path("models"), layout.REPORTS], scratch)
        for name in RESULTS:
            (scratch / name).write_bytes(read_file(version.commit, name))


def free_expired(registry: Registry) -> None:
    """Unlike `dvc gc`, this removes only objects of expired versions, and none that anything else refers to."""
    present = tags("nmt/v*")
    expired = [version for version in registry.versions if not version.kept and version.tag in present]
    if not expired:
        return

    def objects(repo: Repo, **scope: Any) -> set[str]:
        return {
            found.value for hashes in repo.used_objs(force=True, skip_failed=True, **scope).values() for found in hashes
        }

    with Repo() as repo:
        doomed = objects(repo, revs=[version.commit for version in expired])
        for version in expired:
            remove(version.folder)
            git("update-ref", "-d", f"refs/tags/{version.tag}")
        for name in doomed - objects(repo, all_commits=True, all_experiments=True):
            Path(repo.cache.local.oid_to_path(name)).unlink(missing_ok=True)
