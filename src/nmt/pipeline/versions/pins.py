"""Keeping the files of kept versions through `dvc gc`, and telling which are gone.

Each file in DVC's cache has a second hard link in a folder that DVC does not look into, which takes no space. What
`dvc gc` removes is linked back from there.
"""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from dvc.repo import Repo
from ruamel.yaml import YAML

from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions.git import Git
from nmt.pipeline.versions.graph import FOLDER_IN_GRAPH
from nmt.pipeline.versions.registry import Version
from nmt.system.storage import atomic_path, remove

FOLDER = ".dir"  # ends the name of an object that lists a folder's files


def _stages(project: Project, version: Version, name: str) -> list[dict[str, Any]]:
    return list(YAML(typ="safe").load(Git(project.root).read_file(version.commit, name))["stages"].values())


def _outputs(project: Project, version: Version) -> dict[str, str]:
    """The name of each output's object, by the output's path."""
    found = (output for stage in _stages(project, version, "dvc.lock") for output in stage.get("outs", []))
    return {each["path"]: each["md5"] for each in found if "md5" in each}


def stored_outputs(project: Project, version: Version) -> dict[str, str]:
    """Those that must be somewhere. An output with options in dvc.yaml may be kept out of the cache or the remote."""
    entries = (
        entry for stage in _stages(project, version, "dvc.yaml") for entry in stage.get("do", stage).get("outs", [])
    )
    listed = {
        Path(project.folder, FOLDER_IN_GRAPH.sub("", each)) if FOLDER_IN_GRAPH.match(each) else Path(each)
        for each in entries
        if isinstance(each, str)
    }
    return {path: name for path, name in _outputs(project, version).items() if Path(path) in listed}


def _with_members(store: Any, name: str) -> set[str]:
    """The objects of one output. `store` is DVC's cache, or a remote."""
    members = []
    if name.endswith(FOLDER):
        with suppress(FileNotFoundError):
            members = json.loads(store.fs.cat_file(store.oid_to_path(name)))
    return {name, *(entry["md5"] for entry in members)}


def _pins(repo: Repo, version: Version) -> Path:
    return Path(repo.cache.local_cache_dir, "nmt", version.commit)


def keep(project: Project, versions: list[Version]) -> None:
    """Pin what the cache has of each kept version, and give the cache back what it has lost."""
    with Repo(str(project.root)) as repo, suppress(PermissionError):  # a user who may only read the project
        for version in versions:
            pins = _pins(repo, version)
            if not version.kept:
                remove(pins)
                continue
            for pin in pins.glob("[!.]*"):
                _link(pin, Path(repo.cache.local.oid_to_path(pin.name)))
            for output in _outputs(project, version).values():
                for name in _with_members(repo.cache.local, output):
                    _link(Path(repo.cache.local.oid_to_path(name)), pins / name)


def _link(source: Path, destination: Path) -> None:
    if source.exists() and not destination.exists():
        destination.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(source, destination)
        except FileExistsError:  # another command was quicker
            pass
        except OSError:  # a file system without links
            with atomic_path(destination) as scratch:
                shutil.copyfile(source, scratch)


def lacking(store: Any, outputs: dict[str, str]) -> dict[str, str]:
    """The outputs of which DVC's cache, or a remote, lacks a file."""
    objects = {name: _with_members(store, name) for name in store.list_oids_exists(set(outputs.values()))}
    present = set(store.list_oids_exists(set().union(*objects.values())))
    return {path: name for path, name in outputs.items() if not objects.get(name, {name}) <= present}
