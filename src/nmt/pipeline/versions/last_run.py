"""What a stage read and wrote when it last ran, from dvc.lock and DVC's cache.

DVC deletes a stage's outputs before it runs the stage, but changes its entry in dvc.lock only afterwards.
"""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dvc.repo import Repo
from ruamel.yaml import YAML

from nmt.pipeline.project.layout import Project


@dataclass(frozen=True)
class LastRun:
    """A method raises LookupError or OSError for what dvc.lock or the cache lacks. Paths are from the root."""

    objects: dict[Path, str]
    """The name in the cache of each input and output."""
    params: dict[str, Any]
    cache: Any

    @classmethod
    def of(cls, project: Project, output: Path) -> Self:
        """The stage is found by an output, since it gets another name with a project's second direction."""
        for stage in reversed(YAML(typ="safe").load(project.lock_file)["stages"].values()):
            if any(Path(each["path"]) == output for each in stage.get("outs", [])):
                objects = {Path(each["path"]): each["md5"] for each in stage["deps"] + stage["outs"]}
                with Repo(str(project.root)) as repo:
                    return cls(objects, stage.get("params", {}).get("params.yaml", {}), repo.cache.local)
        raise LookupError(output)

    def read(self, checksum: str) -> bytes:
        return Path(self.cache.oid_to_path(checksum)).read_bytes()

    def checksums(self, folder: Path) -> dict[str, str]:
        """Of a folder's files, by their paths in it."""
        return {each["relpath"]: each["md5"] for each in json.loads(self.read(self.objects[folder]))}

    def restore(self, folder: Path, destination: Path) -> None:
        for name, checksum in self.checksums(folder).items():
            shutil.copyfile(self.cache.oid_to_path(checksum), destination / name)


def checksums(folder: Path) -> dict[str, str]:
    """As DVC would record them for the folder as it is now."""
    found = {}
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                found[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "md5").hexdigest()
    return found
