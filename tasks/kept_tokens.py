"""Keeping data/tokenized when data/clean has changed only in what `tokenize` does not read, such as the memory.

That saves the search for near matches. It also keeps training up to date in a project whose matches and terms an
earlier release has chosen otherwise.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from nmt.migrations.stamps import tokenize_from_version_1
from nmt.pipeline.corpus.cleaning.counts import CleanManifest
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.versions.last_run import LastRun, checksums
from nmt.system.errors import NmtError
from nmt.system.processes import dvc_arguments
from nmt.system.storage import MANIFEST, atomic_folder

READ = ("train.", "dev.", "gate.")  # the starts of the names in data/clean


def keep_tokens(project: Project, params: Params, keys: Sequence[str], stamp: dict[str, Any]) -> bool:
    """Returns whether it could. `keys` are the stage's parameters, and `stamp` has its version and content."""
    if {"-f", "--force"} & set(dvc_arguments()):
        return False
    try:
        last = LastRun.of(project, project.relative.tokenized)
        if not (_has_same_settings(last, params, keys, stamp) and _has_same_text(last, project)):
            return False
        with atomic_folder(project.tokenized) as folder:
            last.restore(project.relative.tokenized, folder)
    except (LookupError, OSError, ValueError, NmtError):  # it has not run yet, or its files have left the cache
        return False
    return True


def _has_same_text(last: LastRun, project: Project) -> bool:
    names = project.relative
    if last.checksums(names.shuffled) != checksums(project.shuffled):
        return False
    before, now = last.checksums(names.clean), checksums(project.clean)
    if any(before.get(name) != now.get(name) for name in before | now if name.startswith(READ)):
        return False
    old = CleanManifest.parse(last.read(before[MANIFEST]), MANIFEST, "")
    new = CleanManifest.load(project.clean / MANIFEST)
    return (old.normalize, old.pairs_of_people) == (new.normalize, new.pairs_of_people)


def _has_same_settings(last: LastRun, params: Params, keys: Sequence[str], stamp: dict[str, Any]) -> bool:
    """A parameter stood in dvc.lock, or else in the stamp."""
    path = next(path for path in last.objects if path.is_relative_to(Path(Project().stamps)))
    recorded = json.loads(last.read(last.objects[path])) | last.params
    if recorded["version"] == 1 and not params.warm_start.model:
        recorded = tokenize_from_version_1(recorded, params)
    for key in keys:
        value: Any = params
        for name in key.split("."):
            value = getattr(value, name)
        old = recorded.pop(key)
        if value != (type(value).model_validate(old) if isinstance(value, BaseModel) else old):
            return False
    return bool(recorded == stamp)
